use cyclesd_ledger::{Matches, TenantRules};
use cyclesd_protocol::admin::{Sort, Tenant, TenantFilter, TenantSort, Term};
use cyclesd_protocol::{Page, PageRequest};

use crate::list::Searched::Text;
use crate::list::{List, SortKey};
use crate::record::{Record, record};
use crate::tx::numbered;
use crate::{Lock, Result, Rows, ToValue, Tx, params};

record!(Tenant in "tenants" {
    tenant_id, name, status, parent_tenant_id, default_commit_overage_policy,
    default_reservation_ttl_ms, max_reservation_ttl_ms, max_reservation_extensions,
    reservation_expiry_policy, metadata, created_at, updated_at, suspended_at, closed_at,
});

record!(TenantRules in "tenants" {
    tenant_id, version, status, default_commit_overage_policy, default_reservation_ttl_ms,
    max_reservation_ttl_ms, max_reservation_extensions, reservation_expiry_policy, closed_at,
    journal_length,
});

/// Locks the tenants until the transaction ends, and returns those that it got.
///
/// Loads must be statements of their own after this one: a statement that waited for a lock still
/// sees every other row as it was before the wait.
pub fn lock<'a>(
    tx: &Tx,
    tenant_ids: impl IntoIterator<Item = &'a str>,
    lock: Lock,
) -> Rows<TenantRules> {
    let sql = TenantRules::select("WHERE tenant_id = ?1") + tx.locking(lock);
    tx.query_each(&sql, tenant_ids.into_iter().map(|id| [id.to_value()]))
}

pub fn rules(tx: &Tx, tenant_id: &str) -> Rows<TenantRules> {
    tx.query(&TenantRules::select("WHERE tenant_id = ?1"), params![tenant_id])
}

pub async fn get(tx: &Tx, tenant_id: &str) -> Result<Option<Tenant>> {
    Ok(tx.query(&Tenant::select("WHERE tenant_id = ?1"), params![tenant_id]).await?.pop())
}

/// False if the id is taken. A tenant that does not exist has no lock, so replicas can race here.
pub async fn insert(tx: &Tx, tenant: &Tenant) -> Result<bool> {
    let values: Vec<_> = Tenant::FIELDS.iter().map(|field| (field.get)(tenant)).collect();
    let sql = format!(
        "INSERT INTO tenants ({}) VALUES ({}) ON CONFLICT DO NOTHING RETURNING 1",
        Tenant::COLUMNS.join(", "),
        numbered("?", values.len()),
    );
    Ok(!tx.query::<i64>(&sql, &values).await?.is_empty())
}

/// Waits until every transaction that holds a tenant has ended, and keeps new ones waiting.
pub fn lock_all(tx: &Tx) -> Result<()> {
    let sql = format!(
        "SELECT count(*) FROM (SELECT 1 FROM tenants ORDER BY tenant_id{}) t",
        tx.locking(Lock::Wait)
    );
    tx.execute(&sql, &[])
}

pub fn update(tx: &Tx, tenant: &Tenant) -> Result<()> {
    tx.replace(&["tenant_id"], std::slice::from_ref(tenant))?;
    raise_version(tx, &tenant.tenant_id)
}

fn filtered(filter: &TenantFilter) -> List<Tenant> {
    let mut list = List::new();
    list.filter_if("status = ?", filter.status)
        .filter_if("parent_tenant_id = ?", filter.parent_tenant_id.as_ref())
        .search(&[Text("tenant_id"), Text("name")], filter.search.as_ref());
    list
}

pub async fn list(
    tx: &Tx,
    filter: &TenantFilter,
    sort: &Sort<TenantSort>,
    page: &PageRequest,
) -> Result<Page<Tenant>> {
    let first = match sort.sort_by.unwrap_or(TenantSort::CreatedAt) {
        TenantSort::TenantId => None,
        TenantSort::CreatedAt => Some(SortKey::of::<i64>("created_at")),
        column => Some(SortKey::of::<str>(column.as_str())),
    };
    let order = first.into_iter().chain([SortKey::of::<str>("tenant_id")]);
    filtered(filter).page(tx, order, sort.direction(), page).await
}

pub async fn matching(
    tx: &Tx,
    filter: &TenantFilter,
    ids: Option<&[Term]>,
) -> Result<Matches<Tenant>> {
    filtered(filter).named("tenant_id", ids).matches(tx, "tenant_id").await
}

/// Tells every replica that what it has cached for the tenant is stale.
pub(crate) fn raise_version(tx: &Tx, tenant_id: &str) -> Result<()> {
    tx.execute("UPDATE tenants SET version = version + 1 WHERE tenant_id = ?1", params![tenant_id])
}
