use axum::http::StatusCode;
use cyclesd_protocol::admin::{Tenant, TenantCreateRequest};
use cyclesd_protocol::{ApiError, ErrorCode};
use cyclesd_store::tenants;
use serde_json::json;

use super::audited::{self, Deed, tenant_not_found};
use crate::auth::Admin;
use crate::http::{Answer, Body, Failure, Id, Json};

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
            return Ok(((StatusCode::CREATED, Json(tenant)), deed.created()));
        }
        match tenants::get(&locked.tx, id).await? {
            Some(existing) if existing.name == tenant.name => {
                Ok(((StatusCode::OK, Json(existing)), deed))
            }
            _ => {
                let message = format!("Tenant {id} already exists, under another name");
                Err(ApiError::new(ErrorCode::DuplicateResource, message).into())
            }
        }
    });
    Ok(write.await?)
}

pub(crate) async fn get(admin: Admin, Id(id): Id) -> Answer<Tenant> {
    let read = admin.app.store.read(move |tx| async move {
        Ok(tenants::get(&tx, &id).await?.ok_or_else(|| tenant_not_found(&id))?)
    });
    Ok(Json(read.await?))
}
