use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::SystemTime;

/// Where a store's time comes from. By default that is this machine for SQLite and the database
/// server for PostgreSQL, so that replicas agree.
#[derive(Clone, Debug, Default)]
pub struct Clock(Option<Arc<AtomicI64>>);

impl Clock {
    /// A clock that moves only when told to.
    pub fn manual(now_ms: i64) -> Self {
        Self(Some(Arc::new(now_ms.into())))
    }

    /// # Panics
    /// If the clock is not manual.
    pub fn advance(&self, by_ms: i64) {
        self.0.as_ref().expect("a manual clock").fetch_add(by_ms, Ordering::SeqCst);
    }

    /// This process's idea of the time. Rules use [`crate::Tx::now_ms`] instead.
    pub fn now_ms(&self) -> i64 {
        match &self.0 {
            Some(manual) => manual.load(Ordering::SeqCst),
            None => SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64),
        }
    }

    pub(crate) fn is_manual(&self) -> bool {
        self.0.is_some()
    }
}
