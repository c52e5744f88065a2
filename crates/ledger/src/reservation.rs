//! A reservation's record, from which every reply about it is built.

use cyclesd_evidence::Notary;
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{
    AffectedScopes, ApiError, Balance, DAY_MS, Decision, ErrorCode, EvidenceId, IdempotencyKey,
    OveragePolicy, RawJson, ReservationDetail, ReservationEvidence, ReservationStatus,
    ReserveResponse, ScopePath, SettleResponse, Text, Timestamp, Unit, string_enum,
};
use uuid::Uuid;

use crate::{Figures, Fingerprint, Tokens, Unbooked};

#[derive(Clone, Debug)]
pub struct Reservation {
    pub reservation_id: Uuid,
    pub tenant_id: TenantId,
    pub key_hash: i64,
    pub status: ReservationStatus,
    pub unit: Unit,
    pub estimate: i64,
    pub overage_policy: OveragePolicy,
    pub created_at_ms: i64,
    pub expires_at_ms: i64,
    pub grace_period_ms: i64,
    pub extensions_left: i64,
    pub extensions_used: i64,
    pub scope_path: ScopePath,
    /// The ledgers that hold the estimate. Budgets created later are untouched by settlement.
    pub held_scopes: Vec<ScopePath>,
    pub idempotency_key: IdempotencyKey,
    pub fingerprint: Fingerprint,
    /// With `granted_figures`, what a replay of the reserve must say, whatever has happened since.
    pub granted_ttl_ms: i64,
    pub granted_figures: Vec<Figures>,
    /// When it was committed, released or expired.
    pub finished_at_ms: Option<i64>,
    pub actual: Option<i64>,
    pub charged: Option<i64>,
    pub settlement_key: Option<IdempotencyKey>,
    pub settlement_fingerprint: Option<Fingerprint>,
    pub settled_figures: Option<Vec<Figures>>,
    pub release_reason: Option<Text<256>>,
    pub reserve_evidence: Option<EvidenceId>,
    pub settlement_evidence: Option<EvidenceId>,
    pub subject: RawJson,
    pub action: RawJson,
    pub caps: Option<RawJson>,
    pub unbooked: Unbooked,
    pub tokens: Tokens,
}

string_enum!(Attached {
    Metadata = "metadata",
    CommittedMetadata = "committed_metadata",
    Metrics = "metrics",
});

/// Free-form JSON that came with a reserve or its commit.
#[derive(Clone, Debug)]
pub struct Attachment {
    pub reservation_id: Uuid,
    pub field: Attached,
    pub tenant_id: TenantId,
    pub json: RawJson,
}

/// An active reservation's place in its tenant's expiry order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hold {
    pub tenant_id: TenantId,
    pub lapses_at_ms: i64,
    pub reservation_id: Uuid,
}

impl Reservation {
    pub fn not_found() -> ApiError {
        ApiError::new(ErrorCode::NotFound, "Reservation not found")
    }

    /// The last instant at which it can be committed.
    pub(crate) fn lapses_at_ms(&self) -> i64 {
        self.expires_at_ms + self.grace_period_ms
    }

    pub(crate) fn replays_until_ms(&self) -> i64 {
        self.lapses_at_ms().max(self.created_at_ms + DAY_MS)
    }

    pub fn hold(&self) -> Option<Hold> {
        (self.status == ReservationStatus::Active).then(|| Hold {
            tenant_id: self.tenant_id.clone(),
            lapses_at_ms: self.lapses_at_ms(),
            reservation_id: self.reservation_id,
        })
    }

    pub(crate) fn require_active(&self) -> Result<(), ApiError> {
        match self.status {
            ReservationStatus::Active => Ok(()),
            ReservationStatus::Expired => Err(self.expired()),
            status => {
                let message = format!("Reservation {} is already {status}", self.reservation_id);
                Err(ApiError::new(ErrorCode::ReservationFinalized, message))
            }
        }
    }

    pub fn expired(&self) -> ApiError {
        let at = Timestamp(self.expires_at_ms);
        let message = format!("Reservation {} expired at {at}", self.reservation_id);
        ApiError::new(ErrorCode::ReservationExpired, message)
    }

    /// What is left, now, of a lease that was granted until `expires_at_ms`.
    pub(crate) fn remaining_ttl_ms(&self, expires_at_ms: i64, now_ms: i64) -> i64 {
        if self.status == ReservationStatus::Active { (expires_at_ms - now_ms).max(0) } else { 0 }
    }

    pub(crate) fn balances(&self, figures: &[Figures]) -> Vec<Balance> {
        let ledgers = self.held_scopes.iter().zip(figures);
        ledgers.map(|(scope, figures)| figures.balance(scope, self.unit)).collect()
    }

    pub(crate) fn reserve_response(&self, now_ms: i64) -> ReserveResponse {
        let expires_at_ms = self.created_at_ms + self.granted_ttl_ms;
        ReserveResponse {
            decision: Decision::granting(&self.caps),
            caps: self.caps.clone(),
            reservation_id: self.reservation_id,
            reserved: self.unit.of(self.estimate),
            expires_at_ms,
            remaining_ttl_ms: Some(self.remaining_ttl_ms(expires_at_ms, now_ms)),
            scope_path: self.scope_path.clone(),
            affected_scopes: AffectedScopes(self.scope_path.clone()),
            balances: self.balances(&self.granted_figures),
            cycles_evidence: None,
        }
    }

    pub(crate) fn settle_response(&self) -> SettleResponse {
        let released = match self.charged {
            Some(charged) => (charged < self.estimate).then(|| self.estimate - charged),
            None => Some(self.estimate),
        };
        SettleResponse {
            status: self.status,
            charged: self.charged.map(|amount| self.unit.of(amount)),
            released: released.map(|amount| self.unit.of(amount)),
            balances: self.balances(self.settled_figures.as_deref().unwrap_or_default()),
            cycles_evidence: None,
        }
    }

    /// With a `notary`, the detail points to the reservation's evidence.
    pub fn into_detail(
        self,
        attachments: &[Attachment],
        notary: Option<&Notary>,
    ) -> ReservationDetail {
        let attached = |field| {
            let found = attachments
                .iter()
                .find(|it| it.reservation_id == self.reservation_id && it.field == field);
            found.map(|attachment| attachment.json.clone())
        };
        let reference = |id: Option<EvidenceId>| Some(notary?.reference(&id?));
        let settled_as =
            |status| reference(self.settlement_evidence.filter(|_| self.status == status));
        let evidence = notary.and(self.reserve_evidence.or(self.settlement_evidence)).map(|_| {
            ReservationEvidence {
                reserve: reference(self.reserve_evidence),
                commit: settled_as(ReservationStatus::Committed),
                release: settled_as(ReservationStatus::Released),
            }
        });
        ReservationDetail {
            evidence,
            reservation_id: self.reservation_id,
            status: self.status,
            idempotency_key: self.idempotency_key,
            subject: self.subject,
            action: self.action,
            reserved: self.unit.of(self.estimate),
            committed: self.charged.map(|amount| self.unit.of(amount)),
            created_at_ms: self.created_at_ms,
            expires_at_ms: self.expires_at_ms,
            finalized_at_ms: self
                .finished_at_ms
                .filter(|_| self.status != ReservationStatus::Expired),
            affected_scopes: AffectedScopes(self.scope_path.clone()),
            scope_path: self.scope_path,
            metadata: attached(Attached::Metadata),
            committed_metadata: attached(Attached::CommittedMetadata),
        }
    }
}
