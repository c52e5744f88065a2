use cyclesd_engine::webhooks::Guard;
use cyclesd_ledger::AuditNote;
use cyclesd_protocol::admin::{ADMIN_SENTINEL, TenantId, WebhookSecurity};
use cyclesd_store::system;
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
    Guard::new(&security, false)?;
    let system = TenantId::SYSTEM;
    let write = admin.app.audited(admin.caller(), &system, |locked| async move {
        system::set_webhook_security(&locked.tx, &security)?;
        let note = AuditNote::new(
            "updateWebhookSecurityConfig",
            ADMIN_SENTINEL,
            "config",
            "webhook-security",
        );
        let note = note.with(json!(security));
        Ok((security, note))
    });
    Ok(Json(write.await?))
}
