use axum::http::StatusCode;
use cyclesd_ledger::hash_secret;
use cyclesd_protocol::admin::{
    ApiKey, KeyCreateRequest, KeyCreateResponse, KeyRevokeQuery, KeyStatus, Permission,
};
use cyclesd_protocol::{ApiError, DAY_MS, ErrorCode, Text, Timestamp};
use cyclesd_store::{Result, Tx, keys};
use serde_json::json;
use uuid::Uuid;

use super::audited::{self, Deed};
use crate::auth::{Admin, random_secret};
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
        locked.owner()?;
        let key = ApiKey {
            key_id: format!("key_{}", Uuid::now_v7().simple()),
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
        let deed =
            deed("createApiKey", &key).created().with(json!({"permissions": key.permissions}));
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

pub(crate) async fn revoke(
    admin: Admin,
    Id(id): Id,
    Query(query): Query<KeyRevokeQuery>,
) -> Answer<ApiKey> {
    let key_id = id.clone();
    let owner = admin.app.store.read(|tx| find(tx, key_id)).await?.tenant_id;
    let write = audited::write(&admin, &owner, |locked| async move {
        locked.open_tenant()?;
        let mut key = find(locked.tx.clone(), id).await?;
        if key.status == KeyStatus::Revoked {
            let message = format!("API key {} is already revoked", key.key_id);
            return Err(ApiError::new(ErrorCode::KeyRevoked, message).into());
        }
        key.status = KeyStatus::Revoked;
        key.revoked_at = Some(locked.now);
        key.revoked_reason = query.reason;
        keys::update(&locked.tx, &key)?;
        let deed = deed("revokeApiKey", &key).with(json!({"reason": key.revoked_reason}));
        Ok((key, deed))
    });
    Ok(Json(write.await?))
}

async fn find(tx: Tx, key_id: Text<256>) -> Result<ApiKey> {
    let unknown = || ApiError::new(ErrorCode::NotFound, format!("API key not found: {key_id}"));
    Ok(keys::get(&tx, &key_id).await?.ok_or_else(unknown)?)
}

fn deed(operation: &'static str, key: &ApiKey) -> Deed {
    Deed::new(operation, &key.tenant_id, "api_key", &key.key_id).with(json!({"name": key.name}))
}
