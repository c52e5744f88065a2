//! Showing allowances' ledgers, which the store may hold as of an earlier period or an earlier edit.

use std::time::Duration;

use cyclesd_ledger::{Allowances, Budget};
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{ApiError, Page, Timestamp};
use cyclesd_store::{Result, Tx, allowances, chores, tenants};
use foldhash::HashMap;

use crate::Engine;

/// Within the half minute that clients and proxies commonly wait.
const PATIENCE: Duration = Duration::from_secs(25);

/// Ledgers as the writer would find them, less those whose allowance has been deleted.
pub async fn up_to_date(tx: &Tx, mut page: Page<Budget>) -> Result<Page<Budget>> {
    if page.items.iter().all(|it| it.scope.allowance().is_none()) {
        return Ok(page);
    }
    let (now_ms, pending) = (tx.now_ms(), chores::pending(tx));
    let (now, mut pending) = (Timestamp(now_ms.await?), pending.await?);
    pending.retain(|(tenant_id, _)| page.items.iter().any(|it| it.tenant_id == *tenant_id));
    if pending.is_empty() && page.items.iter().all(|it| it.is_in_period(now)) {
        return Ok(page);
    }
    let mut rules = HashMap::<TenantId, Allowances>::default();
    for edition in allowances::behind(tx, &page.items).await? {
        rules.entry(edition.allowance.tenant_id.clone()).or_default().put(edition);
    }
    let mut times = HashMap::default();
    for (tenant_id, _) in &pending {
        let tenant = tenants::rules(tx, tenant_id).await?.pop();
        times.extend(tenant.map(|it| (tenant_id, it.ledger_time(now.0))));
    }
    let current = |it: Budget| {
        let time = times.get(&it.tenant_id).copied().unwrap_or(now);
        rules.entry(it.tenant_id.clone()).or_default().current(it, time)
    };
    page.items = page.items.into_iter().filter_map(current).collect();
    Ok(page)
}

impl Engine {
    /// Waits until the stored ledgers of one tenant, or of all, follow their allowances' last edits.
    /// Whatever sorts, filters or counts by figures needs that.
    pub async fn await_edits(&self, only: Option<&str>) -> Result<(), ApiError> {
        let finish =
            self.writer.finish_chores(|id, is_edit| is_edit && only.is_none_or(|it| it == id));
        let late = |_| {
            ApiError::unavailable("An edit of an allowance is still reaching its ledgers; retry")
        };
        // A row that cannot be read stops its tenant's edit, but should not hide every list.
        let finished = tokio::time::timeout(PATIENCE, finish).await.map_err(late)?;
        finished.or_else(|error| if error.status == 500 { Ok(()) } else { Err(error) })
    }
}
