use std::net::{IpAddr, Ipv6Addr};

use cyclesd_ledger::{Counter, Slice};
use cyclesd_protocol::{ApiError, ErrorCode, MINUTE_MS};
use foldhash::HashMap;
use parking_lot::Mutex;

const LAST_MINUTE: Counter = Counter { span_ms: MINUTE_MS, index: 0 };

/// Counts each source's requests in the last minute, in bounded memory.
pub(crate) struct RateLimiter {
    per_minute: Option<u32>,
    most_sources: usize,
    window: Mutex<Window>,
}

#[derive(Default)]
struct Window {
    /// When quiet sources were last forgotten.
    minute: i64,
    /// The sources that found no room share the count of `None`.
    counts: HashMap<Option<(IpAddr, u16)>, Vec<Slice>>,
}

impl RateLimiter {
    pub fn new(per_minute: Option<u32>, most_sources: usize) -> Self {
        Self { per_minute, most_sources, window: Mutex::default() }
    }

    /// Each `class` of request has a count of its own.
    pub fn count(&self, source: IpAddr, class: u16, now_ms: i64) -> Result<(), ApiError> {
        let Some(limit) = self.per_minute else { return Ok(()) };
        let mut window = self.window.lock();
        if std::mem::replace(&mut window.minute, now_ms / MINUTE_MS) != now_ms / MINUTE_MS {
            window.counts.retain(|_, slices| LAST_MINUTE.wait_ms(slices, 1, now_ms).is_some());
        }
        let counts = &mut window.counts;
        let key = Some((network(source), class));
        let key = key.filter(|_| counts.len() < self.most_sources || counts.contains_key(&key));
        let slices = counts.entry(key).or_default();
        if let Some(wait_ms) = LAST_MINUTE.wait_ms(slices, limit.into(), now_ms) {
            let message = format!("More than {limit} such requests in a minute from this address");
            return Err(ApiError::new(ErrorCode::LimitExceeded, message).retry_after(wait_ms));
        }
        LAST_MINUTE.add(slices, 1, now_ms);
        Ok(())
    }
}

/// One IPv6 host has a whole /64 to choose from.
pub(super) fn network(source: IpAddr) -> IpAddr {
    match source {
        IpAddr::V4(_) => source,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_addresses_get_no_more_room_than_the_bound() {
        let limiter = RateLimiter::new(Some(1), 3);
        let admits = |source: &str| limiter.count(source.parse().unwrap(), 0, 0).is_ok();
        assert!(admits("2001:db8::1") && !admits("2001:db8::2"));
        let admitted = (0..100).filter(|host| admits(&format!("192.0.2.{host}"))).count();
        assert_eq!((admitted, limiter.window.lock().counts.len()), (3, 4));
    }
}
