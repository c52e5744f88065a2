use cyclesd_engine::webhooks::Guard;
use cyclesd_ledger::{AuditNote, Patch};
use cyclesd_protocol::admin::{
    ADMIN_SENTINEL, Edit, TenantId, WebhookSecurity, WebhookSecurityUpdate,
};
use cyclesd_store::{Result, Tx, system};
use serde_json::json;

use crate::auth::Admin;
use crate::http::{Answer, Body, Json};

pub(super) async fn get(admin: Admin) -> Answer<WebhookSecurity> {
    Ok(Json(admin.app.store.read(|tx| system::webhook_security(&tx)).await?))
}

pub(super) async fn put(
    admin: Admin,
    Body(security): Body<WebhookSecurity>,
) -> Answer<WebhookSecurity> {
    let system = TenantId::SYSTEM;
    let write = admin.app.audited(admin.caller(), &system, |locked| async move {
        save(&locked.tx, "updateWebhookSecurityConfig", security)
    });
    Ok(Json(write.await?))
}

pub(super) async fn update(
    admin: Admin,
    Body(edit): Body<Edit<WebhookSecurityUpdate>>,
) -> Answer<WebhookSecurity> {
    let system = TenantId::SYSTEM;
    let write = admin.app.audited(admin.caller(), &system, |locked| async move {
        let mut it = system::webhook_security(&locked.tx).await?;
        let (mut patch, sent) = (Patch::begin(&edit, &it)?, edit.set);
        let (ranges, private) =
            (sent.blocked_cidr_ranges, WebhookSecurity::default().blocked_cidr_ranges);
        patch
            .set_or("blocked_cidr_ranges", &mut it.blocked_cidr_ranges, ranges, private)
            .optional(
                "allowed_url_patterns",
                &mut it.allowed_url_patterns,
                sent.allowed_url_patterns,
            )
            .optional("allow_http", &mut it.allow_http, sent.allow_http);
        patch.finish(&it)?;
        save(&locked.tx, "patchWebhookSecurityConfig", it)
    });
    Ok(Json(write.await?))
}

fn save(
    tx: &Tx,
    operation: &str,
    security: WebhookSecurity,
) -> Result<(WebhookSecurity, AuditNote)> {
    Guard::new(&security, false)?;
    system::set_webhook_security(tx, &security)?;
    let note = AuditNote::new(operation, ADMIN_SENTINEL, "config", "webhook-security");
    let note = note.with(json!(security));
    Ok((security, note))
}
