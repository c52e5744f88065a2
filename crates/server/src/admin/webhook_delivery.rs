//! A subscription's deliveries: their history, a test of the receiver, and replays.

use std::time::{Duration, Instant};

use axum::http::StatusCode;
use cyclesd_engine::events::{delivery, new_id, wants};
use cyclesd_engine::{Locked, Request};
use cyclesd_ledger::{AuditNote, Occurrence};
use cyclesd_protocol::admin::{
    AdminPageQuery, Delivery, DeliveryFilter, DeliveryStatus, Event, EventFilter, EventSort,
    EventType, ReplayRequest, ReplayResponse, Sort, Subscription, TenantId, WebhookStatus,
    WebhookTestResponse,
};
use cyclesd_protocol::{
    ApiError, DeliveryList, ErrorCode, Int, PageRequest, Timestamp, check_window,
};
use cyclesd_store::events::{self, Selection};
use cyclesd_store::{Result, Tx, deliveries, system, tenants};
use serde_json::json;

use super::WebhookWriter;
use super::subscriptions::{audited_owner, find, note, visible};
use crate::auth::{Admin, SignedIn};
use crate::http::{Answer, Body, Failure, Id, Ids, Json, Query};

const TEST_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) async fn list<C: SignedIn>(
    caller: C,
    Id(id): Id,
    Query(filter): Query<DeliveryFilter>,
    Query(page): Query<AdminPageQuery>,
) -> Answer<DeliveryList> {
    check_window("", filter.from, filter.to)?;
    visible(&caller, &id).await?;
    caller
        .list(move |tx| async move { deliveries::list(&tx, &id, &filter, &page.into()).await })
        .await
}

/// Sends one event that is not stored. The attempt is listed, and does not count towards the
/// subscription's health.
pub(super) async fn test<C: SignedIn>(caller: C, Id(id): Id) -> Answer<WebhookTestResponse> {
    let (app, subscription) = (&caller.app, visible(&caller, &id).await?);
    let owner = subscription.tenant_id.clone();
    let security = app.store.read(move |tx| async move {
        tenants::rules(&tx, &owner).await?.iter().try_for_each(|tenant| tenant.require_open())?;
        system::webhook_security(&tx).await
    });
    let sender = app.senders.under(security.await?)?;
    let data = json!({
        "component": "webhook_dispatcher", "severity": "info", "message": "A test of this subscription",
        "subscription_id": subscription.subscription_id, "test": true,
    });
    let occurrence = Occurrence::new(EventType::SystemWebhookTest, data);
    let event = caller.origin().event(
        &subscription.tenant_id,
        Timestamp(app.store.clock().now_ms()),
        occurrence,
    );

    let (started, timeout) =
        (Instant::now(), TEST_TIMEOUT.min(app.settings.engine.webhooks.response_timeout));
    let sent = sender.send(&app.vault, &subscription, &event, timeout).await;
    let error_message = match &sent {
        Ok(200..300) => None,
        Ok(status) => Some(format!("HTTP {status}")),
        Err(unsent) => Some(unsent.to_string()),
    };
    let response = WebhookTestResponse {
        success: error_message.is_none(),
        response_status: sent.ok().map(i64::from),
        response_time_ms: started.elapsed().as_millis() as i64,
        error_message,
        event_id: event.event_id.clone(),
    };
    let note =
        note(&caller.caller(), "test", &subscription).with(json!({"success": response.success}));
    let owner = subscription.tenant_id.clone();
    let write = app.audited(caller.caller(), &owner, move |locked| async move {
        let attempt = Delivery {
            status: if response.success { DeliveryStatus::Success } else { DeliveryStatus::Failed },
            due_at: None,
            completed_at: Some(locked.now),
            attempts: 1,
            response_status: response.response_status,
            response_time_ms: Some(response.response_time_ms),
            error_message: response.error_message.clone(),
            ..delivery(&subscription, &event, event.timestamp)
        };
        deliveries::insert(&locked.tx, &[attempt]).map(|()| (response, note))
    });
    Ok(Json(write.await?))
}

/// Queues every event of the window that the subscription selects, or none.
pub(super) async fn replay(
    admin: Admin,
    Id(id): Id,
    Body(request): Body<ReplayRequest>,
) -> Result<(StatusCode, Json<ReplayResponse>), Failure> {
    check_window("", request.from, request.to)?;
    let subscription = visible(&admin, &id).await?;
    let owner = subscription.tenant_id.clone();
    let selected =
        admin.app.store.scan(admin.party(), |tx| select(tx, subscription, request)).await?;
    let write = admin.app.audited(admin.caller(), &owner, |locked| async move {
        queue(&locked, "replayEvents", &id, &selected).await
    });
    Ok((StatusCode::ACCEPTED, Json(write.await?)))
}

/// Queues the event of one failed delivery again.
pub(super) async fn redeliver(
    caller: WebhookWriter,
    Ids(id, delivery_id): Ids,
) -> Result<(StatusCode, Json<ReplayResponse>), Failure> {
    let owner = visible(&caller, &id).await?.tenant_id;
    let write = caller.app.audited(caller.caller(), &owner, |locked| async move {
        let unknown =
            || ApiError::new(ErrorCode::NotFound, format!("Delivery not found: {delivery_id}"));
        let failed = deliveries::get(&locked.tx, &id, &delivery_id).await?.ok_or_else(unknown)?;
        if failed.status != DeliveryStatus::Failed {
            let message =
                format!("Only a FAILED delivery is sent again, and this one is {}", failed.status);
            return Err(ApiError::new(ErrorCode::InvalidRequest, message).with_status(409).into());
        }
        let event = events::by_ids(&locked.tx, [&*failed.event_id]).await?;
        if event.is_empty() {
            let message = "Its event is not stored: it was a test, or its retention has ended";
            return Err(ApiError::new(ErrorCode::EventNotFound, message).into());
        }
        let subscription = find(&locked.tx, &id, None).await?;
        if !event.iter().all(|it| wants(&subscription, it)) {
            let message = "The subscription no longer selects this event";
            return Err(ApiError::new(ErrorCode::InvalidRequest, message).with_status(409).into());
        }
        queue(&locked, "replayDelivery", &id, &event).await
    });
    Ok((StatusCode::ACCEPTED, Json(write.await?)))
}

async fn queue(
    locked: &Locked,
    operation: &str,
    id: &str,
    events: &[Event],
) -> Result<(ReplayResponse, AuditNote)> {
    locked.require_open()?;
    let subscription = find(&locked.tx, id, None).await?;
    if subscription.status != WebhookStatus::Active {
        let message = format!(
            "The subscription is {}, and gets nothing. Resume it first",
            subscription.status
        );
        return Err(ApiError::new(ErrorCode::InvalidRequest, message).with_status(409).into());
    }
    events.iter().for_each(|event| locked.deliver(&subscription, event));
    let response = ReplayResponse { replay_id: new_id("replay"), events_queued: events.len() };
    let note = AuditNote::new(operation, audited_owner(&subscription), "webhook", id);
    let note = note.with(json!(response)).answered(202);
    Ok((response, note))
}

async fn select(tx: Tx, subscription: Subscription, request: ReplayRequest) -> Result<Vec<Event>> {
    let most = request.max_events.map_or(100, Int::get) as usize;
    let asked = request.event_types.filter(|types| !types.is_empty());
    let types = EventType::ALL.iter().copied().filter(|it| subscription.selects(*it));
    let types: Vec<_> =
        types.filter(|it| asked.as_ref().is_none_or(|asked| asked.contains(it))).collect();
    if types.is_empty() {
        return Ok(Vec::new());
    }
    let filter = EventFilter {
        tenant_id: subscription
            .tenant_id
            .parse()
            .ok()
            .filter(|_| subscription.tenant_id != TenantId::SYSTEM),
        scope: subscription
            .scope_filter
            .as_ref()
            .and_then(|it| it.trim_end_matches('*').parse().ok()),
        from: request.from,
        to: request.to,
        ..EventFilter::default()
    };
    let (selection, oldest_first) =
        (Selection { types: Some(types), key_scopes: None }, Sort::ascending(EventSort::Timestamp));
    let (mut selected, mut cursor) = (Vec::new(), None);
    loop {
        let page = events::list(
            &tx,
            &filter,
            &selection,
            &oldest_first,
            &PageRequest { limit: 1_000, cursor },
        )
        .await?;
        selected.extend(page.items.into_iter().filter(|event| wants(&subscription, event)));
        if selected.len() > most {
            let message = format!(
                "The window holds more than max_events ({most}) events for this subscription; narrow it"
            );
            return Err(ApiError::new(ErrorCode::InvalidRequest, message).into());
        }
        cursor = page.next_cursor;
        if cursor.is_none() {
            return Ok(selected);
        }
    }
}
