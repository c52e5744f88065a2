use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Instant, SystemTime};

/// Where a store's time comes from. By default that is this machine for SQLite and the database
/// server for PostgreSQL, so that replicas agree.
#[derive(Clone, Debug, Default)]
pub struct Clock(Option<Arc<Manual>>);

#[derive(Debug)]
struct Manual {
    now_ms: AtomicI64,
    elapsed_ms: AtomicI64,
}

impl Clock {
    /// A clock that moves only when told to.
    pub fn manual(now_ms: i64) -> Self {
        Self(Some(Arc::new(Manual { now_ms: now_ms.into(), elapsed_ms: 0.into() })))
    }

    /// Lets time pass on a manual clock.
    pub fn advance(&self, by_ms: i64) {
        self.jump(by_ms);
        self.hands().elapsed_ms.fetch_add(by_ms, Ordering::SeqCst);
    }

    /// Sets a manual clock wrong, or right again. No time passes.
    pub fn jump(&self, by_ms: i64) {
        self.hands().now_ms.fetch_add(by_ms, Ordering::SeqCst);
    }

    fn hands(&self) -> &Manual {
        self.0.as_ref().expect("a manual clock")
    }

    /// The time that has really passed since some fixed moment, however the clock has been set.
    pub fn elapsed_ms(&self) -> i64 {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        match &self.0 {
            Some(manual) => manual.elapsed_ms.load(Ordering::SeqCst),
            None => ORIGIN.elapsed().as_millis() as i64,
        }
    }

    /// This process's idea of the time. Rules use [`crate::Tx::now_ms`] instead.
    pub fn now_ms(&self) -> i64 {
        match &self.0 {
            Some(manual) => manual.now_ms.load(Ordering::SeqCst),
            None => SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64),
        }
    }

    pub(crate) fn is_manual(&self) -> bool {
        self.0.is_some()
    }
}
