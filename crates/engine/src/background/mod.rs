//! Work that no request asks for. Every replica runs each job, and the store's locks and leases give
//! each piece to just one of them.

mod anomalies;
mod clock_watch;
mod expiry;
mod outages;
mod renewal;
mod retention;

use std::time::{Duration, Instant};

use cyclesd_protocol::ApiError;
use futures_util::future::join_all;

use self::clock_watch::Caution;
pub(crate) use self::clock_watch::ClockWatch;
use crate::{Engine, log};

#[derive(Clone, Copy)]
enum Job {
    ExpireHolds,
    ExpireKeys,
    TendLedgers,
    FinishChores,
    NoteKeyUse,
    WatchStore,
    WatchActivity,
    Deliver,
    Redate,
    Retention,
}

/// Each job, its name in metrics, and how many intervals pass between its runs.
const JOBS: [(Job, &str, u32); 10] = [
    (Job::WatchStore, "store_watch", 1),
    (Job::ExpireHolds, "reservation_expiry", 1),
    (Job::ExpireKeys, "key_expiry", 1),
    (Job::TendLedgers, "allowance_renewal", 1),
    (Job::FinishChores, "chores", 1),
    (Job::NoteKeyUse, "key_use", 10),
    (Job::WatchActivity, "anomaly_detection", 2),
    (Job::Deliver, "webhook_poll", 1),
    (Job::Redate, "clock_repair", 60),
    (Job::Retention, "retention", 60),
];

impl Engine {
    async fn perform(&self, job: Job) -> Result<(), ApiError> {
        let caution = match job {
            Job::WatchStore => return outages::watch(self).await,
            Job::NoteKeyUse => return self.activity.save_key_uses(&self.store).await,
            Job::FinishChores => return self.writer.finish_chores(|_, _| true).await,
            Job::ExpireHolds | Job::Deliver => Caution::Brief,
            _ => Caution::Full,
        };
        let Some(now_ms) = self.clock_watch.steady_now_ms(caution).await? else { return Ok(()) };
        match job {
            Job::ExpireHolds => expiry::expire_holds(self, now_ms).await,
            Job::ExpireKeys => expiry::expire_keys(self, now_ms).await,
            Job::TendLedgers => renewal::tend_ledgers(self, now_ms).await,
            Job::WatchActivity => anomalies::watch(self, now_ms).await,
            Job::Deliver => self.dispatcher.wake_due(now_ms).await,
            Job::Redate => expiry::redate(self, now_ms).await,
            _ => retention::delete_old_rows(self, now_ms).await,
        }
    }

    async fn run(&self, job: Job, name: &'static str) -> Result<(), ApiError> {
        let started = Instant::now();
        let result = self.perform(job).await;
        let labels =
            [("job", name), ("outcome", if result.is_ok() { "success" } else { "failed" })];
        self.metrics.runtime.job_runs.get_or_create(&labels).inc();
        self.metrics
            .runtime
            .job_seconds
            .get_or_create(&labels)
            .observe(started.elapsed().as_secs_f64());
        result.inspect_err(|error| log::job_failed(name, error))
    }

    pub async fn keep_running_jobs(&self, interval: Duration) {
        let repeat = |(job, name, pace)| async move {
            loop {
                drop(self.run(job, name).await);
                tokio::time::sleep(interval * pace).await;
            }
        };
        join_all(JOBS.map(repeat)).await;
    }

    /// The deliveries that are due have begun when it returns.
    pub async fn run_each_job(&self) -> Result<(), ApiError> {
        for (job, name, _) in JOBS {
            self.run(job, name).await?;
        }
        Ok(())
    }

    /// Saves what is only in memory. None of it is worth delaying a shutdown for.
    pub(crate) async fn save_memory(&self) {
        let save = async {
            self.dispatcher.finish().await?;
            self.activity.save_key_uses(&self.store).await?;
            self.activity.save_counts(&self.store, i64::MAX).await
        };
        if let Ok(Err(error)) = tokio::time::timeout(Duration::from_secs(3), save).await {
            log::job_failed("shutdown", &error);
        }
    }
}
