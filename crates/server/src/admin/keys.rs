use axum::http::StatusCode;
use cyclesd_ledger::{Occurrence, hash_secret};
use cyclesd_protocol::admin::{
    AdminPageQuery, ApiKey, EventType, KeyCreateRequest, KeyCreateResponse, KeyFilter,
    KeyRevokeQuery, KeySort, KeyStatus, KeyUpdateRequest, Permission, Sort,
};
use cyclesd_protocol::{ApiError, DAY_MS, ErrorCode, KeyList, RawJson, Text, Timestamp};
use cyclesd_store::{Result, Tx, keys};
use serde_json::{Value, json};

use super::Deed;
use super::audited::{self, Locked};
use super::patch::Patch;
use crate::auth::{Admin, random_secret};
use crate::events::new_id;
use crate::http::{Answer, Body, Failure, Id, Json, Query};

const DEFAULT_LIFETIME_MS: i64 = 90 * DAY_MS;
const PREFIX_LENGTH: usize = 14;

pub(crate) async fn create(
    admin: Admin,
    Body(request): Body<KeyCreateRequest>,
) -> Result<(StatusCode, Json<KeyCreateResponse>), Failure> {
    let key_secret = format!("cyc_live_{}", random_secret());
    let (secret_hash, key_prefix) =
        (hash_secret(key_secret.as_bytes()), key_secret[..PREFIX_LENGTH].into());
    let tenant_id = request.tenant_id.clone();
    let write = audited::write(&admin, &tenant_id, move |locked| async move {
        locked.named_owner()?;
        let key = ApiKey {
            key_id: new_id("key"),
            tenant_id: request.tenant_id,
            secret_hash,
            key_prefix,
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
            metadata: request.metadata.map(Into::into),
        };
        keys::insert(&locked.tx, &key)?;
        locked.emit(&key.tenant_id, lifecycle(EventType::ApiKeyCreated, &key, json!({})));
        let deed =
            deed("createApiKey", &key).answered(201).with(json!({"permissions": key.permissions}));
        Ok((key, deed))
    });
    let ApiKey { key_id, key_prefix, permissions, created_at, expires_at, .. } = write.await?;
    let response = KeyCreateResponse {
        key_id,
        key_secret,
        key_prefix,
        tenant_id,
        permissions,
        created_at,
        expires_at,
    };
    Ok((StatusCode::CREATED, Json(response)))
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
    Body(request): Body<KeyUpdateRequest>,
) -> Answer<ApiKey> {
    let edit = |locked: &Locked, key: &mut ApiKey| {
        if key.status == KeyStatus::Expired {
            return Err(ApiError::new(
                ErrorCode::KeyExpired,
                format!("API key {} has expired", key.key_id),
            ));
        }
        let (mut labels, mut rights) = (Patch::default(), Patch::default());
        labels
            .set("name", &mut key.name, request.name)
            .set("description", &mut key.description, request.description)
            .set("metadata", &mut key.metadata, request.metadata.map(RawJson::from));
        rights.set("permissions", &mut key.permissions, request.permissions).set(
            "scope_filter",
            &mut key.scope_filter,
            request.scope_filter,
        );
        let now_held = json!({"permissions": key.permissions, "scope_filter": key.scope_filter});
        if !rights.changed.is_empty() {
            locked.emit(
                &key.tenant_id,
                lifecycle(EventType::ApiKeyPermissionsChanged, key, now_held.clone()),
            );
        }
        let changed_fields = [labels.changed, rights.changed].concat();
        Ok(deed("updateApiKey", key).with(now_held).with(json!({"changed_fields": changed_fields})))
    };
    change(admin, id, edit).await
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
        Ok(deed("revokeApiKey", key).with(json!({"reason": key.revoked_reason})))
    };
    change(admin, id, edit).await
}

/// Edits a key that is not revoked, as it stands under its tenant's lock.
async fn change(
    admin: Admin,
    id: Text<256>,
    edit: impl FnOnce(&Locked, &mut ApiKey) -> Result<Deed, ApiError> + Send + 'static,
) -> Answer<ApiKey> {
    let key_id = id.clone();
    let owner = admin.app.store.read(|tx| find(tx, key_id)).await?.tenant_id;
    let write = audited::write(&admin, &owner, |locked| async move {
        locked.require_open()?;
        let mut key = find(locked.tx.clone(), id).await?.as_of(locked.now);
        if key.status == KeyStatus::Revoked {
            let message = format!("API key {} is already revoked", key.key_id);
            return Err(ApiError::new(ErrorCode::KeyRevoked, message).into());
        }
        let deed = edit(&locked, &mut key)?;
        keys::update(&locked.tx, &key)?;
        Ok((key, deed))
    });
    Ok(Json(write.await?))
}

/// An `api_key.*` event. What identifies the key, and its state, are added to `data`.
pub(crate) fn lifecycle(event_type: EventType, key: &ApiKey, mut data: Value) -> Occurrence {
    data["key_id"] = json!(key.key_id);
    data["key_name"] = json!(key.name);
    data["new_status"] = json!(key.status);
    data["permissions"] = json!(key.permissions);
    Occurrence::new(event_type, data).correlated(format!("api_key:{}", key.key_id))
}

async fn find(tx: Tx, key_id: Text<256>) -> Result<ApiKey> {
    let unknown = || ApiError::new(ErrorCode::NotFound, format!("API key not found: {key_id}"));
    Ok(keys::get(&tx, &key_id).await?.ok_or_else(unknown)?)
}

fn deed(operation: &str, key: &ApiKey) -> Deed {
    Deed::new(operation, &key.tenant_id, "api_key", &key.key_id).with(json!({"name": key.name}))
}
