//! Admin writes, each committed together with its audit entry.

use std::sync::Arc;

use cyclesd_ledger::TenantRules;
use cyclesd_protocol::admin::AuditEntry;
use cyclesd_protocol::{ApiError, DAY_MS, ErrorCode, RawJson, Timestamp};
use cyclesd_store::{Lock, Result, Tx, audit, tenants};
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::http::Call;

/// What a write did, for the audit log.
pub(crate) struct Deed {
    operation: &'static str,
    status: u16,
    tenant_id: String,
    resource_type: &'static str,
    resource_id: String,
    metadata: Map<String, Value>,
}

impl Deed {
    /// `operation` is the protocol's `operationId`.
    pub fn new(
        operation: &'static str,
        tenant_id: &str,
        resource_type: &'static str,
        resource_id: impl ToString,
    ) -> Self {
        Self {
            operation,
            status: 200,
            tenant_id: tenant_id.into(),
            resource_type,
            resource_id: resource_id.to_string(),
            metadata: Map::new(),
        }
    }

    pub fn created(self) -> Self {
        Self { status: 201, ..self }
    }

    /// Adds an object's members to the entry's metadata, except those that are null.
    pub fn with(mut self, members: Value) -> Self {
        if let Value::Object(members) = members {
            self.metadata.extend(members.into_iter().filter(|(_, value)| !value.is_null()));
        }
        self
    }

    pub fn into_entry(mut self, call: &Call, now: Timestamp) -> AuditEntry {
        let actor_type = if call.key().is_some() { "api_key" } else { "admin_on_behalf_of" };
        self.metadata.insert("actor_type".into(), actor_type.into());
        let user_agent = call.user_agent.as_ref().map(|it| String::from_utf8_lossy(it.as_bytes()));
        AuditEntry {
            log_id: Uuid::now_v7(),
            timestamp: now,
            tenant_id: self.tenant_id,
            key_id: call.key().map(|key| key.key_id.clone()),
            user_agent: user_agent.map(|text| format!("{text:.256}")),
            source_ip: call.source.to_string(),
            operation: self.operation.into(),
            resource_type: Some(self.resource_type.into()),
            resource_id: Some(self.resource_id),
            request_id: call.ids.request_id().into(),
            trace_id: call.ids.trace_id().into(),
            status: self.status.into(),
            error_code: None,
            metadata: RawJson::of(&self.metadata),
            keep_until_ms: now.0 + i64::from(call.app.settings.audit_retention_days) * DAY_MS,
        }
    }
}

/// A transaction that holds one tenant's lock.
pub(super) struct Locked {
    pub tx: Tx,
    pub now: Timestamp,
    tenant_id: String,
    tenant: Option<TenantRules>,
}

impl Locked {
    pub fn tenant(&self) -> Result<&TenantRules, ApiError> {
        self.tenant.as_ref().ok_or_else(|| tenant_not_found(&self.tenant_id))
    }

    /// The tenant, unless it is closed: then nothing that it owns may change.
    pub fn open_tenant(&self) -> Result<&TenantRules, ApiError> {
        self.tenant().and_then(|tenant| tenant.require_open().map(|()| tenant))
    }

    /// As [`Self::open_tenant`], where a request's body names the owner of something new.
    pub fn owner(&self) -> Result<&TenantRules, ApiError> {
        self.tenant().map_err(|unknown| unknown.with_status(400))?;
        self.open_tenant()
    }
}

pub(super) fn tenant_not_found(tenant_id: &str) -> ApiError {
    ApiError::new(ErrorCode::TenantNotFound, format!("Tenant not found: {tenant_id}"))
}

/// Runs `work` under the tenant's lock, and records what it says it did.
pub(super) async fn write<T, F, Fut>(call: &Arc<Call>, tenant_id: &str, work: F) -> Result<T>
where
    T: Send + 'static,
    F: FnOnce(Locked) -> Fut + Send + 'static,
    Fut: Future<Output = Result<(T, Deed)>> + Send,
{
    let (caller, tenant_id) = (call.clone(), tenant_id.to_owned());
    let audited = move |tx: Tx| async move {
        let (tenant, now_ms) = (tenants::lock(&tx, [&*tenant_id], Lock::Wait), tx.now_ms());
        let (tenant, now) = (tenant.await?.pop(), Timestamp(now_ms.await?));
        let (value, deed) = work(Locked { tx: tx.clone(), now, tenant_id, tenant }).await?;
        audit::insert(&tx, &[deed.into_entry(&caller, now)])?;
        Ok(value)
    };
    call.app.store.write(audited).await
}
