//! Who asks for a change, for the rules and for the record.

use std::sync::Arc;

use cyclesd_ledger::{Actor, AuditNote, Credential, Occurrence};
use cyclesd_protocol::admin::{
    ActorType, AuditEntry, Event, EventActor, TenantId, UNAUTHENTICATED_SENTINEL,
};
use cyclesd_protocol::{RawJson, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::AuditSettings;
use crate::events::{new_id, new_trace_id};
use crate::log::printable;
use crate::settings::retention_ms;

/// Most commands leave no record, so their origin is worked out only when it is needed.
pub trait Request: Send + Sync {
    fn origin(&self) -> Origin;
}

/// A background job, by its name.
impl Request for &'static str {
    fn origin(&self) -> Origin {
        Origin::background(self)
    }
}

pub struct Caller {
    pub actor: Actor,
    /// It lives as long as the work, even if the client hangs up.
    pub request: Arc<dyn Request>,
}

impl Caller {
    pub(crate) fn system(job: &'static str) -> Self {
        Self { actor: Actor::System, request: Arc::new(job) }
    }

    pub fn origin(&self) -> Origin {
        self.request.origin()
    }

    pub fn key(&self) -> Option<&Arc<Credential>> {
        if let Actor::Key(key) = &self.actor { Some(key) } else { None }
    }
}

/// What events and audit entries say of their cause. It is stored with work that outlasts a request.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    pub actor: EventActor,
    pub source: String,
    pub user_agent: Option<String>,
    pub request_id: Option<String>,
    pub trace_id: String,
    pub trace_flags: Option<u8>,
}

impl Request for Origin {
    fn origin(&self) -> Origin {
        self.clone()
    }
}

impl Origin {
    pub(crate) fn background(source: &str) -> Self {
        Self {
            actor: EventActor { r#type: ActorType::System, key_id: None, source_ip: None },
            source: source.into(),
            user_agent: None,
            request_id: None,
            trace_id: new_trace_id().simple().to_string(),
            trace_flags: None,
        }
    }

    pub fn event(&self, tenant_id: &TenantId, now: Timestamp, occurrence: Occurrence) -> Event {
        let Occurrence { event_type, scope, data, correlation_id, trigger } = occurrence;
        Event {
            event_id: new_id("evt"),
            event_type,
            category: event_type.category(),
            timestamp: now,
            tenant_id: tenant_id.clone(),
            scope,
            actor: self.actor.clone(),
            source: self.source.clone(),
            data,
            correlation_id,
            request_id: self.request_id.clone(),
            trace_id: self.trace_id.clone(),
            trace_flags: self.trace_flags.map(|flags| format!("{flags:02x}")),
            trigger,
        }
    }

    pub fn entry(&self, mut note: AuditNote, now: Timestamp, keep: &AuditSettings) -> AuditEntry {
        let mut days = keep.unauthenticated_retention_days;
        if note.tenant_id != UNAUTHENTICATED_SENTINEL {
            days = keep.retention_days;
            note.metadata.entry("actor_type").or_insert(self.actor.r#type.as_str().into());
        }
        let (resource_type, resource_id) = note.resource.unzip();
        // A change to a key is filed under that key, since only the admin can have made it.
        let key_id = resource_id.clone().filter(|_| resource_type == Some("api_key"));
        AuditEntry {
            log_id: Uuid::now_v7(),
            timestamp: now,
            tenant_id: note.tenant_id,
            key_id: key_id.or_else(|| self.actor.key_id.clone()).unwrap_or_default(),
            user_agent: self.user_agent.as_deref().map(|text| printable(text, 256)),
            source_ip: self.actor.source_ip.clone().unwrap_or_default(),
            operation: note.operation,
            resource_type: resource_type.unwrap_or_default().into(),
            resource_id,
            request_id: self.request_id.clone().unwrap_or_default(),
            trace_id: self.trace_id.clone(),
            status: note.status.into(),
            error_code: None,
            amount: note.amount.as_ref().map(RawJson::of),
            metadata: RawJson::of(&note.metadata),
            keep_until_ms: now.0 + retention_ms(days),
        }
    }
}
