//! Showing allowances' ledgers, which the store may hold as of an earlier period or an earlier edit.

use std::time::Duration;

use cyclesd_ledger::{Allowances, Budget, Upkeep};
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{ApiError, Page, ScopePath, Timestamp};
use cyclesd_store::{Result, Tx, allowances, chores};
use foldhash::HashMap;

use crate::Engine;

/// Within the half minute that clients and proxies commonly wait.
const PATIENCE: Duration = Duration::from_secs(25);

/// Ledgers as the writer would find them, less those whose allowance has been deleted.
pub struct Shown {
    pub page: Page<Budget>,
    /// Those whose present period the store does not have as seen.
    unseen: Vec<ScopePath>,
}

pub async fn up_to_date(tx: &Tx, mut page: Page<Budget>) -> Result<Shown> {
    if page.items.iter().all(|it| it.scope.allowance().is_none()) {
        return Ok(Shown { page, unseen: Vec::new() });
    }
    let (now_ms, pending) = (tx.now_ms(), chores::pending(tx));
    let (now, pending) = (Timestamp(now_ms.await?), pending.await?);
    let unseen = page.items.iter().filter(|it| it.awaits_renewal(now));
    let unseen = unseen.map(|it| it.scope.clone()).collect();
    let is_edited = |it: &Budget| pending.iter().any(|(tenant_id, _)| *tenant_id == it.tenant_id);
    if page.items.iter().all(|it| it.is_in_period(now) && !is_edited(it)) {
        return Ok(Shown { page, unseen });
    }
    let mut rules = HashMap::<TenantId, Allowances>::default();
    for edition in allowances::behind(tx, &page.items).await? {
        rules.entry(edition.allowance.tenant_id.clone()).or_default().put(edition);
    }
    let current = |it: Budget| rules.entry(it.tenant_id.clone()).or_default().current(it, now);
    page.items = page.items.into_iter().filter_map(current).collect();
    Ok(Shown { page, unseen })
}

impl Engine {
    /// Stores the period that one tenant's ledgers are shown in, so that the next period's
    /// carry-over follows from what was shown.
    pub async fn note_read(&self, Shown { page, unseen }: Shown) -> Result<Page<Budget>, ApiError> {
        if let Some(Budget { tenant_id, .. }) = page.items.first() {
            self.writer.visit(tenant_id, unseen, Upkeep::NoteRead).await?;
        }
        Ok(page)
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
