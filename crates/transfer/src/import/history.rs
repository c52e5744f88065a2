//! Audit entries, events and evidence.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use cyclesd_evidence::Envelope;
use cyclesd_protocol::admin::{
    ADMIN_SENTINEL, ActorType, AuditEntry, Event, EventActor, EventType, TenantId,
    UNAUTHENTICATED_SENTINEL,
};
use cyclesd_protocol::{RawJson, ScopePath, Timestamp};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::Importer;
use super::fields::Document;
use super::redis::Record;
use super::reservations::evidence_id;

/// Older records have none, and get one that follows from `id`.
pub(super) fn trace_id(json: &Document<'_>, id: &str) -> Result<String> {
    Ok(json.text("trace_id")?.unwrap_or_else(|| hex::encode(&Sha256::digest(id)[..16])))
}

impl Importer {
    pub(super) fn take_audit_entry(&mut self, record: &Record) -> Result<()> {
        let json = record.document()?;
        let timestamp: Timestamp = json.required("timestamp")?;
        let text = |name| json.text(name).map(Option::unwrap_or_default);
        let error_code = json.text("error_code")?.and_then(|code| code.parse().ok());

        // What has no column of its own is kept in the metadata.
        let mut metadata: BTreeMap<String, &RawValue> =
            json.optional("metadata")?.unwrap_or_default();
        let unknown_code = error_code.is_none().then_some("error_code");
        for name in ["log_id", "subject", "action"].into_iter().chain(unknown_code) {
            metadata.extend(json.optional(name)?.map(|value| (format!("imported_{name}"), value)));
        }
        let digest = Sha256::digest(record.id());
        let entry = AuditEntry {
            log_id: uuid::Builder::from_unix_timestamp_millis(
                timestamp.0.unsigned_abs(),
                &std::array::from_fn(|index| digest[index]),
            )
            .into_uuid(),
            timestamp,
            tenant_id: match json.text("tenant_id")? {
                None => ADMIN_SENTINEL.into(),
                Some(old) if old == "<unauthenticated>" => UNAUTHENTICATED_SENTINEL.into(),
                Some(tenant_id) => tenant_id,
            },
            key_id: text("key_id")?,
            user_agent: json.text("user_agent")?,
            source_ip: text("source_ip")?,
            operation: text("operation")?,
            resource_type: text("resource_type")?,
            resource_id: json.text("resource_id")?,
            request_id: text("request_id")?,
            trace_id: trace_id(&json, record.id())?,
            status: json.required("status")?,
            error_code,
            amount: json.raw_json("amount"),
            metadata: RawJson::of(&metadata),
            keep_until_ms: self.expiry_of(record),
        };
        self.funding.observe(&entry, self.now);
        self.pending.audit.push(entry);
        Ok(())
    }

    pub(super) fn take_event(&mut self, record: &Record) -> Result<()> {
        let json = record.document()?;
        let event_type: EventType = json.required("event_type")?;
        let owner = json.text("tenant_id")?.and_then(|id| id.parse().ok());
        let nobody = EventActor { r#type: ActorType::System, key_id: None, source_ip: None };
        self.pending.events.push(Event {
            event_id: record.id().into(),
            event_type,
            category: event_type.category(),
            timestamp: json.required("timestamp")?,
            tenant_id: owner.unwrap_or(TenantId::SYSTEM),
            scope: json.text("scope")?.map(|scope| ScopePath::from_stored(&scope)),
            actor: json.optional("actor")?.unwrap_or(nobody),
            source: json.text("source")?.unwrap_or_default(),
            data: json.raw_json("data").unwrap_or_else(|| Document::default().to_json()),
            correlation_id: json.text("correlation_id")?,
            request_id: json.text("request_id")?,
            trace_id: trace_id(&json, record.id())?,
            trace_flags: None,
            trigger: None,
        });
        Ok(())
    }

    /// It is kept byte for byte.
    pub(super) fn take_envelope(&mut self, record: &Record) -> Result<()> {
        let evidence_id = evidence_id(Some(record.id()))?.context("it has no id")?;
        let document = record.document()?;
        self.pending.envelopes.push(Envelope {
            evidence_id,
            issued_at_ms: document.required("issued_at_ms")?,
            signer_did: document.text("signer_did")?.unwrap_or_default(),
            body: record.text()?.into(),
        });
        Ok(())
    }
}
