//! The webhook queue, which is also the history of deliveries.

use cyclesd_protocol::admin::{Delivery, DeliveryFilter};
use cyclesd_protocol::{HOUR_MS, MINUTE_MS, Page, PageRequest, SortDirection};
use uuid::Uuid;

use crate::list::{List, SortKey};
use crate::record::{Record, record};
use crate::{Lock, Result, Rows, Tx, params};

record!(Delivery in "deliveries" {
    delivery_id, subscription_id, tenant_id, event_id, event_type, status, attempted_at, due_at,
    completed_at, attempts, response_status, response_time_ms, error_message, next_retry_at,
    trace_id, trace_flags, traceparent_inbound_valid,
});

pub async fn get(tx: &Tx, subscription_id: &str, delivery_id: &str) -> Result<Option<Delivery>> {
    let sql = Delivery::select("WHERE subscription_id = ?1 AND delivery_id = ?2");
    Ok(tx.query(&sql, params![subscription_id, delivery_id]).await?.pop())
}

pub fn insert(tx: &Tx, deliveries: &[Delivery]) -> Result<()> {
    tx.insert_many(deliveries)
}

/// Retention may delete a delivery while it is being sent.
pub fn record_attempts(tx: &Tx, deliveries: &[Delivery]) -> Result<()> {
    let outcome = [
        "status",
        "due_at",
        "completed_at",
        "attempts",
        "response_status",
        "response_time_ms",
        "error_message",
        "next_retry_at",
    ];
    tx.update_remaining(&["delivery_id"], &outcome, deliveries)
}

const IS_DUE: &str = "due_at IS NOT NULL AND due_at <= ?1";

/// The subscription's next deliveries, in the order in which to send them.
pub fn due(tx: &Tx, subscription_id: &str, now_ms: i64) -> Rows<Delivery> {
    let rest =
        format!("WHERE subscription_id = ?2 AND {IS_DUE} ORDER BY due_at, delivery_id LIMIT 100");
    tx.query(&Delivery::select(&rest), params![now_ms, subscription_id])
}

/// The subscriptions that have something to send, and that no other replica is sending for.
pub fn subscriptions_due(tx: &Tx, holder: Uuid, now_ms: i64) -> Rows<String> {
    let sql = format!(
        "SELECT subscription_id FROM subscriptions s
         WHERE (SELECT 1 FROM deliveries d WHERE d.subscription_id = s.subscription_id AND {IS_DUE}
                ORDER BY due_at LIMIT 1) = 1
           AND subscription_id NOT IN
               (SELECT subscription_id FROM delivery_leases WHERE holder <> ?2 AND until_ms >= ?1)"
    );
    tx.query(&sql, params![now_ms, holder])
}

/// Takes or renews the lease. Yields no row if another replica has it.
pub fn lease(
    tx: &Tx,
    subscription_id: &str,
    holder: Uuid,
    now_ms: i64,
    until_ms: i64,
) -> Rows<i64> {
    let sql = "INSERT INTO delivery_leases (subscription_id, holder, until_ms) VALUES (?1, ?2, ?4)
               ON CONFLICT (subscription_id) DO UPDATE SET holder = ?2, until_ms = ?4
               WHERE delivery_leases.holder = ?2 OR delivery_leases.until_ms < ?3 RETURNING 1";
    tx.query(sql, params![subscription_id, holder, now_ms, until_ms])
}

/// Brings forward the retries and leases that a fast clock has put further off than any can be.
pub fn redate(tx: &Tx, now_ms: i64) -> Result<()> {
    let far_ms = now_ms + 2 * HOUR_MS;
    let retries = "UPDATE deliveries SET due_at = ?1, next_retry_at = ?1
                   WHERE subscription_id IN (SELECT subscription_id FROM subscriptions)
                     AND due_at IS NOT NULL AND due_at > ?2";
    tx.execute(retries, params![now_ms, far_ms])?;
    tx.execute("DELETE FROM delivery_leases WHERE until_ms > ?1", params![now_ms + MINUTE_MS])
}

/// Ends the holder's lease of one subscription, or of all.
pub fn end_leases(tx: &Tx, holder: Uuid, subscription_id: Option<&str>) -> Result<()> {
    let sql = format!(
        "DELETE FROM delivery_leases WHERE subscription_id IN (SELECT subscription_id FROM delivery_leases
         WHERE holder = ?1 AND subscription_id = coalesce(?2, subscription_id){})",
        tx.locking(Lock::Skip)
    );
    tx.execute(&sql, params![holder, subscription_id])
}

pub async fn list(
    tx: &Tx,
    subscription_id: &str,
    filter: &DeliveryFilter,
    page: &PageRequest,
) -> Result<Page<Delivery>> {
    let mut list = List::new();
    list.filter("subscription_id = ?", subscription_id)
        .filter_if("status = ?", filter.status)
        .filter_if("attempted_at >= ?", filter.from)
        .filter_if("attempted_at <= ?", filter.to);
    let order = [SortKey::of::<i64>("attempted_at"), SortKey::of::<str>("delivery_id")];
    list.page(tx, order, SortDirection::Descending, page).await
}
