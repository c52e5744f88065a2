//! When each pair starts: as soon as a connection is free, or at a fixed rate.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

/// Bounds the pacer's wake-ups at high rates, at the price of starting a pair up to this late.
const MIN_PACER_SLEEP: Duration = Duration::from_micros(200);
/// How long past the end a backlog of due pairs may still be sent.
const BACKLOG_GRACE: Duration = Duration::from_secs(1);

pub struct Schedule {
    pub started: Instant,
    length: Duration,
    rate: Option<u32>,
    /// At a fixed rate: how many pairs workers have claimed, and a permit for each that is due.
    claimed: AtomicU64,
    due: Semaphore,
}

impl Schedule {
    pub fn start(length: Duration, rate: Option<u32>) -> Arc<Self> {
        let (claimed, due) = (AtomicU64::new(0), Semaphore::new(0));
        let schedule = Arc::new(Self { started: Instant::now(), length, rate, claimed, due });
        if let Some(rate) = rate {
            let schedule = Arc::downgrade(&schedule);
            thread::spawn(move || pace(&schedule, rate));
        }
        schedule
    }

    /// Waits for the next pair and returns the time its latency counts from; `None` ends the run.
    ///
    /// At a fixed rate that is when the pair was due, however much later a connection came free,
    /// so that a stall shows in every pair it delays.
    pub async fn next(&self) -> Option<Instant> {
        let now = Instant::now();
        let Some(rate) = self.rate else {
            return (now < self.started + self.length).then_some(now);
        };
        if now > self.started + self.length + BACKLOG_GRACE {
            return None;
        }
        let pair = self.claimed.fetch_add(1, Relaxed);
        if pair >= self.planned() {
            return None;
        }
        self.due.acquire().await.ok()?.forget();
        Some(self.started + offset(pair, rate))
    }

    /// Pairs that were due but never sent, because the server could not keep up.
    pub fn unsent(&self) -> u64 {
        self.planned().saturating_sub(self.claimed.load(Relaxed))
    }

    fn planned(&self) -> u64 {
        self.length.as_secs() * u64::from(self.rate.unwrap_or(0))
    }
}

/// Issues a permit as each pair falls due. It runs on a thread because tokio's timers round up to
/// a millisecond, which would be charged to a server that answers in less.
fn pace(schedule: &Weak<Schedule>, rate: u32) {
    let mut issued = 0;
    while let Some(schedule) = schedule.upgrade().filter(|schedule| issued < schedule.planned()) {
        let elapsed = schedule.started.elapsed();
        let due = due_by(elapsed, rate).min(schedule.planned());
        schedule.due.add_permits((due - issued) as usize);
        issued = due;
        thread::sleep(offset(issued, rate).saturating_sub(elapsed).max(MIN_PACER_SLEEP));
    }
}

/// When a pair, counted from zero, is due.
fn offset(pair: u64, rate: u32) -> Duration {
    Duration::from_secs(pair) / rate
}

fn due_by(elapsed: Duration, rate: u32) -> u64 {
    (elapsed * rate).as_secs() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_fall_due_evenly_from_the_start() {
        assert_eq!(offset(0, 400), Duration::ZERO);
        assert_eq!(offset(401, 400), Duration::from_micros(1_002_500));
        assert_eq!(due_by(Duration::ZERO, 400), 1);
        assert_eq!(due_by(Duration::from_micros(1_002_499), 400), 401);
        assert_eq!(due_by(Duration::from_micros(1_002_500), 400), 402);
    }
}
