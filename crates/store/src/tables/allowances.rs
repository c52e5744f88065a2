use std::collections::BTreeSet;

use cyclesd_ledger::{Budget, Edition};
use cyclesd_protocol::admin::{Allowance, TenantId};
use cyclesd_protocol::{Page, PageRequest, SortDirection};

use crate::list::{List, SortKey};
use crate::record::{Record, record};
use crate::{Result, Rows, ToValue, Tx, params, tenants};

record!(Edition in "allowances" {
    revision, first_revision, former_renew, former_carry_over, is_deleted;
    allowance: Allowance { tenant_id, name, ledgers, created_at, updated_at, rule }
});

fn named<'a>(tx: &Tx, names: impl IntoIterator<Item = (&'a str, &'a str)>) -> Rows<Edition> {
    let keys = names.into_iter().map(|(tenant, name)| [tenant.to_value(), name.to_value()]);
    tx.query_each(&Edition::select("WHERE tenant_id = ?1 AND name = ?2"), keys)
}

pub async fn get(tx: &Tx, tenant_id: &str, name: &str) -> Result<Option<Allowance>> {
    let found = named(tx, [(tenant_id, name)]).await?.pop();
    Ok(found.filter(|it| !it.is_deleted).map(|it| it.allowance))
}

/// Those that the budgets belong to.
pub fn behind(tx: &Tx, budgets: &[Budget]) -> Rows<Edition> {
    let names = budgets.iter().filter_map(|it| Some((&*it.tenant_id, it.scope.allowance()?)));
    named(tx, names.collect::<BTreeSet<_>>())
}

/// Those that were made, edited or deleted at this version of the tenant or since.
pub fn changed_since(tx: &Tx, tenant_id: &str, version: i64) -> Rows<Edition> {
    tx.query(
        &Edition::select("WHERE tenant_id = ?1 AND revision >= ?2"),
        params![tenant_id, version],
    )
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
    let mut list = List::<Edition>::new();
    list.filter_if("tenant_id = ?", tenant_id).require("is_deleted = 0");
    let order = ["tenant_id", "name"].map(SortKey::of::<str>);
    Ok(list.page(tx, order, SortDirection::Ascending, page).await?.map(|it| it.allowance))
}

pub(crate) fn put(tx: &Tx, edition: &Edition) -> Result<()> {
    let Allowance { tenant_id, name, .. } = &edition.allowance;
    tx.execute(
        "DELETE FROM allowances WHERE tenant_id = ?1 AND name = ?2",
        params![tenant_id, name],
    )?;
    tx.insert_many(std::slice::from_ref(edition))?;
    tenants::raise_version(tx, tenant_id)
}

/// Removes the rows of deleted allowances whose ledgers have all been visited.
pub fn purge(tx: &Tx, tenant_id: &str) -> Result<()> {
    let sql = "DELETE FROM allowances WHERE tenant_id = ?1 AND is_deleted = 1
               AND name NOT IN (SELECT name FROM chores WHERE tenant_id = ?1)";
    tx.execute(sql, params![tenant_id])
}

pub(crate) fn count_ledgers(tx: &Tx, counts: &[(TenantId, String, i64)]) -> Result<()> {
    let sql = "UPDATE allowances SET ledgers = ledgers + ?3 WHERE tenant_id = ?1 AND name = ?2";
    counts
        .iter()
        .try_for_each(|(tenant, name, added)| tx.execute(sql, params![tenant, name, added]))
}
