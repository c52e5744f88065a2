use cyclesd_protocol::{ApiError, ReservationStatus, Text};

use crate::book::Entry;
use crate::command::Stop;
use crate::ledgers::Ledger;
use crate::{Book, Idempotency, Success};

impl Book {
    pub(crate) fn release(
        &mut self,
        idempotency: &Idempotency,
        entry: Entry,
        reason: &Option<Text<256>>,
    ) -> Result<Success, Stop> {
        if let Some(replay) = self.settled(idempotency, entry, ReservationStatus::Released)? {
            return Ok(replay);
        }
        // Where nothing sweeps, a late release is the only way to get the funds back.
        if self.tenant.reclaims_lapsed_holds() {
            self.require_not_lapsed(entry)?;
        }
        let ledgers = self.refund(entry)?;
        self.reservation_mut(entry).release_reason.clone_from(reason);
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
