//! Doubting a clock that has jumped. A request has to take the time as it finds it, but work that
//! nobody waits for, and that cannot be undone, waits until the clock is back or has stayed.

use cyclesd_protocol::MINUTE_MS;
use cyclesd_store::{Result, Store, system};
use parking_lot::Mutex;

#[derive(Clone, Copy)]
pub(crate) enum Caution {
    /// For expiring holds, whose funds agents may be waiting for.
    Brief,
    /// For deleting and for reporting. It also doubts a start long after the store was last used.
    Full,
}

impl Caution {
    /// How far the clock may be from where it is expected, and how long a jump beyond is doubted.
    fn bounds_ms(self) -> (i64, i64) {
        match self {
            Self::Brief => (5_000, 30_000),
            Self::Full => (5 * MINUTE_MS, 5 * MINUTE_MS),
        }
    }
}

/// What the clock read, less the time that had really passed.
#[derive(Clone, Copy)]
struct Trust {
    offset_ms: i64,
    doubt: Option<Doubt>,
}

#[derive(Clone, Copy)]
struct Doubt {
    offset_ms: i64,
    since_ms: i64,
}

pub(crate) struct ClockWatch {
    store: Store,
    trust: Mutex<[Trust; 2]>,
}

impl ClockWatch {
    pub async fn start(store: Store) -> Result<Self> {
        let read = store.read(|tx| async move {
            Ok([tx.now_ms().await?, system::watched_minute(&tx).await? * MINUTE_MS])
        });
        let [now_ms, last_used_ms] = read.await?;
        let expected = [now_ms, if last_used_ms == 0 { now_ms } else { last_used_ms }];
        let elapsed_ms = store.clock().elapsed_ms();
        let trust = expected.map(|ms| Trust { offset_ms: ms - elapsed_ms, doubt: None });
        Ok(Self { store, trust: trust.into() })
    }

    /// The store's time, unless it is in doubt.
    pub async fn steady_now_ms(&self, caution: Caution) -> Result<Option<i64>> {
        let now_ms = self.store.read(|tx| tx.now_ms()).await?;
        let ((tolerance_ms, patience_ms), elapsed_ms) =
            (caution.bounds_ms(), self.store.clock().elapsed_ms());
        let trust = &mut self.trust.lock()[caution as usize];
        let (offset_ms, jump_ms) = (now_ms - elapsed_ms, now_ms - elapsed_ms - trust.offset_ms);
        if jump_ms.abs() > tolerance_ms {
            // Only a time that has stayed earns trust, so another jump starts over.
            trust.doubt.take_if(|it| (offset_ms - it.offset_ms).abs() > tolerance_ms);
            let doubt = trust.doubt.get_or_insert_with(|| {
                let (jump_seconds, wait_seconds) = (jump_ms / 1_000, patience_ms / 1_000);
                tracing::info!(
                    jump_seconds,
                    wait_seconds,
                    "the time is unexpected, so sweeps wait"
                );
                Doubt { offset_ms, since_ms: elapsed_ms }
            });
            if elapsed_ms - doubt.since_ms < patience_ms {
                return Ok(None);
            }
        }
        *trust = Trust { offset_ms, doubt: None };
        Ok(Some(now_ms))
    }
}
