use cyclesd_protocol::admin::{AdminPageQuery, DenialQuery, Event, EventFilter, EventSort, Sort};
use cyclesd_protocol::{ApiError, ErrorCode, EventList, check_window};
use cyclesd_store::events::{self, Selection};

use crate::auth::{Admin, AdminOrKey, SignedIn, may};
use crate::http::{Answer, Id, Json, Query};
use crate::ownership::listed_tenant;

pub(super) async fn list<C: SignedIn>(
    caller: C,
    Query(mut filter): Query<EventFilter>,
    Query(sort): Query<Sort<EventSort>>,
    Query(page): Query<AdminPageQuery>,
) -> Answer<EventList> {
    check_window("", filter.from, filter.to)?;
    filter.tenant_id = listed_tenant(&caller, filter.tenant_id);
    let key = caller.key().cloned();
    let list = caller.list(move |tx| async move {
        let selection =
            Selection { types: None, key_scopes: key.as_ref().map(|key| &key.scope_filter) };
        events::list(&tx, &filter, &selection, &sort, &page.into()).await
    });
    list.await
}

/// One caller that retries cannot push the others off this list.
pub(super) async fn denials(
    caller: AdminOrKey<may::ReadEvents>,
    Query(mut query): Query<DenialQuery>,
    Query(page): Query<AdminPageQuery>,
) -> Answer<EventList> {
    query.tenant_id = listed_tenant(&caller, query.tenant_id);
    let permitted = caller.scope_filter();
    let list = caller.list(move |tx| async move {
        events::latest_denials(&tx, &query, &permitted, &page.into()).await
    });
    list.await
}

pub(super) async fn get(admin: Admin, Id(id): Id) -> Answer<Event> {
    let unknown = ApiError::new(ErrorCode::EventNotFound, format!("Event not found: {id}"));
    let found = admin.app.store.read(move |tx| events::by_ids(&tx, [&*id]));
    Ok(Json(found.await?.pop().ok_or(unknown)?))
}
