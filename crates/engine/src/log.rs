use std::sync::LazyLock;
use std::time::{Duration, Instant};

use cyclesd_ledger::Throttle;
use cyclesd_protocol::admin::TenantId;
use parking_lot::Mutex;

/// Admits ten errors a second. In an outage every request meets the same one.
pub fn has_room() -> bool {
    static LAST: Mutex<Option<Instant>> = Mutex::new(None);
    let mut last = LAST.lock();
    let room = last.is_none_or(|at| at.elapsed() >= Duration::from_millis(100));
    if room {
        *last = Some(Instant::now());
    }
    room
}

/// Admits a few lines a minute about one tenant.
pub(crate) fn is_due(tenant_id: &TenantId, now_ms: i64) -> bool {
    static WRITTEN: LazyLock<Mutex<Throttle<TenantId>>> = LazyLock::new(Mutex::default);
    WRITTEN.lock().admit(tenant_id.clone(), now_ms)
}

pub fn job_failed(job: &str, error: &cyclesd_protocol::ApiError) {
    if has_room() {
        tracing::error!(job, cause = ?error.cause.as_deref().unwrap_or(&error.message), "background work failed");
    }
}

/// How the secrets that we issue begin, and how many characters of one its `key_prefix` shows.
const SECRET_PREFIXES: [(&str, usize); 3] = [("cyc_live_", 14), ("cyc_test_", 14), ("whsec_", 6)];

/// A stranger's text as one line of at most `most` characters, without any secret that was pasted
/// where an id belongs.
pub fn printable(text: &str, most: usize) -> String {
    let in_secret = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    let hide = |word: &str| {
        let shown = SECRET_PREFIXES.iter().filter_map(|(it, shown)| Some(word.find(it)? + shown));
        match shown.min().filter(|&shown| shown < word.trim_end_matches(|c| !in_secret(c)).len()) {
            Some(shown) => [&word[..shown], "***", word.trim_start_matches(in_secret)].concat(),
            None => word.to_owned(),
        }
    };
    let breaks_line = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    let text: String =
        text.chars().take(most).map(|c| if breaks_line(c) { ' ' } else { c }).collect();
    text.split_inclusive(|c| !in_secret(c))
        .map(hide)
        .collect::<String>()
        .chars()
        .take(most)
        .collect()
}
