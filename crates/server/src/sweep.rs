//! Expiry and retention. Every replica sweeps, and the store's locks give each row to one of them.

use std::sync::Arc;
use std::time::Duration;

use cyclesd_protocol::ApiError;
use cyclesd_store::{Tx, holds, retention};
use futures_util::{StreamExt, stream};

use crate::app::App;

/// Retention looks for work once in this many expiry sweeps.
const RETENTION_PACE: u32 = 60;

const TENANTS_AT_ONCE: usize = 16;

pub(crate) async fn keep_sweeping(app: Arc<App>, interval: Duration) {
    tokio::join!(
        repeat(interval, || expire_holds(&app)),
        repeat(interval * RETENTION_PACE, || delete_old_rows(&app)),
    );
}

/// A failure has been logged where it happened, and the next round tries again.
async fn repeat<F: Future>(pause: Duration, job: impl Fn() -> F) {
    loop {
        drop(job().await);
        tokio::time::sleep(pause).await;
    }
}

pub(crate) async fn expire_holds(app: &App) -> Result<(), ApiError> {
    let due = |tx: Tx| async move { holds::tenants_with_lapsed(&tx, tx.now_ms().await?).await };
    let tenants = app.store.read(due).await?;
    let sweeps = stream::iter(tenants).map(|tenant_id| app.writer.sweep(tenant_id));
    // One tenant's failure must not keep the others' funds held.
    let results: Vec<_> = sweeps.buffer_unordered(TENANTS_AT_ONCE).collect().await;
    results.into_iter().collect()
}

pub(crate) async fn delete_old_rows(app: &App) -> Result<(), ApiError> {
    let history_ms = app.settings.retention_ms();
    let backlogs =
        app.store.read(move |tx| async move { retention::backlogs(&tx, history_ms).await });
    for backlog in backlogs.await? {
        let slice = move |tx| async move { retention::delete_slice(&tx, &backlog).await };
        while app.store.write(slice.clone()).await? {}
    }
    Ok(())
}
