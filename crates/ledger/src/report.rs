//! The events and counts that commands leave in a book.

use std::sync::Arc;

use cyclesd_protocol::admin::EventType;
use cyclesd_protocol::{ApiError, Denial, ErrorCode, ScopePath, Timestamp};
use serde_json::{Value, json};

use crate::book::Entry;
use crate::{Book, Intent, Occurrence, Reservation, Throttle};

/// Bounds what can repeat at a scope without any money moving: an error code, or an event type.
pub type EventThrottle = Arc<Throttle<(ScopePath, &'static str)>>;

/// How often things happened in one book. Replays are not counted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Reserves, dry runs and decides, granted or denied.
    pub attempts: u64,
    pub denials: u64,
    /// Reservations that were committed, released or expired.
    pub endings: u64,
    pub expiries: u64,
    /// Lapsed holds whose rows contradict each other.
    pub set_aside: u64,
    pub overdrafts: u64,
    /// Requests that were refused or stored in part, for the bound on storage.
    pub over_storage: u64,
}

impl Book {
    pub(crate) fn may_repeat(&mut self, scope: &ScopePath, kind: &'static str) -> bool {
        let kind = (scope.clone(), kind);
        self.throttle.admits(&kind, self.now_ms)
            && Arc::make_mut(&mut self.throttle).admit(kind, self.now_ms)
    }

    /// Reports what the ledgers touched by the last command have crossed.
    pub(crate) fn report_crossings(&mut self) {
        for index in 0..self.touched.len() {
            let (ledger, before) = self.touched[index];
            for occurrence in self.budget(ledger).crossings(&before, &self.terms.thresholds) {
                // Holds that come and go can exhaust a ledger on every request.
                let repeats = occurrence.event_type == EventType::BudgetExhausted;
                let scope = self.budget(ledger).scope.clone();
                if !repeats || self.may_repeat(&scope, occurrence.event_type.as_str()) {
                    self.occurrences.push(occurrence);
                }
            }
        }
        self.touched.clear();
    }

    /// Counts a denial. Returns whether it is among the few that are also recorded.
    pub(crate) fn report_denial(
        &mut self,
        intent: &Intent,
        reason: ErrorCode,
        error: &ApiError,
    ) -> bool {
        self.tally.attempts += 1;
        self.tally.denials += 1;
        if !self.may_repeat(&intent.scope_path, reason.as_str()) {
            return false;
        }
        let blocker = error.denial().map_or(&intent.scope_path, Denial::scope);
        let (ledger, policy_id) = match error.denial() {
            Some(Denial::Ledger(ledger)) => (Some(ledger), None),
            Some(Denial::RateLimit { policy_id, .. }) => (None, Some(policy_id)),
            _ => (None, None),
        };
        let data = json!({
            "scope": blocker, "unit": intent.unit, "reason_code": reason,
            "requested_amount": intent.amount, "remaining": ledger.map(|it| it.remaining),
            "obstacle": ledger.map(|it| it.obstacle),
            "policy_id": policy_id, "action": intent.action, "subject": self.kept(&intent.subject),
        });
        let occurrence = Occurrence::new(EventType::ReservationDenied, data).at(&intent.scope_path);
        self.occurrences.push(occurrence.of_ledger(blocker, intent.unit));
        true
    }

    pub(crate) fn report_expiry(&mut self, entry: Entry) {
        let reservation = self.reservation(entry);
        let data = json!({
            "created_at": Timestamp(reservation.created_at_ms),
            "expired_at": Timestamp(reservation.expires_at_ms),
            "ttl_ms": reservation.expires_at_ms - reservation.created_at_ms,
            "extensions_used": reservation.extensions_used,
        });
        self.occurrences.push(reservation.report(EventType::ReservationExpired, data));
        self.tally.endings += 1;
        self.tally.expiries += 1;
    }
}

impl Reservation {
    /// An event about this reservation. What identifies it is added to `data`.
    pub(crate) fn report(&self, event_type: EventType, mut data: Value) -> Occurrence {
        data["reservation_id"] = json!(self.reservation_id);
        data["scope"] = json!(self.scope_path);
        data["unit"] = json!(self.unit);
        data["estimated_amount"] = json!(self.estimate);
        let occurrence = Occurrence::new(event_type, data).at(&self.scope_path);
        occurrence.correlated(format!("reservation:{}", self.reservation_id))
    }
}
