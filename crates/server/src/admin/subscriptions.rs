//! Webhook subscriptions. The admin's routes and the tenants' share these handlers.

use axum::http::StatusCode;
use cyclesd_engine::webhooks::lifecycle;
use cyclesd_engine::{Caller, Locked, random_secret};
use cyclesd_ledger::{AuditNote, BulkKind, no_tenant};
use cyclesd_protocol::admin::{
    ADMIN_SENTINEL, ActorType, AdminPageQuery, BulkResponse, Edit, EventType, OwnerQuery, Sort,
    Subscription, TenantId, WebhookBulkAction, WebhookBulkRequest, WebhookCreateResponse,
    WebhookFilter, WebhookRequest, WebhookSort, WebhookStatus,
};
use cyclesd_protocol::{ApiError, ErrorCode, Shaped, Timestamp, WebhookList};
use cyclesd_store::{Lock, Result, Tx, subscriptions, tenants};
use serde_json::json;

use super::subscription_edit::{Admitted, blank, confinement, require_room};
use super::{WebhookReader, commands};
use crate::auth::{Admin, SignedIn};
use crate::http::{Answer, Body, Call, Failure, Id, Json, Query};
use crate::ownership::tenant_to_read;

pub(super) async fn create<C: SignedIn>(
    caller: C,
    Query(query): Query<OwnerQuery>,
    Body(mut request): Body<WebhookRequest>,
) -> Result<(StatusCode, Json<WebhookCreateResponse>), Failure> {
    let owner = owner_of_new(&caller, query)?;
    request.check_for_creation()?;
    let signing_secret = match request.signing_secret.as_deref() {
        None | Some("") => format!("whsec_{}", random_secret()),
        Some(own) => own.into(),
    };
    request.signing_secret = signing_secret.parse().ok();
    let (edit, tenant_id) = (Admitted::new(&caller, request.into()).await?, owner.clone());
    let write = caller.app.audited(caller.caller(), &owner, |locked| async move {
        locked.require_open()?;
        let mut subscription = blank(tenant_id, locked.now);
        edit.apply(&mut subscription)?;
        require_room(&locked.tx, &subscription).await?;
        subscriptions::insert(&locked.tx, &subscription)?;
        let created =
            lifecycle(EventType::WebhookCreated, &subscription, json!({"changed_fields": []}));
        locked.emit(
            &subscription.tenant_id,
            created.correlated(format!("webhook_create:{}", subscription.subscription_id)),
        );
        let note = note(&locked.caller, "create", &subscription).answered(201);
        Ok((subscription, note))
    });
    Ok((
        StatusCode::CREATED,
        Json(WebhookCreateResponse { subscription: write.await?, signing_secret }),
    ))
}

/// Refuses what `create` would refuse for its content, and stores nothing. The owner need not exist.
pub(super) async fn check(
    admin: Admin,
    Query(query): Query<OwnerQuery>,
    Body(request): Body<WebhookRequest>,
) -> Result<StatusCode, Failure> {
    let mut subscription = blank(owner_of_new(&admin, query)?, Timestamp(0));
    request.check_for_creation()?;
    Admitted::new(&admin, request.into()).await?.apply(&mut subscription)?;
    Ok(StatusCode::NO_CONTENT)
}

fn owner_of_new(call: &Call, query: OwnerQuery) -> Result<TenantId, ApiError> {
    match (call.key(), query.tenant_id) {
        (Some(key), _) => Ok(key.tenant_id.clone()),
        (None, Some(named)) => TenantId::of_owner(&named).map_err(|_| no_tenant(&named)),
        (None, None) => Ok(TenantId::SYSTEM),
    }
}

pub(super) async fn get<C: SignedIn>(caller: C, Id(id): Id) -> Answer<Subscription> {
    Ok(Json(visible(&caller, &id).await?))
}

pub(super) async fn list(
    admin: Admin,
    Query(filter): Query<WebhookFilter>,
    Query(sort): Query<Sort<WebhookSort>>,
    Query(page): Query<AdminPageQuery>,
) -> Answer<WebhookList> {
    list_for(&admin, filter, sort, page).await
}

pub(super) async fn list_of_tenant(
    caller: WebhookReader,
    Query(owner): Query<OwnerQuery>,
    Query(filter): Query<WebhookFilter>,
    Query(page): Query<AdminPageQuery>,
) -> Answer<WebhookList> {
    let tenant_id =
        tenant_to_read(&caller, owner.tenant.as_deref())?.parse().expect("it was a term or an id");
    list_for(&caller, WebhookFilter { tenant_id: Some(tenant_id), ..filter }, Sort::default(), page)
        .await
}

async fn list_for(
    call: &Call,
    filter: WebhookFilter,
    sort: Sort<WebhookSort>,
    page: AdminPageQuery,
) -> Answer<WebhookList> {
    let permitted = call.scope_filter();
    call.list(move |tx| async move {
        subscriptions::list(&tx, &filter, &permitted, &sort, &page.into()).await
    })
    .await
}

pub(super) async fn update<C: SignedIn>(
    caller: C,
    Id(id): Id,
    Body(edit): Body<Edit<WebhookRequest>>,
) -> Answer<Subscription> {
    let owner = visible(&caller, &id).await?.tenant_id;
    let edit = Admitted::new(&caller, edit).await?;
    let correlation_id = format!("webhook_update:{id}:{}", caller.ids.request_id());
    let write = caller.app.audited(caller.caller(), &owner, |locked| async move {
        locked.require_open()?;
        let mut subscription = find(&locked.tx, &id, Some(Lock::Wait)).await?;
        let before = subscription.status;
        let changed = edit.apply(&mut subscription)?;
        if changed.contains(&"thresholds") || changed.contains(&"metadata") {
            require_room(&locked.tx, &subscription).await?;
        }
        save(&locked, &mut subscription, before, &changed, &correlation_id)?;
        let note = note(&locked.caller, "update", &subscription);
        let note = note.with(json!({"changed_fields": changed, "new_status": subscription.status}));
        Ok((subscription, note))
    });
    Ok(Json(write.await?))
}

pub(super) async fn delete<C: SignedIn>(caller: C, Id(id): Id) -> Result<StatusCode, Failure> {
    let owner = visible(&caller, &id).await?.tenant_id;
    let write = caller.app.audited(caller.caller(), &owner, |locked| async move {
        locked.require_open()?;
        let subscription = find(&locked.tx, &id, Some(Lock::Wait)).await?;
        remove(&locked, &subscription, &format!("webhook_delete:{id}"))?;
        Ok((StatusCode::NO_CONTENT, note(&locked.caller, "delete", &subscription).answered(204)))
    });
    Ok(write.await?)
}

pub(super) async fn bulk(
    admin: Admin,
    Body(request): Body<WebhookBulkRequest>,
) -> Answer<Shaped<BulkResponse>> {
    let WebhookBulkRequest { filter, ids, action, expected_count, idempotency_key: key } =
        request.clone();
    let kind = BulkKind {
        operation: "bulkActionWebhooks",
        resource_type: "webhook",
        action: action.as_str(),
        key: &key,
        expected_count,
        named: ids.as_ref().map(|it| it.len()),
    };
    let bulk = commands::bulk(&admin, &TenantId::SYSTEM, kind, &request);
    let write = admin.app.audited_bulk(admin.caller(), bulk, move |locked, mut bulk| async move {
        let matches = subscriptions::matching(&locked.tx, &filter, ids.as_deref().map(|it| &**it));
        for Subscription { subscription_id: id, tenant_id, .. } in bulk.gate(matches.await?)? {
            let owner = tenants::lock(&locked.tx, [&*tenant_id], Lock::Wait);
            let found = subscriptions::get(&locked.tx, &id, Some(Lock::Wait)).await?;
            let open = owner.await?.iter().try_for_each(|tenant| tenant.require_open());
            let outcome = match found.filter(|_| open.is_ok()) {
                None => open.map(|()| false),
                Some(subscription) => act(&locked, subscription, action, &bulk.correlation_id)?,
            };
            bulk.record(id, outcome);
        }
        Ok(bulk)
    });
    Ok(Json(write.await?.into()))
}

/// The inner result is the row's outcome.
fn act(
    locked: &Locked,
    mut subscription: Subscription,
    action: WebhookBulkAction,
    correlation_id: &str,
) -> Result<Result<bool, ApiError>> {
    let before = subscription.status;
    subscription.status = match (action, before) {
        (WebhookBulkAction::Delete, _) => {
            return remove(locked, &subscription, correlation_id).map(|()| Ok(true));
        }
        (WebhookBulkAction::Pause, WebhookStatus::Active) => WebhookStatus::Paused,
        (WebhookBulkAction::Resume, WebhookStatus::Paused) => WebhookStatus::Active,
        (WebhookBulkAction::Resume, WebhookStatus::Disabled) => {
            return Ok(Err(ApiError::invalid(
                "status",
                "a disabled subscription is enabled only by its own PATCH",
            )));
        }
        _ => return Ok(Ok(false)),
    };
    save(locked, &mut subscription, before, &[], correlation_id).map(|()| Ok(true))
}

fn save(
    locked: &Locked,
    subscription: &mut Subscription,
    before: WebhookStatus,
    changed: &[&str],
    correlation_id: &str,
) -> Result<()> {
    subscription.updated_at = locked.now;
    subscriptions::update(&locked.tx, subscription)?;
    let event_type = match subscription.status {
        same if same == before && changed.is_empty() => return Ok(()),
        same if same == before => EventType::WebhookUpdated,
        WebhookStatus::Active => EventType::WebhookResumed,
        _ => EventType::WebhookPaused,
    };
    let occurrence = lifecycle(
        event_type,
        subscription,
        json!({"previous_status": before, "changed_fields": changed}),
    );
    locked.emit(&subscription.tenant_id, occurrence.correlated(correlation_id));
    Ok(())
}

fn remove(locked: &Locked, subscription: &Subscription, correlation_id: &str) -> Result<()> {
    let data = json!({"previous_status": subscription.status, "changed_fields": []});
    locked.emit(
        &subscription.tenant_id,
        lifecycle(EventType::WebhookDeleted, subscription, data).correlated(correlation_id),
    );
    subscriptions::delete(&locked.tx, subscription)
}

fn not_found(id: &str) -> ApiError {
    ApiError::new(ErrorCode::WebhookNotFound, format!("Webhook subscription not found: {id}"))
}

pub(super) async fn find(tx: &Tx, id: &str, lock: Option<Lock>) -> Result<Subscription> {
    Ok(subscriptions::get(tx, id, lock).await?.ok_or_else(|| not_found(id))?)
}

/// What a key may not see does not exist for it.
pub(super) async fn visible(call: &Call, id: &str) -> Result<Subscription, ApiError> {
    let wanted = id.to_owned();
    let found =
        call.app.store.read(move |tx| async move { find(&tx, &wanted, None).await }).await?;
    call.require_access(&found.tenant_id, &confinement(&found)).map_err(|_| not_found(id))?;
    Ok(found)
}

/// The URL stays out of the audit log, since many receivers put a token in it.
pub(super) fn note(caller: &Caller, verb: &str, subscription: &Subscription) -> AuditNote {
    let noun = if caller.origin().actor.r#type == ActorType::Admin {
        "WebhookSubscription"
    } else {
        "TenantWebhook"
    };
    let note = AuditNote::new(
        &[verb, noun].concat(),
        audited_owner(subscription),
        "webhook",
        &subscription.subscription_id,
    );
    note.with(json!({"name": subscription.name}))
}

pub(super) fn audited_owner(subscription: &Subscription) -> &str {
    if subscription.tenant_id == TenantId::SYSTEM {
        ADMIN_SENTINEL
    } else {
        &subscription.tenant_id
    }
}
