//! Bounding what a runaway agent can make the server write.

use std::hash::Hash;

use cyclesd_protocol::MINUTE_MS;
use foldhash::HashMap;

const OF_ONE_KIND: u32 = 10;
const OF_ALL_KINDS: u32 = 100;

/// Admits the first few occurrences of each kind in each minute.
#[derive(Clone, Debug)]
pub struct Throttle<Kind> {
    minute: i64,
    admitted: HashMap<Kind, u32>,
    total: u32,
}

impl<Kind> Default for Throttle<Kind> {
    fn default() -> Self {
        Self { minute: 0, admitted: HashMap::default(), total: 0 }
    }
}

impl<Kind: Hash + Eq> Throttle<Kind> {
    pub(crate) fn admits(&self, kind: &Kind, now_ms: i64) -> bool {
        self.minute != now_ms / MINUTE_MS
            || self.total < OF_ALL_KINDS && self.admitted.get(kind).is_none_or(|n| *n < OF_ONE_KIND)
    }

    /// Counts the occurrence, if it is admitted.
    pub fn admit(&mut self, kind: Kind, now_ms: i64) -> bool {
        if !self.admits(&kind, now_ms) {
            return false;
        }
        if self.minute != now_ms / MINUTE_MS {
            *self = Self { minute: now_ms / MINUTE_MS, ..Self::default() };
        }
        self.total += 1;
        *self.admitted.entry(kind).or_default() += 1;
        true
    }
}
