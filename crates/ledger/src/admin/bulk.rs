//! What the three bulk actions share: the gates, and the account of every row.

use cyclesd_protocol::admin::{
    ADMIN_SENTINEL, ActorType, BulkKey, BulkResponse, MOST_MATCHES, RowOutcome, TenantId,
};
use cyclesd_protocol::{ApiError, Count, ErrorCode, RawJson};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{AuditNote, Idempotency, Namespace};

#[derive(Clone, Debug)]
pub struct Matches<R> {
    pub total: usize,
    /// Empty if `total` is above [`MOST_MATCHES`].
    pub rows: Vec<R>,
}

/// What each kind of bulk request has.
pub struct BulkKind<'a> {
    pub operation: &'static str,
    pub resource_type: &'static str,
    pub action: &'static str,
    pub key: &'a BulkKey,
    pub expected_count: Option<Count>,
    /// How many rows the request names, if it does.
    pub named: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Bulk {
    pub idempotency: Idempotency,
    /// Joins the events of all its rows.
    pub correlation_id: String,
    note: AuditNote,
    expected_counts: [Option<usize>; 2],
    response: BulkResponse,
    started_ms: i64,
}

impl Bulk {
    /// `owner` is the one whose lock the transaction holds.
    pub fn new(
        owner: &TenantId,
        kind: BulkKind<'_>,
        request: &impl Serialize,
        request_id: &str,
        started_ms: i64,
    ) -> Self {
        let BulkKind { operation, resource_type, action, key, expected_count, named } = kind;
        let mut sent = json!(request);
        if let Some(filter) = sent["filter"].as_object_mut() {
            filter.retain(|_, value| !value.is_null());
        }
        // The protocol asks for this, although no tenant's key can call these routes.
        sent["actor_type"] = json!(ActorType::AdminOnBehalfOf);
        let tenant_id = if *owner == TenantId::SYSTEM { ADMIN_SENTINEL } else { owner };
        let long_key = key.parse().expect("a bulk key is a short idempotency key");
        let verb = action.to_lowercase();
        Self {
            idempotency: Idempotency::new(
                owner,
                Namespace::Bulk(resource_type),
                &long_key,
                request,
            ),
            correlation_id: format!("{resource_type}_bulk_action:{verb}:{request_id}"),
            note: AuditNote::new(operation, tenant_id, resource_type, "bulk-action").with(sent),
            expected_counts: [named, expected_count.map(|it| it.get() as usize)],
            response: BulkResponse {
                action: action.into(),
                total_matched: 0,
                succeeded: Vec::new(),
                failed: Vec::new(),
                skipped: Vec::new(),
                idempotency_key: key.clone(),
            },
            started_ms,
        }
    }

    pub fn note_of_replay(&self) -> AuditNote {
        self.note.clone().with(json!({"replayed": true}))
    }

    /// The rows, if there are few enough of them and as many as the caller expects.
    pub fn gate<R>(&mut self, Matches { total, rows }: Matches<R>) -> Result<Vec<R>, ApiError> {
        let refusal = if total > MOST_MATCHES {
            let message = format!(
                "The filter matches {total} rows, and one action takes at most {MOST_MATCHES}"
            );
            ApiError::new(ErrorCode::LimitExceeded, message).with_status(400)
        } else if let Some(expected) =
            self.expected_counts.into_iter().flatten().find(|&it| it != total)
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

    /// Returns the answer's body, and the entry that accounts for every row.
    pub fn finish(self, now_ms: i64) -> (RawJson, AuditNote) {
        let body = RawJson::of(&self.response);
        let BulkResponse { total_matched, succeeded, failed, skipped, .. } = self.response;
        let note = self.note.with(json!({
            "total_matched": total_matched,
            "succeeded": succeeded.len(),
            "failed": failed.len(),
            "skipped": skipped.len(),
            "succeeded_ids": succeeded.into_iter().map(|row| row.id).collect::<Value>(),
            "failed_rows": failed,
            "skipped_rows": skipped,
            "duration_ms": (now_ms - self.started_ms).max(0),
        }));
        (body, note)
    }
}
