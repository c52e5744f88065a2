//! Changing a tenant's settings and its status.

use cyclesd_protocol::admin::{Edit, EventType, Tenant, TenantStatus, TenantUpdateRequest};
use cyclesd_protocol::{ApiError, ErrorCode, Int, RawJson, Timestamp};
use serde_json::json;

use super::{Chore, Closure, Patch};
use crate::{AuditNote, Book, Occurrence, Reply};

pub fn no_tenant(tenant_id: &str) -> ApiError {
    ApiError::new(ErrorCode::TenantNotFound, format!("Tenant not found: {tenant_id}"))
}

/// What follows from a change to a tenant.
pub struct Amendment {
    pub occurrences: Vec<Occurrence>,
    pub closure: Option<Closure>,
}

/// `None` if the request changes nothing. A bulk action gives the `correlation_id` of its events.
pub fn amend_tenant(
    tenant: &mut Tenant,
    edit: Edit<TenantUpdateRequest>,
    request_id: &str,
    correlation_id: Option<&str>,
    now: Timestamp,
) -> Result<Option<Amendment>, ApiError> {
    let mut patch = Patch::begin(&edit, tenant)?;
    let (request, previous_status) = (edit.set, tenant.status);
    let status = request.status.filter(|&status| status != previous_status);
    if status.is_some() && previous_status == TenantStatus::Closed {
        return Err(ApiError::invalid("status", "a closed tenant cannot be opened again"));
    }
    patch
        .set("name", &mut tenant.name, request.name)
        .optional("metadata", &mut tenant.metadata, request.metadata.as_ref().map(RawJson::of))
        .set_or(
            "default_commit_overage_policy",
            &mut tenant.default_commit_overage_policy,
            request.default_commit_overage_policy,
            Tenant::OVERAGE_POLICY,
        )
        .set_or(
            "default_reservation_ttl_ms",
            &mut tenant.default_reservation_ttl_ms,
            request.default_reservation_ttl_ms.map(Int::get),
            Tenant::TTL_MS,
        )
        .set_or(
            "max_reservation_ttl_ms",
            &mut tenant.max_reservation_ttl_ms,
            request.max_reservation_ttl_ms.map(Int::get),
            Tenant::MAX_TTL_MS,
        )
        .set_or(
            "max_reservation_extensions",
            &mut tenant.max_reservation_extensions,
            request.max_reservation_extensions.map(Int::get),
            Tenant::MAX_EXTENSIONS,
        )
        .set("status", &mut tenant.status, status);
    let changed_fields = patch.finish(tenant)?;
    if changed_fields.is_empty() {
        return Ok(None);
    }
    let mut settings = changed_fields.clone();
    settings.retain(|it| !["name", "metadata", "status"].contains(it));
    if settings.iter().any(|it| it.ends_with("ttl_ms")) {
        tenant.check_holds()?;
    }

    tenant.updated_at = now;
    match status {
        Some(TenantStatus::Active) => tenant.suspended_at = None,
        Some(TenantStatus::Suspended) => tenant.suspended_at = Some(now),
        Some(TenantStatus::Closed) => tenant.closed_at = Some(now),
        None => {}
    }
    let data = |changed_fields: &[&str]| {
        json!({
            "tenant_id": tenant.tenant_id, "previous_status": previous_status,
            "new_status": tenant.status, "changed_fields": changed_fields,
        })
    };
    let closure = (status == Some(TenantStatus::Closed)).then(|| {
        Closure::new(&tenant.tenant_id, request_id, correlation_id, data(&changed_fields))
    });
    let correlation_id = closure.as_ref().map(Closure::tenant_correlation_id).or(correlation_id);
    let report = |event_type, changed_fields: &[&str]| Occurrence {
        correlation_id: correlation_id.map(Into::into),
        ..Occurrence::new(event_type, data(changed_fields))
    };
    let of_settings =
        (!settings.is_empty()).then(|| report(EventType::TenantSettingsChanged, &settings));
    let of_tenant = match status {
        None => Some(EventType::TenantUpdated),
        Some(TenantStatus::Active) => Some(EventType::TenantReactivated),
        Some(TenantStatus::Suspended) => Some(EventType::TenantSuspended),
        // The closure reports that, once it has ended everything.
        Some(TenantStatus::Closed) => None,
    };
    let of_tenant = of_tenant.map(|event_type| report(event_type, &changed_fields));
    Ok(Some(Amendment { occurrences: of_settings.into_iter().chain(of_tenant).collect(), closure }))
}

impl Book {
    pub(super) fn update_tenant(
        &mut self,
        edit: &Edit<TenantUpdateRequest>,
        request_id: &str,
    ) -> Result<Reply, ApiError> {
        let (id, now) = (self.tenant.tenant_id.clone(), Timestamp(self.now_ms));
        let mut tenant = self.tenant_row.take().ok_or_else(|| no_tenant(&id))?;
        let amendment = amend_tenant(&mut tenant, edit.clone(), request_id, None, now)?;
        let set = TenantUpdateRequest { status: None, metadata: None, ..edit.set.clone() };
        let mut sent = json!(Edit { clear: edit.clear.clone(), ..set.into() });
        sent["new_status"] = json!(edit.set.status);
        self.notes.push(AuditNote::new("updateTenant", &id, "tenant", &id).with(sent));
        if let Some(Amendment { occurrences, closure }) = amendment {
            self.occurrences.extend(occurrences);
            (self.tenant.status, self.chore) = (tenant.status, closure.map(Chore::Close));
            self.changes.tenants.push(tenant.clone());
        }
        Ok(Reply::Tenant(tenant.into()))
    }
}
