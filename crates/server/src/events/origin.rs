use cyclesd_ledger::Occurrence;
use cyclesd_protocol::Timestamp;
use cyclesd_protocol::admin::{ActorType, Event, EventActor, TenantId};
use uuid::Uuid;

use super::new_id;
use crate::http::{Call, Plane};

/// Who or what causes an event.
#[derive(Clone)]
pub(crate) struct Origin {
    actor: EventActor,
    source: &'static str,
    request_id: Option<String>,
    trace_id: String,
    trace_flags: Option<String>,
}

impl Origin {
    pub fn of(call: &Call) -> Self {
        Self {
            actor: EventActor {
                r#type: call.actor_type(),
                key_id: call.key().map(|key| key.key_id.clone()),
                source_ip: Some(call.source.to_string()),
            },
            source: if call.plane == Plane::Admin { "cycles-admin" } else { "cycles-server" },
            request_id: Some(call.ids.request_id().into()),
            trace_id: call.ids.trace_id().into(),
            trace_flags: call.ids.trace_flags.map(|flags| format!("{flags:02x}")),
        }
    }

    pub fn background(source: &'static str) -> Self {
        Self {
            actor: EventActor { r#type: ActorType::System, key_id: None, source_ip: None },
            source,
            request_id: None,
            trace_id: Uuid::new_v4().simple().to_string(),
            trace_flags: None,
        }
    }

    pub fn event(
        &self,
        tenant_id: &TenantId,
        timestamp: Timestamp,
        occurrence: Occurrence,
    ) -> Event {
        let Self { actor, source, request_id, trace_id, trace_flags } = self.clone();
        let Occurrence { event_type, scope, data, correlation_id, trigger } = occurrence;
        Event {
            event_id: new_id("evt"),
            event_type,
            category: event_type.category(),
            timestamp,
            tenant_id: tenant_id.clone(),
            scope,
            actor,
            source: source.into(),
            data,
            correlation_id,
            request_id,
            trace_id,
            trace_flags,
            trigger,
        }
    }
}
