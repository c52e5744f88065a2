use std::collections::BTreeMap;

use cyclesd_ledger::Budget;
use cyclesd_protocol::admin::{Allowance, TenantId};
use cyclesd_protocol::{Page, PageRequest, SortDirection};

use crate::list::{List, SortKey};
use crate::record::{Record, record};
use crate::{Result, Rows, ToValue, Tx, params, tenants};

record!(Allowance in "allowances" { tenant_id, name, ledgers, created_at, updated_at, rule });

const KEY: &[&str] = &["tenant_id", "name"];

/// By `(tenant, name)`.
pub fn named<'a>(tx: &Tx, names: impl IntoIterator<Item = (&'a str, &'a str)>) -> Rows<Allowance> {
    let keys = names.into_iter().map(|(tenant, name)| [tenant.to_value(), name.to_value()]);
    tx.query_each(&Allowance::select("WHERE tenant_id = ?1 AND name = ?2"), keys)
}

/// Those that the budgets belong to.
pub fn behind(tx: &Tx, budgets: &[Budget]) -> Rows<Allowance> {
    named(tx, tally(budgets).into_keys())
}

pub fn of_tenants<'a>(tx: &Tx, ids: impl IntoIterator<Item = &'a str>) -> Rows<Allowance> {
    let sql = Allowance::select("WHERE tenant_id = ?1 ORDER BY name");
    tx.query_each(&sql, ids.into_iter().map(|id| [id.to_value()]))
}

/// Each allowance of the tenants by name, and how many ledgers it has.
pub fn ledger_counts<'a>(
    tx: &Tx,
    ids: impl IntoIterator<Item = &'a str>,
) -> Rows<(TenantId, (String, i64))> {
    let sql = "SELECT tenant_id, name, ledgers FROM allowances WHERE tenant_id = ?1";
    tx.query_each(sql, ids.into_iter().map(|id| [id.to_value()]))
}

pub async fn list(tx: &Tx, tenant_id: Option<&str>, page: &PageRequest) -> Result<Page<Allowance>> {
    let mut list = List::new();
    list.filter_if("tenant_id = ?", tenant_id);
    let order = KEY.iter().copied().map(SortKey::of::<str>);
    list.page(tx, order, SortDirection::Ascending, page).await
}

pub fn put(tx: &Tx, allowance: &Allowance) -> Result<()> {
    let sql = "DELETE FROM allowances WHERE tenant_id = ?1 AND name = ?2";
    tx.execute(sql, params![allowance.tenant_id, allowance.name])?;
    tx.insert_many(std::slice::from_ref(allowance))?;
    tenants::raise_version(tx, &allowance.tenant_id)
}

pub fn delete(tx: &Tx, allowance: &Allowance) -> Result<()> {
    tx.delete_many(KEY, std::slice::from_ref(allowance))?;
    tenants::raise_version(tx, &allowance.tenant_id)
}

/// Counts ledgers that have been made (1) or deleted (-1).
pub(crate) fn count_ledgers(tx: &Tx, budgets: &[Budget], sign: i64) -> Result<()> {
    let sql = "UPDATE allowances SET ledgers = ledgers + ?3 WHERE tenant_id = ?1 AND name = ?2";
    let mut counts = tally(budgets).into_iter();
    counts.try_for_each(|((tenant, name), count)| {
        tx.execute(sql, params![tenant, name, count * sign])
    })
}

fn tally(budgets: &[Budget]) -> BTreeMap<(&str, &str), i64> {
    let mut counts = BTreeMap::new();
    for key in budgets.iter().filter_map(|it| Some((&*it.tenant_id, it.scope.allowance()?))) {
        *counts.entry(key).or_default() += 1;
    }
    counts
}
