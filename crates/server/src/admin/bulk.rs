//! What the three bulk actions share: the replay, the gates, and the account of every row.

use std::time::Instant;

use cyclesd_ledger::{Idempotency, Namespace};
use cyclesd_protocol::admin::{
    ADMIN_SENTINEL, ActorType, BulkKey, BulkResponse, RowOutcome, TenantId,
};
use cyclesd_protocol::{ApiError, Count, ErrorCode, MINUTE_MS, RawJson, Shaped};
use cyclesd_store::{MOST_MATCHES, Matches, Result, answers};
use serde::Serialize;
use serde_json::{Value, json};

use super::Deed;
use super::audited::Locked;

pub(super) const REPLAY_MS: i64 = 15 * MINUTE_MS;

pub(super) type BulkAnswer = Shaped<BulkResponse>;

pub(super) struct Bulk {
    owner: TenantId,
    idempotency: Idempotency,
    deed: Deed,
    expected_count: Option<Count>,
    response: BulkResponse,
    started: Instant,
}

/// What each kind of bulk request has.
pub(super) struct Envelope<'a> {
    pub operation: &'static str,
    pub resource_type: &'static str,
    pub action: &'static str,
    pub key: &'a BulkKey,
    pub expected_count: Option<Count>,
}

impl Bulk {
    /// `owner` is the one whose lock the transaction holds.
    pub fn new(owner: TenantId, envelope: Envelope<'_>, request: &impl Serialize) -> Self {
        let Envelope { operation, resource_type, action, key, expected_count } = envelope;
        let mut sent = json!(request);
        if let Some(filter) = sent["filter"].as_object_mut() {
            filter.retain(|_, value| !value.is_null());
        }
        // The protocol asks for this, although no tenant's key can call these routes.
        sent["actor_type"] = json!(ActorType::AdminOnBehalfOf);
        let tenant_id = if owner == TenantId::SYSTEM { ADMIN_SENTINEL } else { &owner };
        let long_key = key.parse().expect("a bulk key is a short idempotency key");
        Self {
            idempotency: Idempotency::new(
                &owner,
                Namespace::Bulk(resource_type),
                &long_key,
                request,
            ),
            deed: Deed::new(operation, tenant_id, resource_type, "bulk-action").with(sent),
            owner,
            expected_count,
            response: BulkResponse {
                action: action.into(),
                total_matched: 0,
                succeeded: Vec::new(),
                failed: Vec::new(),
                skipped: Vec::new(),
                idempotency_key: key.clone(),
            },
            started: Instant::now(),
        }
    }

    pub async fn original(&self, locked: &Locked) -> Result<Option<RawJson>> {
        let earlier = answers::by_key_hashes(&locked.tx, [&self.idempotency.key_hash]).await?;
        Ok(self.idempotency.replay(&self.owner, &earlier, locked.now.0)?.cloned())
    }

    pub fn replay(self, original: RawJson) -> (BulkAnswer, Deed) {
        (original.into(), self.deed.with(json!({"replayed": true})))
    }

    /// The rows, if there are few enough of them and as many as the caller expects.
    pub fn gate<R>(&mut self, Matches { total, rows }: Matches<R>) -> Result<Vec<R>, ApiError> {
        let refusal = if total > MOST_MATCHES {
            let message = format!(
                "The filter matches {total} rows, and one action takes at most {MOST_MATCHES}"
            );
            ApiError::new(ErrorCode::LimitExceeded, message).with_status(400)
        } else if let Some(expected) =
            self.expected_count.map(Count::get).filter(|&it| it != total as i64)
        {
            ApiError::new(
                ErrorCode::CountMismatch,
                format!("The filter matches {total} rows, not {expected}"),
            )
        } else {
            self.response.total_matched = total;
            return Ok(rows);
        };
        Err(refusal.with_details(&json!({"total_matched": total})))
    }

    /// `Ok(false)` means that the row was as asked already.
    pub fn record(&mut self, id: impl ToString, outcome: Result<bool, ApiError>) {
        let row = RowOutcome { id: id.to_string(), ..RowOutcome::default() };
        match outcome {
            Ok(true) => self.response.succeeded.push(row),
            Ok(false) => self
                .response
                .skipped
                .push(RowOutcome { reason: Some("ALREADY_IN_TARGET_STATE".into()), ..row }),
            Err(ApiError { code, message, .. }) => {
                let named = matches!(code, ErrorCode::BudgetExceeded | ErrorCode::TenantClosed);
                let error_code =
                    Some(if named { code.as_str() } else { "INVALID_TRANSITION" }.into());
                self.response.failed.push(RowOutcome { error_code, message: Some(message), ..row });
            }
        }
    }

    /// What joins the events of all its rows.
    pub fn correlation_id(&self, locked: &Locked, rows: &str) -> String {
        format!(
            "{rows}_bulk_action:{}:{}",
            self.response.action.to_lowercase(),
            locked.call.ids.request_id()
        )
    }

    pub fn finish(self, locked: &Locked, replay_ms: i64) -> Result<(BulkAnswer, Deed)> {
        let body = RawJson::of(&self.response);
        answers::insert(
            &locked.tx,
            &[self.idempotency.answer(&self.owner, body.clone(), locked.now.0 + replay_ms)],
        )?;
        let BulkResponse { total_matched, succeeded, failed, skipped, .. } = self.response;
        let deed = self.deed.with(json!({
            "total_matched": total_matched,
            "succeeded": succeeded.len(),
            "failed": failed.len(),
            "skipped": skipped.len(),
            "succeeded_ids": succeeded.into_iter().map(|row| row.id).collect::<Value>(),
            "failed_rows": failed,
            "skipped_rows": skipped,
            "duration_ms": self.started.elapsed().as_millis() as u64,
        }));
        Ok((body.into(), deed))
    }
}
