//! Work that no request asks for. Every replica runs each job, and the store's locks and leases give
//! each piece to just one of them.

mod activity;
mod anomalies;
mod clock_watch;
mod expiry;
mod outages;
mod renewal;
mod retention;

use std::sync::Arc;
use std::time::{Duration, Instant};

use cyclesd_protocol::ApiError;
use futures_util::future::join_all;

pub(crate) use self::activity::Activity;
use self::clock_watch::Caution;
pub(crate) use self::clock_watch::ClockWatch;
use crate::app::App;
use crate::{log, webhooks};

#[derive(Clone, Copy)]
enum Job {
    ExpireHolds,
    ExpireKeys,
    TendLedgers,
    NoteKeyUse,
    WatchStore,
    WatchActivity,
    Deliver,
    Redate,
    Retention,
}

/// Each job, its name in metrics, and how many intervals pass between its runs.
const JOBS: [(Job, &str, u32); 9] = [
    (Job::WatchStore, "store_watch", 1),
    (Job::ExpireHolds, "reservation_expiry", 1),
    (Job::ExpireKeys, "key_expiry", 1),
    (Job::TendLedgers, "allowance_renewal", 1),
    (Job::NoteKeyUse, "key_use", 10),
    (Job::WatchActivity, "anomaly_detection", 2),
    (Job::Deliver, "webhook_poll", 1),
    (Job::Redate, "clock_repair", 60),
    (Job::Retention, "retention", 60),
];

async fn perform(app: &Arc<App>, job: Job) -> Result<(), ApiError> {
    let caution = match job {
        Job::WatchStore => return outages::watch(app).await,
        Job::NoteKeyUse => return activity::save_key_uses(app).await,
        Job::ExpireHolds | Job::Deliver => Caution::Brief,
        _ => Caution::Full,
    };
    let Some(now_ms) = app.clock_watch.steady_now_ms(caution).await? else { return Ok(()) };
    match job {
        Job::ExpireHolds => expiry::expire_holds(app, now_ms).await,
        Job::ExpireKeys => expiry::expire_keys(app, now_ms).await,
        Job::TendLedgers => renewal::tend_ledgers(app, now_ms).await,
        Job::WatchActivity => anomalies::watch(app, now_ms).await,
        Job::Deliver => webhooks::wake_due(app).await,
        Job::Redate => expiry::redate(app, now_ms).await,
        _ => retention::delete_old_rows(app, now_ms).await,
    }
}

async fn run(app: &Arc<App>, job: Job, name: &'static str) -> Result<(), ApiError> {
    let started = Instant::now();
    let result = perform(app, job).await;
    let labels = [("job", name), ("outcome", if result.is_ok() { "success" } else { "failed" })];
    app.metrics.runtime.job_runs.get_or_create(&labels).inc();
    app.metrics.runtime.job_seconds.get_or_create(&labels).observe(started.elapsed().as_secs_f64());
    result.inspect_err(|error| log::job_failed(name, error))
}

pub(crate) async fn keep_running(app: Arc<App>, interval: Duration) {
    let app = &app;
    let repeat = |(job, name, pace)| async move {
        loop {
            drop(run(app, job, name).await);
            tokio::time::sleep(interval * pace).await;
        }
    };
    join_all(JOBS.map(repeat)).await;
}

pub(crate) async fn run_each(app: &Arc<App>) -> Result<(), ApiError> {
    for (job, name, _) in JOBS {
        run(app, job, name).await?;
    }
    Ok(())
}

/// Saves what is only in memory. None of it is worth delaying a shutdown for.
pub(crate) async fn finish(app: &Arc<App>) {
    let save = async {
        webhooks::finish(app).await?;
        activity::save_key_uses(app).await?;
        activity::save_counts(app, i64::MAX).await
    };
    if let Ok(Err(error)) = tokio::time::timeout(Duration::from_secs(3), save).await {
        log::job_failed("shutdown", &error);
    }
}
