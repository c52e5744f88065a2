//! Bounding what refusals store. Strangers can cause them.

use std::net::IpAddr;
use std::sync::Arc;

use cyclesd_engine::AuditSettings;
use cyclesd_ledger::Throttle;
use cyclesd_protocol::{HOUR_MS, Timestamp};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::RateLimiter;

/// Whatever the number of sources. At the default retention, that is 2.6 million entries.
const UNAUTHENTICATED_PER_HOUR: u32 = 3_600;

/// Records that may wait while the store is slow.
const MOST_PENDING: usize = 10_000;

pub(crate) struct FailureLimits {
    pub by_source: RateLimiter,
    pub sign_in_events: Mutex<Throttle<IpAddr>>,
    pub pending: Arc<Semaphore>,
    one_in: u64,
    strangers: Mutex<Strangers>,
}

#[derive(Default)]
struct Strangers {
    seen: u64,
    hour: i64,
    written_this_hour: u32,
}

impl FailureLimits {
    pub fn new(settings: &AuditSettings) -> Self {
        Self {
            by_source: RateLimiter::new(settings.failures_per_minute, settings.max_tracked_sources),
            sign_in_events: Mutex::default(),
            pending: Semaphore::new(MOST_PENDING).into(),
            one_in: settings.unauthenticated_sample,
            strangers: Mutex::default(),
        }
    }

    /// Whether this refusal of someone who is not signed in gets an audit entry.
    pub fn samples(&self, now: Timestamp) -> bool {
        let Strangers { seen, hour, written_this_hour } = &mut *self.strangers.lock();
        if *hour != now.0 / HOUR_MS {
            (*hour, *written_this_hour) = (now.0 / HOUR_MS, 0);
        }
        let chosen =
            seen.is_multiple_of(self.one_in) && *written_this_hour < UNAUTHENTICATED_PER_HOUR;
        *seen += 1;
        *written_this_hour += u32::from(chosen);
        chosen
    }
}
