//! Bringing allowances' ledgers into their present period, for requests that show or change them.

use cyclesd_ledger::{Budget, Occurrence};
use cyclesd_protocol::{ApiError, Page, Timestamp};
use cyclesd_store::{Result, Tx, allowances, budgets};

use super::audited::Locked;
use crate::http::Call;
use crate::writer::Visit;

async fn renew(tx: &Tx, budgets: &mut [Budget], now: Timestamp) -> Result<Vec<Occurrence>> {
    let allowances = allowances::behind(tx, budgets).await?;
    let renewals = budgets.iter_mut().filter_map(|budget| {
        let allowance = allowances.iter().find(|it| budget.belongs_to(it))?;
        Some(budget.renew(&allowance.rule, now))
    });
    Ok(renewals.flatten().collect())
}

pub(super) async fn before_change(locked: &Locked, budgets: &mut [Budget]) -> Result<()> {
    for occurrence in renew(&locked.tx, budgets, locked.now).await? {
        locked.emit(&locked.tenant()?.tenant_id, occurrence);
    }
    let of_allowances = budgets.iter_mut().filter(|it| it.scope.allowance().is_some());
    let used = of_allowances.map(|budget| {
        budget.note_use(locked.now);
        budget.clone()
    });
    budgets::update(&locked.tx, &used.collect::<Vec<_>>())
}

/// Shows the present period without storing it, for lists that span tenants.
pub(super) async fn preview(tx: &Tx, mut page: Page<Budget>) -> Result<Page<Budget>> {
    if page.items.iter().any(|budget| budget.scope.allowance().is_some()) {
        renew(tx, &mut page.items, Timestamp(tx.now_ms().await?)).await?;
    }
    Ok(page)
}

/// Reads budgets of one tenant. A period that it shows is stored first, so that the next period's
/// carry-over follows from what was shown.
pub(crate) async fn read_renewed<Fut>(
    call: &Call,
    read: impl Fn() -> Fut,
) -> Result<Page<Budget>, ApiError>
where
    Fut: Future<Output = Result<(Page<Budget>, i64)>>,
{
    let (page, now_ms) = read().await?;
    let due = page.items.iter().filter(|budget| budget.awaits_renewal(Timestamp(now_ms)));
    let scopes: Vec<_> = due.map(|budget| budget.scope.clone()).collect();
    if scopes.is_empty() {
        return Ok(page);
    }
    call.app.writer.tend(page.items[0].tenant_id.clone(), scopes, Visit::Read).await?;
    Ok(read().await?.0)
}
