//! Requests that change nothing.

use cyclesd_ledger::Reservation;
use cyclesd_protocol::{
    ApiError, Balance, BalanceQuery, ErrorCode, Level, NamedPage, PageQuery, ReservationDetail,
    ReservationQuery, ReservationStatus, SubjectQuery,
};
use cyclesd_store::{budgets, reservations};
use uuid::Uuid;

use super::reservation_id;
use crate::auth::{AdminOrKey, KeyHolder, may};
use crate::http::{Answer, Call, Id, Json, Query};

pub(super) async fn find(call: &Call, id: Uuid) -> Result<Reservation, ApiError> {
    let found = call.app.store.read(move |tx| reservations::by_ids(&tx, [&id]));
    found.await?.pop().ok_or_else(Reservation::not_found)
}

pub(super) async fn get(
    caller: AdminOrKey<may::ListReservations>,
    Id(id): Id,
) -> Answer<ReservationDetail> {
    let reservation = find(&caller, reservation_id(&id)).await?;
    caller.require_access(&reservation.tenant_id, &reservation.scope_path)?;
    if reservation.status == ReservationStatus::Expired {
        return Err(reservation.expired().into());
    }
    Ok(Json(reservation.into()))
}

/// A key reads its own tenant, and the admin the one that it names.
fn tenant_to_read(call: &Call, subject: &SubjectQuery) -> Result<String, ApiError> {
    match (call.key(), &subject.tenant) {
        (Some(key), Some(named)) => key.require_tenant(named).map(|()| named.to_string()),
        (Some(key), None) => Ok(key.tenant_id.to_string()),
        (None, Some(named)) => Ok(named.to_string()),
        (None, None) => Err(ApiError::new(
            ErrorCode::InvalidRequest,
            "tenant query parameter is required when using admin key authentication",
        )),
    }
}

pub(super) async fn list(
    caller: AdminOrKey<may::ListReservations>,
    Query(subject): Query<SubjectQuery>,
    Query(query): Query<ReservationQuery>,
    Query(page): Query<PageQuery>,
) -> Answer<NamedPage<ReservationDetail>> {
    query.check_windows()?;
    let tenant_id = tenant_to_read(&caller, &subject)?;
    let permitted = caller.scope_filter();
    let read = caller.app.store.read(move |tx| async move {
        let filters = [&permitted, &subject.scope_filter()];
        let page = reservations::list(&tx, &tenant_id, &query, filters, &page.into()).await?;
        Ok(page.map(|mut reservation| {
            reservation.metadata.take_if(|_| !query.includes("metadata"));
            reservation.committed_metadata.take_if(|_| !query.includes("committed_metadata"));
            reservation.into()
        }))
    });
    Ok(Json(read.await?.named("reservations")))
}

pub(super) async fn balances(
    holder: KeyHolder<may::ReadBalances>,
    Query(subject): Query<SubjectQuery>,
    _: Query<BalanceQuery>,
    Query(page): Query<PageQuery>,
) -> Answer<NamedPage<Balance>> {
    let asked = subject.scope_filter();
    if subject.tenant.is_none() && asked.0.is_empty() {
        return Err(ApiError::invalid("query", Level::AT_LEAST_ONE).into());
    }
    let tenant_id = tenant_to_read(&holder, &subject)?;
    let key = holder.key.clone();
    let read = holder.app.store.read(move |tx| async move {
        budgets::balances(&tx, &tenant_id, [&key.scope_filter, &asked], &page.into()).await
    });
    Ok(Json(read.await?.map(|budget| budget.balance()).named("balances")))
}
