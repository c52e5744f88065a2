use cyclesd_ledger::Hold;
use cyclesd_protocol::admin::{ExpiryPolicy, TenantId};

use crate::record::{Record, record};
use crate::{Result, Rows, ToValue, Tx, params};

record!(Hold in "holds" { tenant_id, lapses_at_ms, reservation_id });

/// The most holds of one tenant that one transaction expires.
pub const SLICE: usize = 500;

/// Up to a slice of each tenant's lapsed holds, oldest first.
pub fn lapsed<'a>(
    tx: &Tx,
    tenant_ids: impl IntoIterator<Item = &'a str>,
    now_ms: i64,
) -> Rows<Hold> {
    let sql = Hold::select(&format!(
        "WHERE tenant_id = ?1 AND lapses_at_ms < ?2 AND set_aside = 0 \
         ORDER BY lapses_at_ms LIMIT {SLICE}"
    ));
    tx.query_each(&sql, tenant_ids.into_iter().map(|id| [id.to_value(), now_ms.to_value()]))
}

/// The tenants that a sweep has work for.
pub fn tenants_with_lapsed(tx: &Tx, now_ms: i64) -> Rows<TenantId> {
    let sql = "SELECT tenant_id FROM tenants WHERE reservation_expiry_policy <> ?2 AND tenant_id IN
                   (SELECT DISTINCT tenant_id FROM holds WHERE lapses_at_ms < ?1 AND set_aside = 0)";
    tx.query(sql, params![now_ms, ExpiryPolicy::ManualCleanup])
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
