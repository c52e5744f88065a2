//! Deleting rows that are past their time. None of them can change any more, so no tenant's lock
//! is needed.

use cyclesd_protocol::admin::TenantId;

use crate::{Result, Tx, params};

const SLICE: usize = 500;

/// Rows that are due for deletion.
#[derive(Clone, Debug)]
pub struct Backlog {
    table: &'static str,
    condition: &'static str,
    before_ms: i64,
    tenant_id: Option<TenantId>,
}

/// History is indexed by tenant and kept for `history_ms`; other rows carry their own deadline.
pub async fn backlogs(tx: &Tx, history_ms: i64) -> Result<Vec<Backlog>> {
    let now_ms = tx.now_ms().await?;
    let mut backlogs = Vec::new();
    for table in ["answers", "audit_log"] {
        let condition = "keep_until_ms < ?1";
        let due = format!("SELECT 1 FROM {table} WHERE {condition} LIMIT 1");
        if !tx.query::<i64>(&due, params![now_ms]).await?.is_empty() {
            backlogs.push(Backlog { table, condition, before_ms: now_ms, tenant_id: None });
        }
    }
    let before_ms = now_ms - history_ms;
    for (table, condition) in [
        ("reservations", "tenant_id = ?2 AND created_at_ms < ?1 AND finished_at_ms < ?1"),
        ("direct_events", "tenant_id = ?2 AND created_at_ms < ?1"),
    ] {
        let of_tenant = condition.replace("?2", "t.tenant_id");
        let due = format!(
            "SELECT tenant_id FROM tenants t WHERE (SELECT 1 FROM {table} WHERE {of_tenant} LIMIT 1) = 1"
        );
        for tenant_id in tx.query(&due, params![before_ms]).await? {
            backlogs.push(Backlog { table, condition, before_ms, tenant_id: Some(tenant_id) });
        }
    }
    Ok(backlogs)
}

/// Deletes one slice of the backlog. Returns whether more may be left.
pub async fn delete_slice(tx: &Tx, backlog: &Backlog) -> Result<bool> {
    let params = params![backlog.before_ms, backlog.tenant_id];
    let params = if backlog.tenant_id.is_some() { &params[..] } else { &params[..1] };
    Ok(tx.delete_slice(backlog.table, backlog.condition, params, SLICE).await?.len() == SLICE)
}
