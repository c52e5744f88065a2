use cyclesd_ledger::TenantRules;
use cyclesd_protocol::admin::Tenant;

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
    max_reservation_ttl_ms, max_reservation_extensions, reservation_expiry_policy,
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

pub async fn get(tx: &Tx, tenant_id: &str) -> Result<Option<Tenant>> {
    Ok(tx.query(&Tenant::select("WHERE tenant_id = ?1"), params![tenant_id]).await?.pop())
}

/// False if the id is taken. A tenant that does not exist has no lock, so replicas can race here.
pub async fn insert(tx: &Tx, tenant: &Tenant) -> Result<bool> {
    let values: Vec<_> = Tenant::FIELDS.iter().map(|field| (field.get)(tenant)).collect();
    let sql = format!(
        "INSERT INTO tenants ({}) VALUES ({}) ON CONFLICT DO NOTHING RETURNING 1",
        Tenant::COLUMNS,
        numbered("?", values.len()),
    );
    Ok(!tx.query::<i64>(&sql, &values).await?.is_empty())
}

/// Tells every replica that what it has cached for the tenant is stale.
pub(crate) fn raise_version(tx: &Tx, tenant_id: &str) -> Result<()> {
    tx.execute("UPDATE tenants SET version = version + 1 WHERE tenant_id = ?1", params![tenant_id])
}
