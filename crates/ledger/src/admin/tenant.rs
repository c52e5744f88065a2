//! Changing a tenant's settings and its status.

use cyclesd_protocol::admin::{EventType, Tenant, TenantStatus, TenantUpdateRequest};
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
    request: TenantUpdateRequest,
    request_id: &str,
    correlation_id: Option<&str>,
    now: Timestamp,
) -> Result<Option<Amendment>, ApiError> {
    let previous_status = tenant.status;
    let status = request.status.filter(|&status| status != previous_status);
    if status.is_some() && previous_status == TenantStatus::Closed {
        return Err(ApiError::invalid("status", "a closed tenant cannot be opened again"));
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

    (tenant.status, tenant.updated_at) = (status.unwrap_or(previous_status), now);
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
    let of_settings = (!settings.changed.is_empty())
        .then(|| report(EventType::TenantSettingsChanged, &settings.changed));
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
        request: &TenantUpdateRequest,
        request_id: &str,
    ) -> Result<Reply, ApiError> {
        let (id, now) = (self.tenant.tenant_id.clone(), Timestamp(self.now_ms));
        let mut tenant = self.tenant_row.take().ok_or_else(|| no_tenant(&id))?;
        let amendment = amend_tenant(&mut tenant, request.clone(), request_id, None, now)?;
        let mut sent =
            json!(TenantUpdateRequest { status: None, metadata: None, ..request.clone() });
        sent["new_status"] = json!(request.status);
        self.notes.push(AuditNote::new("updateTenant", &id, "tenant", &id).with(sent));
        if let Some(Amendment { occurrences, closure }) = amendment {
            self.occurrences.extend(occurrences);
            (self.tenant.status, self.chore) = (tenant.status, closure.map(Chore::Close));
            self.changes.tenants.push(tenant.clone());
        }
        Ok(Reply::Tenant(tenant.into()))
    }
}
