//! What a key is, and what it can do.

use cyclesd_protocol::ErrorCode;
use cyclesd_protocol::admin::{
    Introspection, KeyValidation, KeyValidationRequest, Permission, TenantStatus,
};

use crate::auth::{Admin, AdminOrKey, may};
use crate::failures::record_invalid_key;
use crate::http::{Answer, Body, Json};

pub(super) async fn validate(
    admin: Admin,
    Body(request): Body<KeyValidationRequest>,
) -> Answer<KeyValidation> {
    let (key, now_ms) = admin.app.credentials.by_secret(request.key_secret.as_bytes()).await?;
    let tenant_id = key.as_ref().map(|key| key.tenant_id.to_string()).unwrap_or_default();
    let defect = key.as_ref().and_then(|key| {
        key.defect(now_ms).or(match key.tenant_status {
            TenantStatus::Active => None,
            TenantStatus::Suspended => Some(ErrorCode::TenantSuspended),
            TenantStatus::Closed => Some(ErrorCode::TenantClosed),
        })
    });
    let (Some(key), None) = (&key, defect) else {
        let reason = defect.map_or("KEY_NOT_FOUND", ErrorCode::as_str);
        record_invalid_key(&admin, key.as_deref(), reason).await;
        return Ok(Json(KeyValidation {
            tenant_id,
            reason: Some(reason),
            ..KeyValidation::default()
        }));
    };
    Ok(Json(KeyValidation {
        valid: true,
        tenant_id,
        key_id: Some(key.key_id.clone()),
        permissions: Some(key.permissions.clone()),
        scope_filter: Some(key.scope_filter.clone()).filter(|filter| !filter.0.is_empty()),
        expires_at: Some(key.expires_at),
        reason: None,
    }))
}

/// What the dashboard shows to a key that has any of the permissions. The protocol fixes the table.
const CAPABILITIES: [(&str, &[Permission]); 15] = {
    use Permission::*;
    [
        ("view_budgets", &[BudgetsRead, AdminRead, AdminBudgetsRead]),
        ("view_policies", &[PoliciesRead, AdminRead, AdminPoliciesRead]),
        ("view_webhooks", &[WebhooksRead, AdminRead, AdminWebhooksRead]),
        ("view_events", &[EventsRead, AdminRead, AdminEventsRead]),
        (
            "view_reservations",
            &[
                ReservationsList,
                ReservationsCreate,
                ReservationsCommit,
                ReservationsRelease,
                ReservationsExtend,
                AdminRead,
            ],
        ),
        ("manage_budgets", &[BudgetsWrite, AdminWrite, AdminBudgetsWrite]),
        ("manage_policies", &[PoliciesWrite, AdminWrite, AdminPoliciesWrite]),
        ("manage_webhooks", &[WebhooksWrite, AdminWrite, AdminWebhooksWrite]),
        (
            "manage_reservations",
            &[
                ReservationsCreate,
                ReservationsCommit,
                ReservationsRelease,
                ReservationsExtend,
                AdminWrite,
            ],
        ),
        ("view_overview", &[]),
        ("view_audit", &[]),
        ("view_tenants", &[]),
        ("view_api_keys", &[]),
        ("manage_tenants", &[]),
        ("manage_api_keys", &[]),
    ]
};

pub(super) async fn introspect(caller: AdminOrKey<may::Introspect>) -> Answer<Introspection> {
    let key = caller.key();
    let has = |any: &[Permission]| {
        key.is_none_or(|key| key.permissions.iter().any(|held| any.contains(held)))
    };
    Ok(Json(Introspection {
        authenticated: true,
        auth_type: if key.is_some() { "tenant" } else { "admin" }.into(),
        permissions: key.map_or(vec!["*".into()], |key| {
            key.permissions.iter().map(|it| it.to_string()).collect()
        }),
        capabilities: CAPABILITIES.into_iter().map(|(name, any)| (name.into(), has(any))).collect(),
        tenant_id: key.map(|key| key.tenant_id.clone()),
        scope_filter: Some(caller.scope_filter()).filter(|filter| !filter.0.is_empty()),
    }))
}
