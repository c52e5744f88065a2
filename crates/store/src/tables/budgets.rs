use cyclesd_ledger::{Budget, Figures};
use cyclesd_protocol::{BudgetScope, Page, PageRequest, RawJson, ScopeFilter, SortDirection, Unit};

use crate::list::{List, SortKey};
use crate::record::{Record, record};
use crate::{Result, Rows, ToValue, Tx, params};

record!(Budget in "budgets" {
    tenant_id, scope, unit, ledger_id, status, commit_overage_policy, rollover_policy, period_start,
    period_end, created_at, updated_at;
    figures: Figures { allocated, spent, reserved, debt, overdraft_limit, is_over_limit }
});

const KEY: &[&str] = &["tenant_id", "scope", "unit"];

/// The budgets of each `(tenant, scope)`, in every unit.
pub fn at_scopes<'a>(
    tx: &Tx,
    scopes: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Rows<Budget> {
    let keys = scopes.into_iter().map(|(tenant, scope)| [tenant.to_value(), scope.to_value()]);
    tx.query_each(&Budget::select("WHERE tenant_id = ?1 AND scope = ?2"), keys)
}

pub async fn get(tx: &Tx, scope: &BudgetScope, unit: Unit) -> Result<Option<Budget>> {
    let budgets = at_scopes(tx, [(scope.tenant(), &**scope.path())]).await?;
    Ok(budgets.into_iter().find(|budget| budget.unit == unit))
}

/// A tenant's budgets that every filter admits, in the order of their paths.
pub async fn balances(
    tx: &Tx,
    tenant_id: &str,
    filters: [&ScopeFilter; 2],
    page: &PageRequest,
) -> Result<Page<Budget>> {
    let mut list = List::new();
    list.filter("tenant_id = ?", tenant_id).within("scope", filters[0]).within("scope", filters[1]);
    let order = [SortKey::of::<str>("scope"), SortKey::of::<str>("unit")];
    list.page(tx, &order, SortDirection::Ascending, page).await
}

pub fn insert(tx: &Tx, budget: &Budget) -> Result<()> {
    tx.insert_many(std::slice::from_ref(budget))
}

pub fn update(tx: &Tx, budget: &Budget) -> Result<()> {
    tx.replace(KEY, budget)
}

pub fn set_metadata(tx: &Tx, budget: &Budget, metadata: &RawJson) -> Result<()> {
    let sql = "INSERT INTO budget_metadata (ledger_id, tenant_id, metadata) VALUES (?1, ?2, ?3)
               ON CONFLICT (ledger_id) DO UPDATE SET metadata = ?3";
    tx.execute(sql, params![budget.ledger_id, budget.tenant_id, metadata])
}

/// Writes the figures that spending moves.
pub(crate) fn update_spend(tx: &Tx, budgets: &[Budget]) -> Result<()> {
    tx.update_many(KEY, &["spent", "reserved", "debt", "is_over_limit"], budgets)
}
