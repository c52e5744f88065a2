//! Requests that change nothing.

use cyclesd_engine::ledgers::up_to_date;
use cyclesd_ledger::{Attached, Reservation};
use cyclesd_protocol::{
    ApiError, BalanceList, BalanceQuery, Level, PageQuery, PageRequest, ReservationDetail,
    ReservationList, ReservationQuery, ReservationStatus, SubjectQuery,
};
use cyclesd_store::{Result, Tx, attachments, budgets, reservations};
use uuid::Uuid;

use super::reservation_id;
use crate::auth::{AdminOrKey, KeyHolder, may};
use crate::http::{Answer, Id, Json, Query};
use crate::ownership::tenant_to_read;

const SHOWN: [Attached; 2] = [Attached::Metadata, Attached::CommittedMetadata];

/// A page ends early when its metadata would pass this size.
const MOST_ATTACHED_BYTES: i64 = 4 << 20;

pub(super) async fn find(tx: Tx, id: Uuid) -> Result<Reservation> {
    Ok(reservations::by_ids(&tx, [&id]).await?.pop().ok_or_else(Reservation::not_found)?)
}

pub(super) async fn get(
    caller: AdminOrKey<may::ListReservations>,
    Id(id): Id,
) -> Answer<ReservationDetail> {
    let (id, call) = (reservation_id(&id), caller.clone());
    let read = caller.app.store.read(move |tx| async move {
        let attached = attachments::get(&tx, &[id], &SHOWN);
        let reservation = find(tx, id).await?;
        call.require_access(&reservation.tenant_id, &reservation.scope_path)?;
        if reservation.status == ReservationStatus::Expired {
            return Err(reservation.expired().into());
        }
        Ok(reservation.into_detail(&attached.await?, call.app.notary.as_deref()))
    });
    Ok(Json(read.await?))
}

pub(super) async fn list(
    caller: AdminOrKey<may::ListReservations>,
    Query(subject): Query<SubjectQuery>,
    Query(query): Query<ReservationQuery>,
    Query(page): Query<PageQuery>,
) -> Answer<ReservationList> {
    query.check_windows()?;
    let tenant_id = match (query.reservation_id, caller.key(), subject.tenant.as_deref()) {
        (Some(id), None, None) => {
            caller.app.store.read(move |tx| find(tx, id)).await?.tenant_id.to_string()
        }
        (.., named) => tenant_to_read(&caller, named)?,
    };
    let (permitted, asked) = (caller.scope_filter(), subject.scope_filter());
    let notary = caller.app.notary.clone().filter(|_| query.includes("evidence"));
    let fields: Vec<_> = SHOWN.into_iter().filter(|field| query.includes(field.as_str())).collect();
    let list = caller.list(move |tx| async move {
        let mut request = PageRequest::from(page);
        loop {
            let page =
                reservations::list(&tx, &tenant_id, &query, [&permitted, &asked], &request).await?;
            let ids: Vec<_> = page.items.iter().map(|it| it.reservation_id).collect();
            if ids.len() > 1 && attachments::size(&tx, &ids, &fields).await? > MOST_ATTACHED_BYTES {
                request.limit = ids.len() / 2;
                continue;
            }
            let attached = attachments::get(&tx, &ids, &fields).await?;
            return Ok(
                page.map(|reservation| reservation.into_detail(&attached, notary.as_deref()))
            );
        }
    });
    list.await
}

pub(super) async fn balances(
    holder: KeyHolder<may::ReadBalances>,
    Query(subject): Query<SubjectQuery>,
    _: Query<BalanceQuery>,
    Query(page): Query<PageQuery>,
) -> Answer<BalanceList> {
    let asked = subject.scope_filter();
    if subject.tenant.is_none() && asked.0.is_empty() {
        return Err(ApiError::invalid("query", Level::AT_LEAST_ONE).into());
    }
    let tenant_id = tenant_to_read(&holder, subject.tenant.as_deref())?;
    let permitted = holder.scope_filter();
    let read = holder.app.store.scan(holder.party(), |tx| async move {
        let stored = budgets::balances(&tx, &tenant_id, [&permitted, &asked], &page.into()).await?;
        up_to_date(&tx, stored).await
    });
    Ok(Json(read.await?.map(|budget| budget.balance()).into()))
}
