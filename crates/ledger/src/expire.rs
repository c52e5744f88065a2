//! Refunding holds that nobody settled in time.

use cyclesd_protocol::{ApiError, ErrorCode, ReservationStatus};

use crate::apply::Stop;
use crate::book::Entry;
use crate::{Book, Hold, Reservation};

impl Book {
    pub fn mark_swept(&mut self) {
        self.swept = true;
    }

    /// Expires the reservation behind a lapsed hold. An error means that the stored rows
    /// contradict each other, and that nothing has changed.
    pub fn expire(&mut self, hold: &Hold) -> Result<(), ApiError> {
        let entry = self.entry(hold.reservation_id)?;
        if self.reservation(entry).hold().as_ref() == Some(hold) {
            self.end_lease(entry)
        } else if self.has_changed(entry) {
            Ok(())
        } else {
            Err(ApiError::new(ErrorCode::InternalError, "The hold does not match its reservation"))
        }
    }

    /// A lease that was granted while the clock was fast runs from now instead.
    pub(crate) fn redate(&mut self, entry: Entry) {
        let Reservation { status, created_at_ms, expires_at_ms, .. } = *self.reservation(entry);
        if status == ReservationStatus::Active && expires_at_ms > created_at_ms {
            self.reservation_mut(entry).expires_at_ms = self.now_ms + expires_at_ms - created_at_ms;
        }
    }

    pub(crate) fn require_swept(&self) -> Result<(), Stop> {
        if self.swept { Ok(()) } else { Err(Stop::NeedsSweep) }
    }

    /// A client that is told 410 reports its cost as a direct event instead. Expiring the hold at
    /// once keeps a clock that steps back from accepting the commit as well.
    pub(crate) fn require_not_lapsed(&mut self, entry: Entry) -> Result<(), ApiError> {
        if self.now_ms <= self.reservation(entry).lapses_at_ms() {
            return Ok(());
        }
        if self.tenant.reclaims_lapsed_holds() {
            self.end_lease(entry)?;
        }
        Err(self.reservation(entry).expired())
    }

    fn end_lease(&mut self, entry: Entry) -> Result<(), ApiError> {
        self.end_hold(entry, &self.held_ledgers(entry)?);
        self.abandon(entry);
        let now_ms = self.now_ms;
        let reservation = self.reservation_mut(entry);
        reservation.status = ReservationStatus::Expired;
        reservation.finished_at_ms = Some(now_ms);
        self.report_expiry(entry);
        self.report_crossings();
        Ok(())
    }
}
