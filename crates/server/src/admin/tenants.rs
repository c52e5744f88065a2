use std::time::Duration;

use axum::http::StatusCode;
use cyclesd_engine::Locked;
use cyclesd_ledger::Admin::UpdateTenant;
use cyclesd_ledger::{Amendment, AuditNote, BulkKind, Occurrence, amend_tenant, no_tenant};
use cyclesd_protocol::admin::{
    AdminPageQuery, BulkResponse, Edit, EventType, Sort, Tenant, TenantBulkAction,
    TenantBulkRequest, TenantCreateRequest, TenantFilter, TenantId, TenantSort, TenantStatus,
    TenantUpdateRequest,
};
use cyclesd_protocol::{ApiError, ErrorCode, Shaped, TenantList};
use cyclesd_store::{Lock, Result, Tx, tenants};
use serde_json::json;

use super::commands::{self, Replied};
use crate::auth::Admin;
use crate::http::{Answer, Body, Call, Failure, Id, Json, Query};

/// How long a close waits for what the tenant owns to end. The rest goes on in the background.
const CLOSING_PATIENCE: Duration = Duration::from_secs(3);

/// Creating a tenant again under the same name is a retry.
pub(crate) async fn create(
    admin: Admin,
    Body(request): Body<TenantCreateRequest>,
) -> Result<(StatusCode, Json<Tenant>), Failure> {
    let id = request.tenant_id.clone();
    let write = admin.app.audited(admin.caller(), &id, |locked| async move {
        let tenant = Tenant::new(request, locked.now);
        tenant.check_holds()?;
        let id = &tenant.tenant_id;
        let note =
            AuditNote::new("createTenant", id, "tenant", id).with(json!({"name": tenant.name}));
        if tenants::insert(&locked.tx, &tenant).await? {
            let data = json!({"tenant_id": id, "new_status": tenant.status, "changed_fields": []});
            locked.emit(id, Occurrence::new(EventType::TenantCreated, data));
            return Ok(((StatusCode::CREATED, Json(tenant)), note.answered(201)));
        }
        let existing = find(&locked.tx, id).await?;
        if existing.name != tenant.name {
            let message = format!("Tenant {id} already exists, under another name");
            return Err(ApiError::new(ErrorCode::DuplicateResource, message).into());
        }
        Ok(((StatusCode::OK, Json(existing)), note))
    });
    Ok(write.await?)
}

pub(super) async fn get(admin: Admin, Id(id): Id) -> Answer<Tenant> {
    Ok(Json(admin.app.store.read(move |tx| async move { find(&tx, &id).await }).await?))
}

pub(super) async fn list(
    admin: Admin,
    Query(filter): Query<TenantFilter>,
    Query(sort): Query<Sort<TenantSort>>,
    Query(page): Query<AdminPageQuery>,
) -> Answer<TenantList> {
    admin
        .list(move |tx| async move { tenants::list(&tx, &filter, &sort, &page.into()).await })
        .await
}

pub(super) async fn update(
    admin: Admin,
    Id(id): Id,
    Body(edit): Body<Edit<TenantUpdateRequest>>,
) -> Answer<Replied<Tenant>> {
    let closes = edit.set.status == Some(TenantStatus::Closed);
    let command = UpdateTenant(edit, admin.ids.request_id().into());
    let answer = commands::answer(&admin, &id, command).await?;
    if closes {
        await_closures(&admin, |tenant_id| tenant_id == &*id).await;
    }
    Ok(answer)
}

pub(super) async fn bulk(
    admin: Admin,
    Body(request): Body<TenantBulkRequest>,
) -> Answer<Shaped<BulkResponse>> {
    let kind = BulkKind {
        operation: "bulkActionTenants",
        resource_type: "tenant",
        action: request.action.as_str(),
        key: &request.idempotency_key,
        expected_count: request.expected_count,
        named: request.ids.as_ref().map(|it| it.len()),
    };
    let bulk = commands::bulk(&admin, &TenantId::SYSTEM, kind, &request);
    let status = match request.action {
        TenantBulkAction::Suspend => TenantStatus::Suspended,
        TenantBulkAction::Reactivate => TenantStatus::Active,
        TenantBulkAction::Close => TenantStatus::Closed,
    };
    let write = admin.app.audited_bulk(admin.caller(), bulk, move |locked, mut bulk| async move {
        let ids = request.ids.as_deref().map(|it| &**it);
        let matches = tenants::matching(&locked.tx, &request.filter, ids).await?;
        for Tenant { tenant_id, .. } in bulk.gate(matches)? {
            let outcome = set_status(&locked, &tenant_id, status, &bulk.correlation_id).await?;
            bulk.record(tenant_id, outcome);
        }
        Ok(bulk)
    });
    let body = write.await?;
    if status == TenantStatus::Closed {
        await_closures(&admin, |_| true).await;
    }
    Ok(Json(body.into()))
}

/// The inner result is the row's outcome.
async fn set_status(
    locked: &Locked,
    tenant_id: &TenantId,
    status: TenantStatus,
    correlation_id: &str,
) -> Result<Result<bool, ApiError>> {
    let lock = tenants::lock(&locked.tx, [&**tenant_id], Lock::Wait);
    let (mut tenant, _) = (find(&locked.tx, tenant_id).await?, lock.await?);
    let request = TenantUpdateRequest { status: Some(status), ..TenantUpdateRequest::default() };
    let request_id = &locked.caller.origin().request_id.unwrap_or_default();
    let amended =
        amend_tenant(&mut tenant, request.into(), request_id, Some(correlation_id), locked.now);
    let Ok(Some(Amendment { occurrences, closure })) = amended else {
        return Ok(amended.map(|_| false));
    };
    tenants::update(&locked.tx, &tenant)?;
    occurrences.into_iter().for_each(|it| locked.emit(tenant_id, it));
    closure.map(|it| locked.wind_up(tenant_id, it)).transpose()?;
    Ok(Ok(true))
}

/// The close is durable and binding already, so a slice that fails is left to the background too.
async fn await_closures(call: &Call, wanted: impl Fn(&str) -> bool) {
    let finish = call.app.writer.finish_chores(|tenant_id, _| wanted(tenant_id));
    let _ = tokio::time::timeout(CLOSING_PATIENCE, finish).await;
}

async fn find(tx: &Tx, id: &str) -> Result<Tenant> {
    Ok(tenants::get(tx, id).await?.ok_or_else(|| no_tenant(id))?)
}
