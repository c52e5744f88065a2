use axum::http::StatusCode;
use cyclesd_engine::events::new_id;
use cyclesd_engine::keys::lifecycle;
use cyclesd_engine::{Locked, random_secret};
use cyclesd_ledger::{AuditNote, Patch, hash_secret};
use cyclesd_protocol::admin::{
    AdminPageQuery, ApiKey, Edit, EventType, KeyCreateRequest, KeyCreateResponse, KeyFilter,
    KeyRevokeQuery, KeyRotateRequest, KeySort, KeyStatus, KeyUpdateRequest, Permission, Sort,
    TenantId,
};
use cyclesd_protocol::{ApiError, DAY_MS, ErrorCode, KeyList, RawJson, Text, Timestamp};
use cyclesd_store::{Result, Tx, keys};
use serde_json::json;

use crate::auth::Admin;
use crate::http::{Answer, Body, Failure, Id, Json, Query};

const DEFAULT_LIFETIME_MS: i64 = 90 * DAY_MS;
const PREFIX_LENGTH: usize = 14;

type Issued = Result<(StatusCode, Json<KeyCreateResponse>), Failure>;

pub(crate) async fn create(admin: Admin, Body(request): Body<KeyCreateRequest>) -> Issued {
    let tenant_id = request.tenant_id.clone();
    let write = admin.app.audited(admin.caller(), &tenant_id, move |locked| async move {
        locked.named_owner()?;
        let metadata = request.metadata.clone().map(Into::into);
        issue(&locked, "createApiKey", new_id("key"), request, metadata)
    });
    Ok((StatusCode::CREATED, Json(write.await?)))
}

/// Issues a key like the old one, and lets the old one expire when the overlap ends.
pub(super) async fn rotate(
    admin: Admin,
    Id(id): Id,
    Body(request): Body<KeyRotateRequest>,
) -> Issued {
    let owner = owner_of(&admin, &id).await?;
    let write = admin.app.audited(admin.caller(), &owner, move |locked| async move {
        let mut old = unrevoked(&locked, id).await?;
        let key_id = new_id("key");
        let metadata = old.mark_replaced(&key_id);
        old.expires_at = Timestamp(old.expires_at.0.min(locked.now.0 + request.overlap_ms.get()));
        keys::update(&locked.tx, &old)?;
        let replaced = json!({"replaced_key_id": old.key_id, "replaced_until": old.expires_at});
        let successor = KeyCreateRequest {
            tenant_id: old.tenant_id,
            name: old.name,
            description: old.description,
            permissions: Some(old.permissions),
            scope_filter: Some(old.scope_filter),
            expires_at: request.expires_at,
            metadata: None,
        };
        let (response, note) = issue(&locked, "rotateApiKey", key_id, successor, metadata)?;
        Ok((response, note.with(replaced)))
    });
    Ok((StatusCode::CREATED, Json(write.await?)))
}

fn issue(
    locked: &Locked,
    operation: &str,
    key_id: String,
    request: KeyCreateRequest,
    metadata: Option<RawJson>,
) -> Result<(KeyCreateResponse, AuditNote)> {
    if request.expires_at.is_some_and(|at| at <= locked.now) {
        return Err(ApiError::invalid("expires_at", "must be in the future").into());
    }
    let key_secret = format!("cyc_live_{}", random_secret());
    let key = ApiKey {
        key_id,
        tenant_id: request.tenant_id,
        secret_hash: hash_secret(key_secret.as_bytes()),
        key_prefix: key_secret[..PREFIX_LENGTH].into(),
        name: request.name,
        description: request.description,
        permissions: request.permissions.unwrap_or_else(|| Permission::DEFAULT.into()),
        scope_filter: request.scope_filter.unwrap_or_default(),
        status: KeyStatus::Active,
        created_at: locked.now,
        expires_at: request.expires_at.unwrap_or(Timestamp(locked.now.0 + DEFAULT_LIFETIME_MS)),
        last_used_at: None,
        revoked_at: None,
        revoked_reason: None,
        metadata,
    };
    keys::insert(&locked.tx, &key)?;
    locked.emit(&key.tenant_id, lifecycle(EventType::ApiKeyCreated, &key, json!({})));
    let note = note(operation, &key).answered(201).with(json!({"permissions": key.permissions}));
    let ApiKey { key_id, key_prefix, tenant_id, permissions, created_at, expires_at, .. } = key;
    let response = KeyCreateResponse {
        key_id,
        key_secret,
        key_prefix,
        tenant_id,
        permissions,
        created_at,
        expires_at,
    };
    Ok((response, note))
}

pub(super) async fn list(
    admin: Admin,
    Query(filter): Query<KeyFilter>,
    Query(sort): Query<Sort<KeySort>>,
    Query(page): Query<AdminPageQuery>,
) -> Answer<KeyList> {
    admin.list(move |tx| async move { keys::list(&tx, &filter, &sort, &page.into()).await }).await
}

pub(super) async fn update(
    admin: Admin,
    Id(id): Id,
    Body(edit): Body<Edit<KeyUpdateRequest>>,
) -> Answer<ApiKey> {
    let apply = |locked: &Locked, key: &mut ApiKey| {
        if key.status == KeyStatus::Expired {
            return Err(ApiError::new(
                ErrorCode::KeyExpired,
                format!("API key {} has expired", key.key_id),
            ));
        }
        let (mut patch, request) = (Patch::begin(&edit, key)?, edit.set);
        patch
            .set("name", &mut key.name, request.name)
            .optional("description", &mut key.description, request.description)
            .optional("metadata", &mut key.metadata, request.metadata.map(RawJson::from))
            .set("permissions", &mut key.permissions, request.permissions)
            .optional("scope_filter", &mut key.scope_filter, request.scope_filter);
        let changed_fields = patch.finish(key)?;
        let now_held = json!({"permissions": key.permissions, "scope_filter": key.scope_filter});
        if changed_fields.iter().any(|it| matches!(*it, "permissions" | "scope_filter")) {
            locked.emit(
                &key.tenant_id,
                lifecycle(EventType::ApiKeyPermissionsChanged, key, now_held.clone()),
            );
        }
        Ok(note("updateApiKey", key).with(now_held).with(json!({"changed_fields": changed_fields})))
    };
    change(admin, id, apply).await
}

pub(super) async fn revoke(
    admin: Admin,
    Id(id): Id,
    Query(query): Query<KeyRevokeQuery>,
) -> Answer<ApiKey> {
    let edit = |locked: &Locked, key: &mut ApiKey| {
        let previous_status = std::mem::replace(&mut key.status, KeyStatus::Revoked);
        (key.revoked_at, key.revoked_reason) = (Some(locked.now), query.reason);
        let data =
            json!({"previous_status": previous_status, "failure_reason": key.revoked_reason});
        locked.emit(&key.tenant_id, lifecycle(EventType::ApiKeyRevoked, key, data));
        Ok(note("revokeApiKey", key).with(json!({"reason": key.revoked_reason})))
    };
    change(admin, id, edit).await
}

/// Edits a key that is not revoked, as it stands under its tenant's lock.
async fn change(
    admin: Admin,
    id: Text<256>,
    edit: impl FnOnce(&Locked, &mut ApiKey) -> Result<AuditNote, ApiError> + Send + 'static,
) -> Answer<ApiKey> {
    let owner = owner_of(&admin, &id).await?;
    let write = admin.app.audited(admin.caller(), &owner, |locked| async move {
        let mut key = unrevoked(&locked, id).await?.as_of(locked.now);
        let note = edit(&locked, &mut key)?;
        keys::update(&locked.tx, &key)?;
        Ok((key, note))
    });
    Ok(Json(write.await?))
}

async fn owner_of(admin: &Admin, id: &Text<256>) -> Result<TenantId> {
    let id = id.clone();
    Ok(admin.app.store.read(|tx| find(tx, id)).await?.tenant_id)
}

async fn unrevoked(locked: &Locked, id: Text<256>) -> Result<ApiKey> {
    locked.require_open()?;
    let key = find(locked.tx.clone(), id).await?;
    if key.status == KeyStatus::Revoked {
        let message = format!("API key {} is already revoked", key.key_id);
        return Err(ApiError::new(ErrorCode::KeyRevoked, message).into());
    }
    Ok(key)
}

async fn find(tx: Tx, key_id: Text<256>) -> Result<ApiKey> {
    let unknown = || ApiError::new(ErrorCode::NotFound, format!("API key not found: {key_id}"));
    Ok(keys::get(&tx, &key_id).await?.ok_or_else(unknown)?)
}

fn note(operation: &str, key: &ApiKey) -> AuditNote {
    AuditNote::new(operation, &key.tenant_id, "api_key", &key.key_id)
        .with(json!({"name": key.name}))
}
