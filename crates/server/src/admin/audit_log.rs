//! Audit entries: making them, and listing them.

use cyclesd_protocol::admin::{
    AdminPageQuery, AuditEntry, AuditFilter, AuditSort, Sort, UNAUTHENTICATED_SENTINEL,
};
use cyclesd_protocol::{Amount, AuditList, Metadata, RawJson, Timestamp};
use cyclesd_store::audit;
use serde_json::{Map, Value, json};
use uuid::Uuid;

use crate::auth::Admin;
use crate::http::{Answer, Call, Query};
use crate::log::printable;
use crate::settings::retention_ms;

/// What a request did, for the audit log.
pub(crate) struct Deed {
    operation: String,
    status: u16,
    tenant_id: String,
    resource: Option<(&'static str, String)>,
    amount: Option<Amount>,
    metadata: Map<String, Value>,
}

impl Deed {
    /// `operation` is the protocol's `operationId`.
    pub fn new(
        operation: &str,
        tenant_id: &str,
        resource_type: &'static str,
        resource_id: impl ToString,
    ) -> Self {
        Self {
            resource: Some((resource_type, resource_id.to_string())),
            ..Self::on_nothing(operation, tenant_id)
        }
    }

    pub fn on_nothing(operation: &str, tenant_id: &str) -> Self {
        let (operation, tenant_id) = (operation.into(), tenant_id.into());
        Self {
            operation,
            status: 200,
            tenant_id,
            resource: None,
            amount: None,
            metadata: Map::new(),
        }
    }

    pub fn answered(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn of_amount(self, amount: Amount) -> Self {
        Self { amount: Some(amount), ..self }
    }

    /// Adds an object's members to the entry's metadata, except those that are null.
    pub fn with(mut self, members: Value) -> Self {
        if let Value::Object(members) = members {
            self.metadata.extend(members.into_iter().filter(|(_, value)| !value.is_null()));
        }
        self
    }

    /// Keeps the caller's own metadata, as text where JSON's numbers cannot hold it.
    pub fn noting(self, metadata: Option<Metadata>) -> Self {
        let noted = metadata
            .map(RawJson::from)
            .map(|it| it.parse().unwrap_or_else(|_| Value::from(it.as_str())));
        self.with(json!({"metadata": noted}))
    }

    pub fn into_entry(mut self, call: &Call, now: Timestamp) -> AuditEntry {
        let settings = &call.app.settings.audit;
        let signed_in = self.tenant_id != UNAUTHENTICATED_SENTINEL;
        let days = if signed_in {
            settings.retention_days
        } else {
            settings.unauthenticated_retention_days
        };
        if signed_in {
            self.metadata.entry("actor_type").or_insert(call.actor_type().as_str().into());
        }
        let user_agent = call.user_agent.as_ref().map(|it| String::from_utf8_lossy(it.as_bytes()));
        let (resource_type, resource_id) = self.resource.unzip();
        // A change to a key is filed under that key, since only the admin can have made it.
        let key_id = resource_id.clone().filter(|_| resource_type == Some("api_key"));
        AuditEntry {
            log_id: Uuid::now_v7(),
            timestamp: now,
            tenant_id: self.tenant_id,
            key_id: key_id.or_else(|| call.key().map(|key| key.key_id.clone())).unwrap_or_default(),
            user_agent: user_agent.map(|text| printable(&text, 256)),
            source_ip: call.source.to_string(),
            operation: self.operation,
            resource_type: resource_type.unwrap_or_default().into(),
            resource_id,
            request_id: call.ids.request_id().into(),
            trace_id: call.ids.trace_id().into(),
            status: self.status.into(),
            error_code: None,
            amount: self.amount.as_ref().map(RawJson::of),
            metadata: RawJson::of(&self.metadata),
            keep_until_ms: now.0 + retention_ms(days),
        }
    }
}

pub(super) async fn list(
    admin: Admin,
    Query(filter): Query<AuditFilter>,
    Query(sort): Query<Sort<AuditSort>>,
    Query(page): Query<AdminPageQuery>,
) -> Answer<AuditList> {
    filter.check()?;
    admin.list(move |tx| async move { audit::list(&tx, &filter, &sort, &page.into()).await }).await
}
