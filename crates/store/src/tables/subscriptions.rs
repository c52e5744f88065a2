use cyclesd_ledger::Matches;
use cyclesd_protocol::admin::{
    Sort, Subscription, TenantId, Term, Thresholds, WebhookFilter, WebhookSort,
};
use cyclesd_protocol::{Page, PageRequest, ScopeFilter};

use crate::list::Searched::Text;
use crate::list::{List, SortKey};
use crate::record::{Record, record};
use crate::{Lock, Result, Rows, ToValue, Tx, params, system, tenants};

record!(Subscription in "subscriptions" {
    subscription_id, tenant_id, name, description, url, event_types, event_categories, scope_filter,
    thresholds, signing_secret, headers, status, retry_policy, disable_after_failures,
    consecutive_failures, created_at, updated_at, last_triggered_at, last_success_at,
    last_failure_at, metadata,
});

const KEY: &[&str] = &["subscription_id"];

/// With `Lock`, the row is held against a delivery's bookkeeping until the transaction ends.
pub fn get(
    tx: &Tx,
    id: &str,
    lock: Option<Lock>,
) -> impl Future<Output = Result<Option<Subscription>>> + use<> {
    let sql =
        Subscription::select("WHERE subscription_id = ?1") + lock.map_or("", |it| tx.locking(it));
    let found = tx.query(&sql, params![id]);
    async { Ok(found.await?.pop()) }
}

/// As [`Subscription::select`], with what no delivery needs left empty, since it can be large.
fn select_lean(rest: &str) -> String {
    let columns = Subscription::columns_with("metadata", "CAST(NULL AS TEXT)");
    format!("SELECT {columns} FROM subscriptions {rest}")
}

/// The owners' active subscriptions, for matching events. They must not be written back.
pub fn active_of<'a>(tx: &Tx, owners: impl IntoIterator<Item = &'a str>) -> Rows<Subscription> {
    let sql = select_lean("WHERE tenant_id = ?1 AND status = 'ACTIVE'");
    tx.query_each(&sql, owners.into_iter().map(|id| [id.to_value()]))
}

/// As [`active_of`], for every owner, where they set thresholds of their own.
pub fn active_with_thresholds(tx: &Tx) -> Rows<Subscription> {
    tx.query(&select_lean("WHERE status = 'ACTIVE' AND thresholds IS NOT NULL"), &[])
}

pub fn undisabled_of(tx: &Tx, owner: &str, limit: usize) -> Rows<Subscription> {
    let rest = "WHERE tenant_id = ?1 AND status <> 'DISABLED' ORDER BY subscription_id LIMIT ?2";
    tx.query(&(Subscription::select(rest) + tx.locking(Lock::Wait)), params![owner, limit as i64])
}

/// The thresholds and the bytes of metadata of each of the owner's other subscriptions.
pub fn others_like(tx: &Tx, subscription: &Subscription) -> Rows<(Option<Thresholds>, i64)> {
    let sql =
        "SELECT thresholds, CAST(coalesce(octet_length(metadata), 0) AS BIGINT) FROM subscriptions
               WHERE tenant_id = ?1 AND subscription_id <> ?2";
    tx.query(sql, params![subscription.tenant_id, subscription.subscription_id])
}

pub fn insert(tx: &Tx, subscription: &Subscription) -> Result<()> {
    tx.insert_many(std::slice::from_ref(subscription))?;
    raise_version(tx, &subscription.tenant_id)
}

pub fn update(tx: &Tx, subscription: &Subscription) -> Result<()> {
    tx.replace(KEY, std::slice::from_ref(subscription))?;
    raise_version(tx, &subscription.tenant_id)
}

/// Writes only what deliveries change, so an edit that came between survives.
pub fn update_health(tx: &Tx, subscription: &Subscription) -> Result<()> {
    let health =
        ["consecutive_failures", "last_triggered_at", "last_success_at", "last_failure_at"];
    tx.update_many(KEY, &health, std::slice::from_ref(subscription))
}

/// Its deliveries stay until their retention ends, and are never sent.
pub fn delete(tx: &Tx, subscription: &Subscription) -> Result<()> {
    tx.delete_many(KEY, std::slice::from_ref(subscription))?;
    raise_version(tx, &subscription.tenant_id)
}

fn raise_version(tx: &Tx, owner: &TenantId) -> Result<()> {
    match *owner == TenantId::SYSTEM {
        true => system::raise_version(tx),
        false => tenants::raise_version(tx, owner),
    }
}

fn filtered(filter: &WebhookFilter) -> List<Subscription> {
    let mut list = List::new();
    list.filter_if("tenant_id = ?", filter.tenant_id.as_ref())
        .filter_if("status = ?", filter.status)
        .filter_if("event_types LIKE ?", filter.event_type.map(|it| format!("%\"{it}\"%")))
        .search(&[Text("subscription_id"), Text("url")], filter.search.as_ref());
    list
}

pub async fn list(
    tx: &Tx,
    filter: &WebhookFilter,
    permitted: &ScopeFilter,
    sort: &Sort<WebhookSort>,
    page: &PageRequest,
) -> Result<Page<Subscription>> {
    let first = match sort.sort_by.unwrap_or(WebhookSort::ConsecutiveFailures) {
        WebhookSort::ConsecutiveFailures => SortKey::of::<i64>("consecutive_failures"),
        column => SortKey::of::<str>(column.as_str()),
    };
    let mut list = filtered(filter);
    list.within("scope_filter", permitted);
    list.page(tx, [first, SortKey::of::<str>("subscription_id")], sort.direction(), page).await
}

pub async fn matching(
    tx: &Tx,
    filter: &WebhookFilter,
    ids: Option<&[Term]>,
) -> Result<Matches<Subscription>> {
    filtered(filter).named("subscription_id", ids).matches(tx, "tenant_id, subscription_id").await
}
