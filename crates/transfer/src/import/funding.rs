//! Answers to funding requests. The reference stores only their figures, under a key that names no
//! tenant. The rest is in the audit entry, so the two are matched once both have been read.

use std::collections::BTreeMap;
use std::mem;

use anyhow::{Result, bail};
use cyclesd_ledger::{Answer, Idempotency, Namespace};
use cyclesd_protocol::admin::{AuditEntry, FundResponse, FundingOperation, TenantId};
use cyclesd_protocol::{BudgetScope, DAY_MS, IdempotencyKey, RawJson, Timestamp, Unit};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Importer;
use super::keyspace::Kind;
use super::redis::Record;

/// For how long the reference recognises a retry.
const REPLAY_MS: i64 = DAY_MS;

/// An answer outlives the time on its audit entry by the difference between two clocks.
const CLOCK_SLACK_MS: i64 = DAY_MS;

#[derive(Default)]
pub(super) struct Funding {
    results: BTreeMap<String, Outcome>,
    requests: Latest<Request>,
    bulk_actions: Latest<BulkAction>,
}

/// The newest audit entry for each tenant and idempotency key.
type Latest<T> = BTreeMap<(TenantId, IdempotencyKey), (Timestamp, T)>;

struct Outcome {
    /// Allocated, remaining, debt and spent, each before and after.
    figures: [i64; 8],
    keep_until_ms: i64,
    matched: bool,
}

#[derive(Deserialize)]
struct Request {
    idempotency_key: IdempotencyKey,
    scope: BudgetScope,
    unit: Unit,
    funding_operation: FundingOperation,
    amount: i64,
}

#[derive(Deserialize)]
struct BulkAction {
    idempotency_key: IdempotencyKey,
    action: FundingOperation,
    total_matched: u64,
    succeeded_ids: Vec<String>,
    failed_rows: Vec<Value>,
    skipped_rows: Vec<Value>,
}

impl Funding {
    pub fn observe(&mut self, entry: &AuditEntry, now: Timestamp) {
        let recent = entry.timestamp.0 >= now.0 - REPLAY_MS - CLOCK_SLACK_MS;
        if !recent || entry.status != 200 {
            return;
        }
        if entry.operation == "fundBudget"
            && let Ok(request) = entry.metadata.parse::<Request>()
        {
            keep_latest(&mut self.requests, entry, request.idempotency_key.clone(), request);
        } else if entry.operation == "bulkActionBudgets"
            && let Ok(action) = entry.metadata.parse::<BulkAction>()
        {
            keep_latest(&mut self.bulk_actions, entry, action.idempotency_key.clone(), action);
        }
    }

    fn answer(&mut self, tenant_id: &TenantId, at: Timestamp, sent: Request) -> Option<Answer> {
        let outcome = self.results.get_mut(&*sent.idempotency_key)?;
        outcome.matched = true;
        let figures = outcome.figures.map(|amount| sent.unit.of(amount));
        let response = FundResponse {
            operation: sent.funding_operation,
            previous_allocated: figures[0],
            new_allocated: figures[1],
            previous_remaining: figures[2],
            new_remaining: figures[3],
            previous_debt: figures[4],
            new_debt: figures[5],
            previous_spent: figures[6],
            new_spent: figures[7],
            timestamp: at,
        };
        let (scope, amount) = (Some(&**sent.scope.path()), Some(sent.unit.of(sent.amount)));
        let request =
            Idempotency::imported(tenant_id, Namespace::Fund, sent.idempotency_key, scope, amount);
        Some(request.answer(tenant_id, RawJson::of(&response), outcome.keep_until_ms))
    }

    /// The reference funds each row under the action's key, followed by the row's scope and unit.
    fn bulk_answer(&mut self, tenant_id: &TenantId, sent: BulkAction) -> Option<Answer> {
        let rows = format!("{}:tenant:{tenant_id}", sent.idempotency_key);
        let mut keep_until_ms = None;
        for (key, outcome) in self.results.range_mut(rows.clone()..) {
            let Some(rest) = key.strip_prefix(&rows) else { break };
            if rest.starts_with([':', '/']) {
                outcome.matched = true;
                keep_until_ms = keep_until_ms.max(Some(outcome.keep_until_ms));
            }
        }
        let succeeded: Value = sent.succeeded_ids.iter().map(|id| json!({"id": id})).collect();
        let response = json!({
            "action": sent.action, "total_matched": sent.total_matched, "succeeded": succeeded,
            "failed": sent.failed_rows, "skipped": sent.skipped_rows,
            "idempotency_key": sent.idempotency_key,
        });
        let namespace = Namespace::Bulk("budget");
        let request = Idempotency::imported(tenant_id, namespace, sent.idempotency_key, None, None);
        Some(request.answer(tenant_id, RawJson::of(&response), keep_until_ms?))
    }
}

fn keep_latest<T>(kept: &mut Latest<T>, entry: &AuditEntry, key: IdempotencyKey, seen: T) {
    let Ok(tenant_id) = entry.tenant_id.parse() else { return };
    let place = (tenant_id, key);
    if kept.get(&place).is_none_or(|(at, _)| *at < entry.timestamp) {
        kept.insert(place, (entry.timestamp, seen));
    }
}

impl Importer {
    pub(super) fn take_funding(&mut self, record: &Record) -> Result<()> {
        // Between debt and spent stands the over-limit flag.
        let numbers: Vec<i64> = record.text()?.split('|').flat_map(str::parse).collect();
        let Ok(figures) = numbers.try_into() else { bail!("it does not hold eight amounts") };
        let outcome = Outcome { figures, keep_until_ms: self.expiry_of(record), matched: false };
        self.funding.results.insert(record.id().into(), outcome);
        Ok(())
    }

    pub(super) fn match_funding(&mut self) {
        let (funding, mut answers) = (&mut self.funding, Vec::new());
        for ((tenant_id, _), (at, request)) in mem::take(&mut funding.requests) {
            answers.extend(funding.answer(&tenant_id, at, request));
        }
        for ((tenant_id, _), (_, action)) in mem::take(&mut funding.bulk_actions) {
            answers.extend(funding.bulk_answer(&tenant_id, action));
        }
        answers.iter().for_each(|_| self.report.count(Kind::Funding));
        self.pending.changes.answers.extend(answers);
        for (key, _) in funding.results.iter().filter(|(_, outcome)| !outcome.matched) {
            self.report.count(Kind::Funding);
            self.report.problem(
                format_args!(
                    "no audit entry says which budget was funded under the idempotency key {key}"
                ),
                "a retry of that request would be applied again",
            );
        }
    }
}
