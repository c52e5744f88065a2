use cyclesd_protocol::admin::{
    DenialQuery, Event, EventCategory, EventFilter, EventSort, EventType, Sort,
};
use cyclesd_protocol::{Page, PageRequest, ScopeFilter, SortDirection, Timestamp};

use crate::list::Searched::{Encoded, Id, Text};
use crate::list::{List, SortKey};
use crate::record::{Record, record};
use crate::tx::Arm;
use crate::{Result, Rows, ToValue, Tx};

record!(Event in "events" {
    event_id, event_type, category, timestamp, tenant_id, scope, actor, source, data,
    correlation_id, request_id, trace_id, trace_flags, trigger,
});

const BY_TIME: [SortKey; 2] = [SortKey::of::<i64>("timestamp"), SortKey::of::<str>("event_id")];

pub fn insert(tx: &Tx, events: &[Event]) -> Result<()> {
    tx.insert_many(events)
}

pub fn by_ids<'a>(tx: &Tx, ids: impl IntoIterator<Item = &'a str>) -> Rows<Event> {
    tx.query_each(&Event::select("WHERE event_id = ?1"), ids.into_iter().map(|id| [id.to_value()]))
}

/// What a reader may see, or asks for, beyond a filter.
#[derive(Default)]
pub struct Selection<'a> {
    pub types: Option<Vec<EventType>>,
    /// A tenant's key sees only the tenants' categories, within its own scopes.
    pub key_scopes: Option<&'a ScopeFilter>,
}

pub async fn list(
    tx: &Tx,
    filter: &EventFilter,
    selection: &Selection<'_>,
    sort: &Sort<EventSort>,
    page: &PageRequest,
) -> Result<Page<Event>> {
    let mut list = List::new();
    // These ids find a handful of rows, so no other index is worth using beside them.
    let pinpointed = filter.trace_id.is_some() || filter.request_id.is_some();
    list.filter_if(
        if pinpointed { "tenant_id || '' = ?" } else { "tenant_id = ?" },
        filter.tenant_id.as_ref(),
    )
    .filter_if(
        if pinpointed { "event_type || '' = ?" } else { "event_type = ?" },
        filter.event_type,
    )
    .filter_if("category = ?", filter.category)
    .filter_if("correlation_id = ?", filter.correlation_id.as_ref())
    .filter_if("trace_id = ?", filter.trace_id.as_ref().map(|id| &id.0))
    .filter_if("request_id = ?", filter.request_id.as_ref())
    .filter_if("timestamp >= ?", filter.from)
    .filter_if("timestamp <= ?", filter.to)
    .scope_prefix(filter.scope.as_deref())
    .search(
        &[Text("correlation_id"), Text("scope"), Encoded("scope"), Id("trace_id")],
        filter.search.as_ref(),
    );
    if let Some(types) = &selection.types {
        list.among("event_type || '' IN", types);
    }
    if let Some(scopes) = selection.key_scopes {
        list.among("category IN", &EventCategory::FOR_TENANTS).within("scope", scopes);
    }
    let first = match sort.sort_by.unwrap_or(EventSort::Timestamp) {
        EventSort::Timestamp => None,
        EventSort::Scope => Some(SortKey::of::<str>("coalesce(scope, '')")),
        column => Some(SortKey::of::<str>(column.as_str())),
    };
    list.page(tx, first.into_iter().chain(BY_TIME), sort.direction(), page).await
}

/// Newest first. Ids are ordered by time.
pub async fn latest_denials(
    tx: &Tx,
    query: &DenialQuery,
    permitted: &ScopeFilter,
    page: &PageRequest,
) -> Result<Page<Event>> {
    let mut list = List::new();
    list.filter("event_type = ?", EventType::ReservationDenied)
        .filter("timestamp >= ?", query.from)
        .filter_if("tenant_id = ?", query.tenant_id.as_ref())
        .within("scope", permitted);
    let data = if matches!(tx.arm, Arm::Sqlite(_)) { "data" } else { "CAST(data AS JSON)" };
    let cause = ["scope", "unit", "reason_code"].map(|name| format!("{data} ->> '{name}'"));
    let list = list.last_of_each("event_id", &format!("tenant_id, scope, {}", cause.join(", ")));
    list.page(tx, BY_TIME, SortDirection::Descending, page).await
}

/// How many events there are since then of each type, in the order of [`EventType::ALL`].
pub fn counts_by_type(tx: &Tx, since: &Timestamp, tenant_id: Option<&str>) -> Rows<i64> {
    // Without a tenant, one index has all that is read.
    let owned = if tenant_id.is_some() { "tenant_id = ?3" } else { "CAST(?3 AS TEXT) IS NULL" };
    let sql = format!(
        "SELECT count(*) FROM events WHERE event_type = ?1 AND timestamp >= ?2 AND {owned}"
    );
    let of_type = |it: &'static EventType| [it.to_value(), since.to_value(), tenant_id.to_value()];
    tx.query_each(&sql, EventType::ALL.iter().map(of_type))
}
