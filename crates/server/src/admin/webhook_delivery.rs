//! A subscription's deliveries: their history, a test of the receiver, and replays.

use std::time::{Duration, Instant};

use axum::http::StatusCode;
use cyclesd_engine::Request;
use cyclesd_engine::events::{new_id, wants};
use cyclesd_ledger::{AuditNote, Occurrence};
use cyclesd_protocol::admin::{
    AdminPageQuery, DeliveryFilter, Event, EventFilter, EventSort, EventType, ReplayRequest,
    ReplayResponse, Sort, Subscription, TenantId, WebhookStatus, WebhookTestResponse,
};
use cyclesd_protocol::{
    ApiError, DeliveryList, ErrorCode, Int, PageRequest, Timestamp, check_window,
};
use cyclesd_store::events::{self, Selection};
use cyclesd_store::{Result, Tx, deliveries, system, tenants};
use serde_json::json;

use super::subscriptions::{audited_owner, find, note, visible};
use crate::auth::{Admin, SignedIn};
use crate::http::{Answer, Body, Failure, Id, Json, Query};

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

/// Sends one event that is not stored, and does not count towards the subscription's health.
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
        event_id: event.event_id,
    };
    let note =
        note(&caller.caller(), "test", &subscription).with(json!({"success": response.success}));
    Ok(Json(
        caller
            .app
            .audited(caller.caller(), &subscription.tenant_id, |_| async { Ok((response, note)) })
            .await?,
    ))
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
        locked.require_open()?;
        let subscription = find(&locked.tx, &id, None).await?;
        let wanted = selected.iter().filter(|_| subscription.status == WebhookStatus::Active);
        let events_queued = wanted.inspect(|event| locked.deliver(&subscription, event)).count();
        let response = ReplayResponse { replay_id: new_id("replay"), events_queued };
        let note = AuditNote::new("replayEvents", audited_owner(&subscription), "webhook", id)
            .with(json!(response));
        Ok((response, note.answered(202)))
    });
    Ok((StatusCode::ACCEPTED, Json(write.await?)))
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
