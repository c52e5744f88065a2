//! Giving a retry the answer that its request first had.

use cyclesd_protocol::{ApiError, ErrorCode, ExtendResponse, RawJson, ReservationStatus};

use crate::{Book, Command, Idempotency, Operation, Reply};

impl Book {
    /// `None` for a request that is new.
    pub(crate) fn original_reply(&self, command: &Command) -> Result<Option<Reply>, ApiError> {
        let Command { idempotency, operation, .. } = command;
        let require_same = |original| idempotency.require_same(original, Some(operation));
        let target = operation.target().map(|id| self.entry(id)).transpose()?;
        let target = target.map(|entry| self.reservation(entry));
        // Live reserves and dry runs share their keys, so each is held against the other.
        if let Operation::Reserve(_) | Operation::DryRun(_) = operation
            && let Some(live) = self.reserved_with(idempotency)
        {
            require_same(&live.fingerprint)?;
            if let Operation::Reserve(_) = operation {
                return Ok(Some(Reply::Reserved(live.reserve_response(self.now_ms))));
            }
        }
        if let Some(settled) = target.filter(|it| match operation {
            Operation::Commit(..) => it.status == ReservationStatus::Committed,
            Operation::Release(..) => it.status == ReservationStatus::Released,
            _ => false,
        }) && settled.settlement_key.as_ref() == Some(&idempotency.key)
            && let Some(original) = &settled.settlement_fingerprint
        {
            require_same(original)?;
            return Ok(Some(Reply::Settled(settled.settle_response())));
        }

        let answers = self.changes.answers.iter().chain(&self.answers);
        let body =
            idempotency.replay(&self.tenant.tenant_id, Some(operation), answers, self.now_ms)?;
        Ok(match (operation, body.zip(target)) {
            (Operation::Reserve(_), _) => None,
            (_, Some((body, extended))) => {
                let mut response: ExtendResponse = body.parse().map_err(|_| {
                    ApiError::new(ErrorCode::InternalError, "The stored extension is unreadable")
                })?;
                response.remaining_ttl_ms =
                    extended.remaining_ttl_ms(response.expires_at_ms, self.now_ms);
                Some(Reply::Extended(response))
            }
            _ => body.cloned().map(Reply::Verbatim),
        })
    }

    /// Keeps the body for the retries that come within `window_ms`.
    pub(crate) fn remember(&mut self, key: &Idempotency, body: RawJson, window_ms: i64) -> Reply {
        if key.may_have_answer() {
            let answer = key.answer(&self.tenant.tenant_id, body.clone(), self.now_ms + window_ms);
            self.changes.answers.push(answer);
        }
        Reply::Verbatim(body)
    }
}
