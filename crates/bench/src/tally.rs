//! What the workers have seen.

use std::collections::BTreeMap;
use std::time::Instant;

use hdrhistogram::Histogram;

#[derive(Clone, Copy)]
pub enum Operation {
    Reserve,
    Commit,
}

/// What one tenant's ledgers must show, going by the server's answers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Acknowledged {
    pub spent: i64,
    pub reserved: i64,
}

pub struct Tally {
    measured_from: Instant,
    /// By tenant, warm-up included.
    pub acknowledged: Vec<Acknowledged>,
    /// Pairs completed in each measured second.
    pub pairs_by_second: Vec<u64>,
    /// Successful requests in the measured seconds.
    pub requests: u64,
    pub reserve_micros: Histogram<u64>,
    pub commit_micros: Histogram<u64>,
    /// Failed attempts by operation and cause, warm-up included.
    pub errors: BTreeMap<String, u64>,
    /// Requests given up on without learning whether they took effect.
    pub unresolved: u64,
}

impl Tally {
    pub fn new(measured_from: Instant, seconds: usize, tenants: usize) -> Self {
        let histogram = Histogram::new_with_max(3_600_000_000, 3).expect("the bounds are valid");
        Self {
            measured_from,
            acknowledged: vec![Acknowledged::default(); tenants],
            pairs_by_second: vec![0; seconds],
            requests: 0,
            reserve_micros: histogram.clone(),
            commit_micros: histogram,
            errors: BTreeMap::new(),
            unresolved: 0,
        }
    }

    /// An answer after the last measured second adds to no rate, but its latency counts: a stall
    /// at the end of the run would otherwise vanish.
    pub fn success(&mut self, operation: Operation, started: Instant, finished: Instant) {
        let Some(elapsed) = finished.checked_duration_since(self.measured_from) else { return };
        let (latencies, pairs) = match operation {
            Operation::Reserve => (&mut self.reserve_micros, 0),
            Operation::Commit => (&mut self.commit_micros, 1),
        };
        latencies.saturating_record((finished - started).as_micros() as u64);
        if let Some(second) = self.pairs_by_second.get_mut(elapsed.as_secs() as usize) {
            *second += pairs;
            self.requests += 1;
        }
    }

    pub fn error(&mut self, operation: Operation, cause: &str) {
        let operation = match operation {
            Operation::Reserve => "reserve",
            Operation::Commit => "commit",
        };
        *self.errors.entry(format!("{operation}: {cause}")).or_default() += 1;
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn rates_cover_the_measured_seconds_and_latencies_also_the_stragglers() {
        let start = Instant::now();
        let at = |millis| start + Duration::from_millis(millis);
        let mut tally = Tally::new(at(1000), 2, 1);
        tally.success(Operation::Reserve, start, at(1000));
        for finished in [999, 1000, 2000, 2999, 3000] {
            tally.success(Operation::Commit, start, at(finished));
        }
        assert_eq!((tally.pairs_by_second, tally.requests), (vec![1, 2], 4));
        assert_eq!((tally.reserve_micros.len(), tally.commit_micros.len()), (1, 4));
    }
}
