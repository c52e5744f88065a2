use cyclesd_ledger::Hold;
use cyclesd_protocol::admin::{ExpiryPolicy, TenantId};
use uuid::Uuid;

use crate::record::{Record, record};
use crate::{Result, Rows, ToValue, Tx, params};

record!(Hold in "holds" { tenant_id, lapses_at_ms, reservation_id });

/// The tenant's lapsed holds, oldest first.
pub fn lapsed(tx: &Tx, tenant_id: &str, now_ms: i64, limit: usize) -> Rows<Hold> {
    let rest = "WHERE tenant_id = ?1 AND lapses_at_ms < ?2 AND set_aside = 0 ORDER BY lapses_at_ms LIMIT ?3";
    tx.query(&Hold::select(rest), params![tenant_id, now_ms, limit as i64])
}

/// Any of the tenant's holds, in whatever state.
pub fn some_of(tx: &Tx, tenant_id: &str, limit: usize) -> Rows<Hold> {
    let rest = "WHERE tenant_id = ?1 ORDER BY lapses_at_ms LIMIT ?2";
    tx.query(&Hold::select(rest), params![tenant_id, limit as i64])
}

/// The tenants that a sweep has work for. It steps from one tenant's holds to the next's, so it
/// reads neither every hold nor every tenant.
pub fn tenants_with_lapsed(tx: &Tx, now_ms: i64) -> Rows<TenantId> {
    let sql = "WITH RECURSIVE holders (id) AS (
                   SELECT min(tenant_id) FROM holds
                   UNION ALL SELECT (SELECT min(tenant_id) FROM holds WHERE tenant_id > id)
                             FROM holders WHERE id IS NOT NULL)
               SELECT id FROM holders
               WHERE (SELECT 1 FROM holds WHERE tenant_id = id AND lapses_at_ms < ?1 AND set_aside = 0
                      LIMIT 1) = 1
                 AND (SELECT reservation_expiry_policy FROM tenants
                      WHERE tenant_id = id AND status <> 'CLOSED') <> ?2";
    tx.query(sql, params![now_ms, ExpiryPolicy::ManualCleanup])
}

/// Some of each tenant's holds whose grant is further ahead than their lease is long.
pub async fn postdated(tx: &Tx, now_ms: i64) -> Result<Vec<(TenantId, Uuid)>> {
    const AHEAD: &str = "created_at_ms > ?1 AND status = 'ACTIVE'
                         AND expires_at_ms - created_at_ms BETWEEN 1 AND created_at_ms - ?1";
    let owners = format!(
        "SELECT tenant_id FROM tenants t
         WHERE (SELECT 1 FROM reservations WHERE tenant_id = t.tenant_id AND {AHEAD} LIMIT 1) = 1"
    );
    let owners: Vec<TenantId> = tx.query(&owners, params![now_ms]).await?;
    let sql = format!(
        "SELECT tenant_id, reservation_id FROM reservations WHERE tenant_id = ?2 AND {AHEAD} LIMIT 500"
    );
    tx.query_each(&sql, owners.iter().map(|id| [now_ms.to_value(), id.to_value()])).await
}

/// Takes a hold that cannot be expired out of the sweep's way. Its funds stay reserved.
pub fn set_aside(tx: &Tx, hold: &Hold) -> Result<()> {
    let sql = "UPDATE holds SET set_aside = 1
               WHERE tenant_id = ?1 AND lapses_at_ms = ?2 AND reservation_id = ?3";
    tx.execute(sql, params![hold.tenant_id, hold.lapses_at_ms, hold.reservation_id])
}

pub(crate) fn delete(tx: &Tx, holds: &[Hold]) -> Result<()> {
    tx.delete_many(&["tenant_id", "lapses_at_ms", "reservation_id"], holds)
}
