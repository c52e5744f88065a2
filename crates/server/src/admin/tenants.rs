use axum::http::StatusCode;
use cyclesd_ledger::Occurrence;
use cyclesd_protocol::admin::{
    AdminPageQuery, EventType, Sort, Tenant, TenantBulkAction, TenantBulkRequest,
    TenantCreateRequest, TenantFilter, TenantId, TenantSort, TenantStatus, TenantUpdateRequest,
};
use cyclesd_protocol::{ApiError, ErrorCode, Int, RawJson, TenantList};
use cyclesd_store::{Error, Lock, Result, Tx, tenants};
use serde_json::{Value, json};

use super::audited::{self, Locked, tenant_not_found};
use super::bulk::{self, Bulk, BulkAnswer, Envelope};
use super::patch::Patch;
use super::{Deed, closure};
use crate::auth::Admin;
use crate::http::{Answer, Body, Failure, Id, Json, Query};

/// Creating a tenant again under the same name is a retry.
pub(crate) async fn create(
    admin: Admin,
    Body(request): Body<TenantCreateRequest>,
) -> Result<(StatusCode, Json<Tenant>), Failure> {
    let id = request.tenant_id.clone();
    let write = audited::write(&admin, &id, |locked| async move {
        let tenant = Tenant::new(request, locked.now);
        let id = &tenant.tenant_id;
        let deed = Deed::new("createTenant", id, "tenant", id).with(json!({"name": tenant.name}));
        if tenants::insert(&locked.tx, &tenant).await? {
            let data = json!({"tenant_id": id, "new_status": tenant.status, "changed_fields": []});
            locked.emit(id, Occurrence::new(EventType::TenantCreated, data));
            return Ok(((StatusCode::CREATED, Json(tenant)), deed.answered(201)));
        }
        let existing = find(&locked.tx, id).await?;
        if existing.name != tenant.name {
            let message = format!("Tenant {id} already exists, under another name");
            return Err(ApiError::new(ErrorCode::DuplicateResource, message).into());
        }
        Ok(((StatusCode::OK, Json(existing)), deed))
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
    Body(request): Body<TenantUpdateRequest>,
) -> Answer<Tenant> {
    let write = audited::write(&admin, &id, |locked| async move {
        let mut tenant = find(&locked.tx, &locked.tenant()?.tenant_id).await?;
        let id = &tenant.tenant_id;
        let mut sent =
            json!(TenantUpdateRequest { status: None, metadata: None, ..request.clone() });
        sent["new_status"] = json!(request.status);
        let deed = Deed::new("updateTenant", id, "tenant", id).with(sent);
        let cascade = change(&locked, &mut tenant, request, None).await?;
        Ok((tenant, deed.with(json!({"cascade": cascade}))))
    });
    Ok(Json(write.await?))
}

pub(super) async fn bulk(
    admin: Admin,
    Body(request): Body<TenantBulkRequest>,
) -> Answer<BulkAnswer> {
    let TenantBulkRequest { action, expected_count, idempotency_key: key, .. } = &request;
    let (operation, action, expected_count) =
        ("bulkActionTenants", action.as_str(), *expected_count);
    let envelope = Envelope { operation, resource_type: "tenant", action, key, expected_count };
    let mut bulk = Bulk::new(TenantId::SYSTEM, envelope, &request);
    let status = match request.action {
        TenantBulkAction::Suspend => TenantStatus::Suspended,
        TenantBulkAction::Reactivate => TenantStatus::Active,
        TenantBulkAction::Close => TenantStatus::Closed,
    };
    let system = TenantId::SYSTEM;
    let write = audited::write(&admin, &system, move |locked| async move {
        if let Some(original) = bulk.original(&locked).await? {
            return Ok(bulk.replay(original));
        }
        let correlation_id = bulk.correlation_id(&locked, "tenant");
        for Tenant { tenant_id, .. } in
            bulk.gate(tenants::matching(&locked.tx, &request.filter).await?)?
        {
            let lock = tenants::lock(&locked.tx, [&*tenant_id], Lock::Wait);
            let mut tenant = find(&locked.tx, &tenant_id).await?;
            let before = lock.await?[0].status;
            let request =
                TenantUpdateRequest { status: Some(status), ..TenantUpdateRequest::default() };
            match change(&locked, &mut tenant, request, Some(&correlation_id)).await {
                Ok(_) => bulk.record(tenant_id, Ok(before != status)),
                Err(Error::Refused(refusal)) => bulk.record(tenant_id, Err(refusal)),
                Err(error) => return Err(error),
            }
        }
        bulk.finish(&locked, bulk::REPLAY_MS)
    });
    Ok(Json(write.await?))
}

/// Refuses before it writes anything. Returns the counts of the cascade, if it closed the tenant.
async fn change(
    locked: &Locked,
    tenant: &mut Tenant,
    request: TenantUpdateRequest,
    correlation_id: Option<&str>,
) -> Result<Option<Value>> {
    let previous_status = tenant.status;
    let status = request.status.filter(|&status| status != previous_status);
    if status.is_some() && previous_status == TenantStatus::Closed {
        return Err(ApiError::invalid("status", "a closed tenant cannot be opened again").into());
    }
    let (mut labels, mut settings) = (Patch::default(), Patch::default());
    labels.set("name", &mut tenant.name, request.name).set(
        "metadata",
        &mut tenant.metadata,
        request.metadata.as_ref().map(RawJson::of),
    );
    settings
        .set(
            "default_commit_overage_policy",
            &mut tenant.default_commit_overage_policy,
            request.default_commit_overage_policy,
        )
        .set(
            "default_reservation_ttl_ms",
            &mut tenant.default_reservation_ttl_ms,
            request.default_reservation_ttl_ms.map(Int::get),
        )
        .set(
            "max_reservation_ttl_ms",
            &mut tenant.max_reservation_ttl_ms,
            request.max_reservation_ttl_ms.map(Int::get),
        )
        .set(
            "max_reservation_extensions",
            &mut tenant.max_reservation_extensions,
            request.max_reservation_extensions.map(Int::get),
        );
    let changed_fields =
        [&labels.changed[..], &settings.changed, status.map(|_| "status").as_slice()].concat();
    if changed_fields.is_empty() {
        return Ok(None);
    }

    let (mut cascade, mut correlation_id) = (None, correlation_id.map(str::to_owned));
    let event_type = match status {
        None => EventType::TenantUpdated,
        Some(TenantStatus::Active) => {
            tenant.suspended_at = None;
            EventType::TenantReactivated
        }
        Some(TenantStatus::Suspended) => {
            tenant.suspended_at = Some(locked.now);
            EventType::TenantSuspended
        }
        Some(TenantStatus::Closed) => {
            tenant.closed_at = Some(locked.now);
            cascade = Some(closure::cascade(locked, &tenant.tenant_id).await?);
            correlation_id
                .get_or_insert_with(|| closure::correlation_id(locked, &tenant.tenant_id));
            EventType::TenantClosed
        }
    };
    tenant.status = status.unwrap_or(previous_status);
    tenant.updated_at = locked.now;
    tenants::update(&locked.tx, tenant)?;

    let emit = |event_type, changed_fields: &[&str], cascade: &Option<Value>| {
        let data = json!({
            "tenant_id": tenant.tenant_id, "previous_status": previous_status, "new_status": tenant.status,
            "changed_fields": changed_fields, "cascade": cascade,
        });
        let occurrence = Occurrence {
            correlation_id: correlation_id.clone(),
            ..Occurrence::new(event_type, data)
        };
        locked.emit(&tenant.tenant_id, occurrence);
    };
    if !settings.changed.is_empty() {
        emit(EventType::TenantSettingsChanged, &settings.changed, &None);
    }
    emit(event_type, &changed_fields, &cascade);
    Ok(cascade)
}

async fn find(tx: &Tx, id: &str) -> Result<Tenant> {
    Ok(tenants::get(tx, id).await?.ok_or_else(|| tenant_not_found(id))?)
}
