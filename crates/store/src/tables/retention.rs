//! Deleting rows that are past their time.

use cyclesd_protocol::{DAY_MS, MINUTE_MS};

use crate::{Lock, Result, Tx, journal, params, tenants, usage};

const SLICE: usize = 500;
const USAGE: &str = "usage_totals";
const LINE_ITEMS: &str = "line_items";

/// How long each kind of row is kept. The other kinds carry their own deadline.
#[derive(Clone, Copy, Debug)]
pub struct Periods {
    pub history_ms: i64,
    pub events_ms: i64,
    pub deliveries_ms: i64,
    pub evidence_ms: i64,
    pub activity_ms: i64,
    pub usage_ms: i64,
    pub line_items_ms: i64,
}

/// Rows that are due for deletion: those for which `condition` holds with `before` as `?1`.
#[derive(Clone, Debug)]
pub struct Backlog {
    table: &'static str,
    condition: &'static str,
    before: i64,
    tenant_id: Option<String>,
    /// `?3`, for line items.
    last_seq: Option<i64>,
}

pub async fn backlogs(tx: &Tx, keep: Periods, now_ms: i64) -> Result<Vec<Backlog>> {
    // Whole days, so that a day and its hours go together.
    let [usage_since_ms, items_since_ms] = [keep.usage_ms, keep.usage_ms.min(keep.line_items_ms)]
        .map(|keep_ms| (now_ms - keep_ms).div_euclid(DAY_MS) * DAY_MS);
    // Line items go before the quarters of an hour, which say where they are.
    let journals = journal::during(tx, None, &(i64::MIN / 2..items_since_ms)).await?.0.into_iter();
    let mut backlogs = Vec::from_iter(journals.map(|it| Backlog {
        table: LINE_ITEMS,
        condition: "at_ms < ?1 AND seq <= ?3",
        before: items_since_ms,
        tenant_id: Some(it.tenant_id),
        last_seq: Some(it.last),
    }));
    for (table, condition, before) in [
        ("answers", "keep_until_ms < ?1", now_ms),
        ("audit_log", "keep_until_ms < ?1", now_ms),
        ("sessions", "expires_at_ms < ?1", now_ms),
        ("events", "timestamp < ?1", now_ms - keep.events_ms),
        ("deliveries", "attempted_at < ?1", now_ms - keep.deliveries_ms),
        ("evidence", "issued_at_ms < ?1", now_ms - keep.evidence_ms),
        ("activity", "minute < ?1", (now_ms - keep.activity_ms) / MINUTE_MS),
        ("rate_windows", "ends_at_ms < ?1", now_ms - MINUTE_MS),
        (USAGE, "span_ms = 900000 AND start_ms < ?1", items_since_ms),
        (USAGE, "span_ms IN (3600000, 86400000) AND start_ms < ?1", usage_since_ms),
    ] {
        let due = format!("SELECT 1 FROM {table} WHERE {condition} LIMIT 1");
        if !tx.query::<i64>(&due, params![before]).await?.is_empty() {
            backlogs.push(Backlog { table, condition, before, tenant_id: None, last_seq: None });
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
            backlogs.push(Backlog { table, condition, before, tenant_id, last_seq: None });
        }
    }
    Ok(backlogs)
}

/// Deletes one slice of the backlog. Returns whether more may be left.
pub async fn delete_slice(tx: &Tx, backlog: &Backlog) -> Result<bool> {
    let Backlog { table, condition, before, tenant_id, last_seq } = backlog;
    if *table == LINE_ITEMS {
        note_loss_of_items(tx, *before)?;
    }
    // A batch may be noting a late commit on a reservation, however old.
    tenants::lock(tx, tenant_id.as_deref(), Lock::Wait).await?;
    let params = params![before, tenant_id, last_seq];
    let (condition, params) = match (tenant_id, last_seq) {
        (None, _) => (condition.to_string(), &params[..1]),
        (_, None) => (format!("tenant_id = ?2 AND {condition}"), &params[..2]),
        _ => (format!("{} AND {condition}", tx.in_journal("?2")), &params[..]),
    };
    let row_key = match *table {
        USAGE => usage::KEY,
        LINE_ITEMS => "tenant_id, seq",
        _ => "rowid",
    };
    Ok(tx.delete_slice((table, row_key), &condition, params, SLICE).await?.len() == SLICE)
}

/// Only as far as there are items to lose, so that a fast clock does not shut out the days to come.
fn note_loss_of_items(tx: &Tx, before_ms: i64) -> Result<()> {
    let since_ms = "(SELECT (max(start_ms) / 3600000 + 1) * 3600000 FROM usage_totals
                     WHERE span_ms = 900000 AND start_ms < ?1)";
    let sql = format!(
        "UPDATE system_state SET line_items_since_ms = {since_ms}
         WHERE id = 1 AND line_items_since_ms < {since_ms}"
    );
    tx.execute(&sql, params![before_ms])
}
