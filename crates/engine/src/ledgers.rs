//! Showing allowances' ledgers, which the store may hold as of an earlier period or an earlier edit.

use std::time::Duration;

use cyclesd_ledger::{Allowances, Budget, Upkeep};
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{ApiError, Page, Timestamp};
use cyclesd_store::{Result, Tx, allowances, chores};
use foldhash::HashMap;

use crate::Engine;

/// Within the half minute that clients and proxies commonly wait.
const PATIENCE: Duration = Duration::from_secs(25);

/// The ledgers as the writer would find them, less those whose allowance has been deleted.
pub async fn up_to_date(tx: &Tx, mut page: Page<Budget>) -> Result<Page<Budget>> {
    if page.items.iter().all(|it| it.scope.allowance().is_none()) {
        return Ok(page);
    }
    let (now_ms, pending) = (tx.now_ms(), chores::pending(tx));
    let (now, pending) = (Timestamp(now_ms.await?), pending.await?);
    let is_edited = |it: &Budget| pending.iter().any(|(tenant_id, _)| *tenant_id == it.tenant_id);
    if page.items.iter().all(|it| it.is_in_period(now) && !is_edited(it)) {
        return Ok(page);
    }
    let mut rules = HashMap::<TenantId, Allowances>::default();
    for edition in allowances::behind(tx, &page.items).await? {
        rules.entry(edition.allowance.tenant_id.clone()).or_default().put(edition);
    }
    let current = |it: Budget| rules.entry(it.tenant_id.clone()).or_default().current(it, now);
    page.items = page.items.into_iter().filter_map(current).collect();
    Ok(page)
}

impl Engine {
    /// Stores the period that one tenant's ledgers are shown in, so that the next period's
    /// carry-over follows from what was shown.
    pub async fn note_read(&self, shown: &[Budget]) -> Result<(), ApiError> {
        let now = Timestamp(self.store.clock().now_ms());
        let due = shown.iter().filter(|it| it.awaits_renewal(now)).map(|it| it.scope.clone());
        let Some(Budget { tenant_id, .. }) = shown.first() else { return Ok(()) };
        self.writer.visit(tenant_id, due.collect(), Upkeep::NoteRead).await
    }

    /// Waits until the stored ledgers of one tenant, or of all, follow their allowances' last edits.
    /// Whatever sorts, filters or counts by figures needs that.
    pub async fn await_edits(&self, only: Option<&str>) -> Result<(), ApiError> {
        let finish =
            self.writer.finish_chores(|id, is_edit| is_edit && only.is_none_or(|it| it == id));
        let late = |_| {
            ApiError::unavailable("An edit of an allowance is still reaching its ledgers; retry")
        };
        tokio::time::timeout(PATIENCE, finish).await.map_err(late)?
    }
}
