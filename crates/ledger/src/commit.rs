//! Commit, and the steps of settling that release shares with it.

use cyclesd_protocol::admin::{ChargeKind, EventType};
use cyclesd_protocol::{ApiError, Counted, Denial, ErrorCode, OveragePolicy, ReservationStatus};
use serde_json::json;

use crate::apply::Stop;
use crate::book::Entry;
use crate::budget::in_unit;
use crate::charge::{Bill, Charge};
use crate::ledgers::Ledger;
use crate::operation::Commit;
use crate::{Attached, Book, Cost, Idempotency, Reply, Reservation, Success};

impl Book {
    pub(crate) fn commit(
        &mut self,
        idempotency: &Idempotency,
        entry: Entry,
        commit: &Commit,
    ) -> Result<Success, Stop> {
        self.tenant.require_open()?;
        self.note_late_cost(entry, commit.actual);
        self.reservation(entry).require_active()?;
        let Reservation { reservation_id, unit, estimate, overage_policy, unbooked, .. } =
            *self.reservation(entry);
        let actual = in_unit("actual", commit.actual, unit)?;
        self.require_not_lapsed(entry)?;
        if actual > estimate && overage_policy == OveragePolicy::Reject {
            self.note_refused_cost(entry, actual);
            let scope = self.reservation(entry).scope_path.clone();
            let (reserved, requested) = (estimate, actual);
            return Err(Denial::AboveEstimate { scope, unit, reserved, requested }.into());
        }

        let ledgers = self.held_ledgers(entry)?;
        let real_cost = actual.max(unbooked.uncharged());
        let bill = Bill {
            held: estimate,
            actual,
            for_allowances: real_cost,
            policy: overage_policy,
            reservation_id: Some(reservation_id),
        };
        let charge = self.charge(&ledgers, bill);
        if let Err(Stop::Refused(ApiError { code: ErrorCode::OverdraftLimitExceeded, .. })) = charge
        {
            self.note_refused_cost(entry, actual);
        }
        let Charge { charged, debt_incurred } = charge?;
        ledgers.iter().for_each(|&ledger| self.count_hold(ledger, -1));
        self.count_rate(&self.reservation(entry).scope_path.clone(), Counted::Commits);
        if actual > estimate {
            let data = json!({
                "actual_amount": actual, "overage": actual - estimate,
                "overage_policy": overage_policy, "debt_incurred": debt_incurred,
            });
            self.occurrences
                .push(self.reservation(entry).report(EventType::ReservationCommitOverage, data));
        }
        self.attach(reservation_id, Attached::Metrics, &commit.metrics);
        self.attach(reservation_id, Attached::CommittedMetadata, &commit.metadata);
        let reservation = self.reservation_mut(entry);
        (reservation.actual, reservation.charged) = (Some(actual), Some(charged));
        reservation.tokens = commit.tokens;
        let (call, cost) = (reservation.call(), Cost::of(real_cost, charged));
        self.reverse(&call, unbooked.uncharged(), unbooked.unsettled());
        self.append_charge(ChargeKind::Commit, call, (cost, commit.tokens), &ledgers);
        let reply = self.settle(idempotency, entry, ReservationStatus::Committed, &ledgers);
        Ok(reply.under(overage_policy))
    }

    pub(crate) fn require_unsettled(&self, entry: Entry) -> Result<(), ApiError> {
        self.tenant.require_open()?;
        self.reservation(entry).require_active()
    }

    pub(crate) fn settle(
        &mut self,
        idempotency: &Idempotency,
        entry: Entry,
        status: ReservationStatus,
        ledgers: &[Ledger],
    ) -> Reply {
        self.tally.endings += 1;
        let (now_ms, figures) = (self.now_ms, self.figures(ledgers));
        let reservation = self.reservation_mut(entry);
        reservation.status = status;
        reservation.finished_at_ms = Some(now_ms);
        reservation.settlement_key = Some(idempotency.key.clone());
        reservation.settlement_fingerprint = Some(idempotency.fingerprint);
        reservation.settled_figures = Some(figures);
        Reply::Settled(reservation.settle_response())
    }
}
