//! Deleting rows that are past their time.

use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{DAY_MS, MINUTE_MS};

use crate::{Lock, Result, Tx, params, tenants, usage};

const SLICE: usize = 500;
const USAGE: &str = "usage_totals";

/// How long each kind of row is kept. The other kinds carry their own deadline.
#[derive(Clone, Copy, Debug)]
pub struct Periods {
    pub history_ms: i64,
    pub events_ms: i64,
    pub deliveries_ms: i64,
    pub evidence_ms: i64,
    pub activity_ms: i64,
    pub usage_ms: i64,
}

/// Rows that are due for deletion: those for which `condition` holds with `before` as `?1`.
#[derive(Clone, Debug)]
pub struct Backlog {
    table: &'static str,
    condition: &'static str,
    before: i64,
    tenant_id: Option<TenantId>,
}

pub async fn backlogs(tx: &Tx, keep: Periods, now_ms: i64) -> Result<Vec<Backlog>> {
    // Whole days, so that a day and its hours go together.
    let usage_since_ms = (now_ms - keep.usage_ms).div_euclid(DAY_MS) * DAY_MS;
    let mut backlogs = Vec::new();
    for (table, condition, before) in [
        ("answers", "keep_until_ms < ?1", now_ms),
        ("audit_log", "keep_until_ms < ?1", now_ms),
        ("sessions", "expires_at_ms < ?1", now_ms),
        ("events", "timestamp < ?1", now_ms - keep.events_ms),
        ("deliveries", "attempted_at < ?1", now_ms - keep.deliveries_ms),
        ("evidence", "issued_at_ms < ?1", now_ms - keep.evidence_ms),
        ("activity", "minute < ?1", (now_ms - keep.activity_ms) / MINUTE_MS),
        ("rate_windows", "ends_at_ms < ?1", now_ms - MINUTE_MS),
        (USAGE, "span_ms IN (3600000, 86400000) AND start_ms < ?1", usage_since_ms),
    ] {
        let due = format!("SELECT 1 FROM {table} WHERE {condition} LIMIT 1");
        if !tx.query::<i64>(&due, params![before]).await?.is_empty() {
            backlogs.push(Backlog { table, condition, before, tenant_id: None });
        }
    }
    // These are indexed by tenant first.
    let before = now_ms - keep.history_ms;
    for (table, condition) in [
        ("reservations", "created_at_ms < ?1 AND finished_at_ms < ?1"),
        ("direct_events", "created_at_ms < ?1"),
    ] {
        let due = format!(
            "SELECT tenant_id FROM tenants t WHERE
             (SELECT 1 FROM {table} WHERE tenant_id = t.tenant_id AND {condition} LIMIT 1) = 1"
        );
        for tenant_id in tx.query(&due, params![before]).await? {
            backlogs.push(Backlog { table, condition, before, tenant_id: Some(tenant_id) });
        }
    }
    Ok(backlogs)
}

/// Deletes one slice of the backlog. Returns whether more may be left.
pub async fn delete_slice(tx: &Tx, backlog: &Backlog) -> Result<bool> {
    // A batch may be noting a late commit on a reservation, however old.
    tenants::lock(tx, backlog.tenant_id.as_deref(), Lock::Wait).await?;
    let params = params![backlog.before, backlog.tenant_id];
    let (condition, params) = match backlog.tenant_id {
        Some(_) => (format!("tenant_id = ?2 AND {}", backlog.condition), &params[..]),
        None => (backlog.condition.into(), &params[..1]),
    };
    let row_key = if backlog.table == USAGE { usage::KEY } else { "rowid" };
    Ok(tx.delete_slice((backlog.table, row_key), &condition, params, SLICE).await?.len() == SLICE)
}
