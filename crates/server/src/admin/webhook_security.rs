use cyclesd_protocol::admin::{ADMIN_SENTINEL, TenantId, WebhookSecurity};
use cyclesd_store::system;
use serde_json::json;

use super::{Deed, audited};
use crate::auth::Admin;
use crate::http::{Answer, Body, Json};
use crate::webhooks::Guard;

pub(super) async fn get(admin: Admin) -> Answer<WebhookSecurity> {
    Ok(Json(admin.app.store.read(|tx| system::webhook_security(&tx)).await?))
}

pub(super) async fn put(
    admin: Admin,
    Body(security): Body<WebhookSecurity>,
) -> Answer<WebhookSecurity> {
    Guard::new(&security, false)?;
    let system = TenantId::SYSTEM;
    let write = audited::write(&admin, &system, |locked| async move {
        system::set_webhook_security(&locked.tx, &security)?;
        let deed =
            Deed::new("updateWebhookSecurityConfig", ADMIN_SENTINEL, "config", "webhook-security");
        let deed = deed.with(json!(security));
        Ok((security, deed))
    });
    Ok(Json(write.await?))
}
