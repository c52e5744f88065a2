use anyhow::Result;
use cyclesd_ledger::{DirectEvent, Idempotency, Namespace};
use cyclesd_protocol::{DAY_MS, DirectEventResponse, RawJson, ScopePath};

use super::Importer;
use super::keyspace::Kind;
use super::redis::Record;
use super::reservations::{action, budgeted_scopes, count, instant, tokens};
use super::snapshot::Snapshot;

pub(super) const FIELDS: &[&str] = &[
    "tenant",
    "subject_json",
    "action_json",
    "amount",
    "charged_amount",
    "unit",
    "scope_path",
    "budgeted_scopes",
    "affected_scopes",
    "created_at",
    "idempotency_key",
    "metrics_json",
    "client_time_ms",
    "metadata_json",
    "event_response_json",
];

/// For how long the reference recognises a retry.
const REPLAY_MS: i64 = 7 * DAY_MS;

impl Importer {
    pub(super) fn take_direct_event(&mut self, record: &Record) -> Result<()> {
        let hash = record.hash()?;
        let actual = count(&hash, "amount")?;
        let event = DirectEvent {
            event_id: record.id().parse()?,
            tenant_id: hash.required("tenant")?,
            created_at_ms: instant(&hash, "created_at")?,
            idempotency_key: hash.required("idempotency_key")?,
            unit: hash.required("unit")?,
            actual,
            charged: hash.optional("charged_amount")?.unwrap_or(actual).clamp(0, actual),
            scope_path: ScopePath::from_stored(&hash.required::<String>("scope_path")?),
            charged_scopes: budgeted_scopes(&hash)?,
            client_time_ms: hash.optional("client_time_ms")?,
            subject: hash.object("subject_json")?,
            action: action(&hash)?,
            tokens: tokens(hash.text("metrics_json")),
            metrics: hash.raw_json("metrics_json")?,
            metadata: hash.raw_json("metadata_json")?,
        };
        self.is_closed(&event.tenant_id)?;

        let DirectEvent { event_id, tenant_id, unit, charged, .. } = &event;
        let replays_until_ms = event.created_at_ms + REPLAY_MS;
        if replays_until_ms >= self.now.0 {
            self.report.count(Kind::Answer);
            let response = DirectEventResponse {
                event_id: *event_id,
                charged: (*charged < actual).then_some(unit.of(*charged)),
                balances: Snapshot::read(hash.text("event_response_json")).balances(*unit),
            };
            let request = Idempotency::imported(
                tenant_id,
                Namespace::DirectEvent,
                event.idempotency_key.clone(),
                Some(&event.scope_path),
                Some(unit.of(actual)),
            );
            let answer = request.answer(tenant_id, RawJson::of(&response), replays_until_ms);
            self.pending.changes.answers.push(answer);
        }
        self.pending.line_items.push(event.imported_item());
        self.pending.changes.direct_events.push(event);
        Ok(())
    }
}
