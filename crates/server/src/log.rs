use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Admits ten errors a second. In an outage every request meets the same one.
pub(crate) fn has_room() -> bool {
    static LAST: Mutex<Option<Instant>> = Mutex::new(None);
    let mut last = LAST.lock();
    let room = last.is_none_or(|at| at.elapsed() >= Duration::from_millis(100));
    if room {
        *last = Some(Instant::now());
    }
    room
}

pub(crate) fn job_failed(job: &str, error: &cyclesd_protocol::ApiError) {
    if has_room() {
        tracing::error!(job, cause = ?error.cause.as_deref().unwrap_or(&error.message), "background work failed");
    }
}
