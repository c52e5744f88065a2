use cyclesd_protocol::{ReservationStatus, Text};
use serde_json::json;

use crate::apply::Stop;
use crate::book::Entry;
use crate::ledgers::Ledger;
use crate::{Actor, AuditNote, Book, Idempotency, Reply, Reservation};

/// The Python SDK releases with this reason when a stream breaks off, which the provider still bills.
const CUT_STREAM: &str = "stream_failed";

impl Book {
    pub(crate) fn release(
        &mut self,
        actor: &Actor,
        idempotency: &Idempotency,
        entry: Entry,
        reason: &Option<Text<256>>,
    ) -> Result<Reply, Stop> {
        self.require_unsettled(entry)?;
        // Where nothing sweeps, a late release is the only way to get the funds back.
        if self.tenant.reclaims_lapsed_holds() {
            self.require_not_lapsed(entry)?;
        }
        let ledgers = self.held_ledgers(entry)?;
        self.end_hold(entry, &ledgers);
        self.reservation_mut(entry).release_reason.clone_from(reason);
        if matches!(actor, Actor::Operator) || reason.as_deref() == Some(CUT_STREAM) {
            self.abandon(entry);
        }
        if let Actor::Operator = actor {
            let id = self.reservation(entry).reservation_id;
            let note =
                AuditNote::new("releaseReservation", &self.tenant.tenant_id, "reservation", id);
            self.notes.push(note.with(json!({"reason": reason})));
        }
        Ok(self.settle(idempotency, entry, ReservationStatus::Released, &ledgers))
    }

    /// Gives the estimate back. If a commit was refused, its cost is real, and allowances book it.
    pub(crate) fn end_hold(&mut self, entry: Entry, ledgers: &[Ledger]) {
        let Reservation { estimate, unbooked, .. } = *self.reservation(entry);
        for &ledger in ledgers {
            let cost = self.budget(ledger).scope.allowance().map_or(0, |_| unbooked.uncharged());
            self.spend(ledger, estimate, cost);
            self.count_hold(ledger, -1);
        }
    }
}
