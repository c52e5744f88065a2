//! Answers that the reference keeps under keys of their own. Those of reserves, settlements and
//! direct events come with their records.

use anyhow::{Context, Result, anyhow, bail, ensure};
use cyclesd_ledger::{Idempotency, Namespace};
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{ExtendResponse, IdempotencyKey, RawJson, ReservationStatus};

use super::Importer;
use super::fields::Document;
use super::redis::Record;
use super::snapshot::Snapshot;
use super::tenants::tenant_id;

pub(super) fn idempotency_key(text: &str) -> Result<IdempotencyKey> {
    text.parse().map_err(|problem| anyhow!("its idempotency key {problem}"))
}

fn split(text: &str) -> Result<(&str, &str)> {
    text.split_once(':').context("its key has too few parts")
}

impl Importer {
    pub(super) fn take_answer(&mut self, record: &Record) -> Result<()> {
        let (tenant, rest) = split(record.id())?;
        let (operation, key) = split(rest)?;
        if operation == "event" {
            return Ok(());
        }
        self.report.count(record.kind);
        let (tenant_id, json) = (tenant_id(tenant)?, record.document()?);
        let (request, body) = match operation {
            "decide" => evaluation(&tenant_id, Namespace::Decide, key, &json)?,
            "reserve" | "dry_run" => evaluation(&tenant_id, Namespace::Reserve, key, &json)?,
            "extend" => extension(&tenant_id, key, record.text()?)?,
            _ => bail!("it answers no known operation"),
        };
        self.is_closed(&tenant_id)?;
        let answer = request.answer(&tenant_id, body, self.expiry_of(record));
        self.pending.changes.answers.push(answer);
        Ok(())
    }

    pub(super) fn take_bulk_answer(&mut self, record: &Record) -> Result<()> {
        let (endpoint, key) = split(record.id())?;
        let hash = record.hash()?;
        ensure!(hash.text("state") == Some("COMPLETE"), "the bulk action never finished");
        let rows = match endpoint {
            "tenants-bulk" => "tenant",
            "webhooks-bulk" => "webhook",
            // This copy is kept for minutes, and the funding that it stands for is kept for a day.
            "budgets-bulk" => return Ok(()),
            _ => bail!("it answers no known operation"),
        };
        self.report.count(record.kind);
        let (owner, key) = (TenantId::SYSTEM, idempotency_key(key)?);
        let request = Idempotency::imported(&owner, Namespace::Bulk(rows), key, None, None);
        let answer = request.answer(&owner, hash.object("response")?, self.expiry_of(record));
        self.pending.changes.answers.push(answer);
        Ok(())
    }
}

/// The stored body is the one that was sent.
fn evaluation(
    tenant_id: &str,
    namespace: Namespace,
    key: &str,
    json: &Document<'_>,
) -> Result<(Idempotency, RawJson)> {
    let scopes: Vec<String> = json.list("affected_scopes")?.unwrap_or_default();
    let (scope, amount) = (scopes.last().map(String::as_str), json.optional("reserved")?);
    let request = Idempotency::imported(tenant_id, namespace, idempotency_key(key)?, scope, amount);
    Ok((request, json.to_json()))
}

fn extension(tenant_id: &str, id_and_key: &str, text: &str) -> Result<(Idempotency, RawJson)> {
    let (reservation_id, key) = split(id_and_key)?;
    let snapshot = Snapshot::read(Some(text));
    let response = ExtendResponse {
        status: ReservationStatus::Active,
        expires_at_ms: snapshot.expires_at.context("expires_at_ms is missing")?.0,
        // Each replay works it out anew.
        remaining_ttl_ms: 0,
        balances: snapshot.estimate_unit.map(|unit| snapshot.balances(unit)).unwrap_or_default(),
    };
    let namespace = Namespace::Extend(reservation_id.parse().context("its reservation's id")?);
    let request = Idempotency::imported(tenant_id, namespace, idempotency_key(key)?, None, None);
    Ok((request, RawJson::of(&response)))
}
