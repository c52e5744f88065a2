use cyclesd_protocol::{ApiError, ReservationStatus, Text};
use serde_json::json;

use crate::apply::Stop;
use crate::book::Entry;
use crate::ledgers::Ledger;
use crate::{Actor, AuditNote, Book, Idempotency, Reply};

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
        let ledgers = self.refund(entry)?;
        self.reservation_mut(entry).release_reason.clone_from(reason);
        if let Actor::Operator = actor {
            let id = self.reservation(entry).reservation_id;
            let note =
                AuditNote::new("releaseReservation", &self.tenant.tenant_id, "reservation", id);
            self.notes.push(note.with(json!({"reason": reason})));
        }
        Ok(self.settle(idempotency, entry, ReservationStatus::Released, &ledgers))
    }

    pub(crate) fn refund(&mut self, entry: Entry) -> Result<Vec<Ledger>, ApiError> {
        let ledgers = self.held_ledgers(entry)?;
        let estimate = self.reservation(entry).estimate;
        for &ledger in &ledgers {
            self.figures_mut(ledger).reserved -= estimate;
            self.count_hold(ledger, -1);
        }
        Ok(ledgers)
    }
}
