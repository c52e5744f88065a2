//! Where each piece of sliced work has got to.

use cyclesd_protocol::RawJson;
use cyclesd_protocol::admin::TenantId;

use crate::budgets::Cursor;
use crate::record::{Record, record};
use crate::{Result, Rows, Tx, params};

pub struct Progress {
    pub tenant_id: TenantId,
    /// Empty for the tenant's closure, an allowance's for its edit, or `~` and the first of some
    /// events to publish. A tenant's chores are done in this order.
    pub name: String,
    pub state: RawJson,
    pub cursor: Cursor,
}

record!(Progress in "chores" { tenant_id, name, state; cursor: Cursor { last_scope, last_unit } });

pub async fn first_of(tx: &Tx, tenant_id: &str) -> Result<Option<Progress>> {
    let sql = Progress::select("WHERE tenant_id = ?1 ORDER BY name LIMIT 1");
    Ok(tx.query(&sql, params![tenant_id]).await?.pop())
}

/// The tenants that have some, each with whether an edit of an allowance comes first.
pub fn pending(tx: &Tx) -> Rows<(TenantId, bool)> {
    let sql = "SELECT tenant_id, CASE WHEN min(name) > '' AND min(name) < '~' THEN 1 ELSE 0 END
               FROM chores GROUP BY tenant_id";
    tx.query(sql, &[])
}

pub fn put(tx: &Tx, progress: Progress) -> Result<()> {
    let clause = "ON CONFLICT (tenant_id, name) DO UPDATE SET state = excluded.state,
                  last_scope = excluded.last_scope, last_unit = excluded.last_unit";
    tx.upsert_many(clause, &[progress])
}

pub fn delete(tx: &Tx, tenant_id: &str, name: &str) -> Result<()> {
    tx.execute("DELETE FROM chores WHERE tenant_id = ?1 AND name = ?2", params![tenant_id, name])
}
