//! Signed evidence of what a command was answered.

use cyclesd_evidence::canonical;
use cyclesd_protocol::{
    ApiError, ErrorCode, ErrorResponse, EvidenceId, EvidenceRef, ReserveResponse, SettleResponse,
};
use serde::Serialize;

use crate::{Book, Command, Operation, Reply, Success};

/// What evidence says of the request. Only commands that get evidence have one.
#[derive(Clone, Debug)]
pub struct Witness {
    request: String,
    request_id: String,
    trace_id: String,
}

impl Witness {
    pub fn new(
        request: &impl Serialize,
        request_id: &str,
        trace_id: &str,
    ) -> Result<Self, ApiError> {
        let request = canonical(request).map_err(|problem| {
            ApiError::invalid("metadata", format!("cannot be signed as evidence: {problem}"))
        })?;
        Ok(Self { request, request_id: request_id.into(), trace_id: trace_id.into() })
    }
}

/// The refusals that say something of a budget or a reservation.
pub(crate) fn is_attested(code: ErrorCode) -> bool {
    use ErrorCode::*;
    matches!(
        code,
        BudgetExceeded
            | BudgetFrozen
            | BudgetClosed
            | ReservationExpired
            | ReservationFinalized
            | OverdraftLimitExceeded
            | DebtOutstanding
            | UnitMismatch
            | TenantClosed
    )
}

impl Operation {
    /// The artifact type and the endpoint, for the operations that get evidence.
    fn attested_as(&self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Decide(_) => Some(("decide", "/v1/decide")),
            Self::DryRun(_) | Self::Reserve(_) => Some(("reserve", "/v1/reservations")),
            Self::Commit(..) => Some(("commit", "/v1/reservations/{reservation_id}/commit")),
            Self::Release(..) => Some(("release", "/v1/reservations/{reservation_id}/release")),
            _ => None,
        }
    }
}

impl Book {
    /// Gives a reserve or a settlement its evidence: new, or that of the answer that it replays.
    pub(crate) fn attest_success(&mut self, command: &Command, success: &mut Success) {
        let Some(notary) = self.terms.notary.clone() else { return };
        let (reservation_id, is_reserve) = match (&success.reply, command.operation.target()) {
            (Reply::Reserved(response), _) => (response.reservation_id, true),
            (Reply::Settled(_), Some(id)) => (id, false),
            _ => return,
        };
        let Ok(entry) = self.entry(reservation_id) else { return };
        match &mut success.reply {
            _ if success.replayed => {}
            Reply::Reserved(response) => {
                // It differs in each replay, so it is not attested.
                let remaining_ttl_ms = response.remaining_ttl_ms.take();
                self.reservation_mut(entry).reserve_evidence = self.attest(command, response, None);
                response.remaining_ttl_ms = remaining_ttl_ms;
            }
            reply => {
                self.reservation_mut(entry).settlement_evidence = self.attest(command, reply, None)
            }
        }
        let reservation = self.reservation(entry);
        let id =
            if is_reserve { reservation.reserve_evidence } else { reservation.settlement_evidence };
        if let Reply::Reserved(ReserveResponse { cycles_evidence, .. })
        | Reply::Settled(SettleResponse { cycles_evidence, .. }) = &mut success.reply
        {
            *cycles_evidence = id.map(|id| notary.reference(&id));
        }
    }

    pub(crate) fn attest_answer(
        &mut self,
        command: &Command,
        answer: &impl Serialize,
    ) -> Option<EvidenceRef> {
        let id = self.attest(command, answer, None)?;
        Some(self.terms.notary.as_ref()?.reference(&id))
    }

    pub(crate) fn attest_refusal(
        &mut self,
        command: &Command,
        error: &ApiError,
    ) -> Option<EvidenceRef> {
        let Witness { request_id, trace_id, .. } = command.witness.as_ref()?;
        let id = self.attest(
            command,
            &ErrorResponse::new(error, request_id, trace_id),
            Some(error.status),
        )?;
        Some(self.terms.notary.as_ref()?.reference(&id))
    }

    /// The payload's members are written in their canonical order.
    fn attest(
        &mut self,
        command: &Command,
        response: &impl Serialize,
        refusal: Option<u16>,
    ) -> Option<EvidenceId> {
        // Evidence holds the whole request, or there is none.
        let witness = command.witness.as_ref().filter(|_| !self.abridging)?;
        let notary = self.terms.notary.as_ref()?;
        let (artifact, endpoint) = command.operation.attested_as()?;
        let failure = refusal
            .map(|status| format!(r#""endpoint":"POST {endpoint}","http_status":{status},"#));
        let target = command.operation.target().map(|id| format!(r#""reservation_id":"{id}","#));
        let payload = format!(
            r#"{{{}"request":{},{}"response":{}}}"#,
            failure.unwrap_or_default(),
            witness.request,
            target.unwrap_or_default(),
            canonical(response).expect("responses hold only strings and integers"),
        );
        let artifact = if refusal.is_some() { "error" } else { artifact };
        let issued_at_ms = self.now_ms.max(self.terms.signing_since_ms);
        let envelope = notary.sign(artifact, &payload, &witness.trace_id, issued_at_ms);
        Some(self.changes.evidence.push_mut(envelope).evidence_id)
    }
}
