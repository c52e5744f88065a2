use cyclesd_protocol::{ApiError, ErrorCode, ExtendResponse, RawJson};

use crate::apply::Stop;
use crate::book::Entry;
use crate::{Book, Idempotency, Reply};

impl Book {
    pub(crate) fn extend(
        &mut self,
        idempotency: &Idempotency,
        entry: Entry,
        by_ms: i64,
    ) -> Result<Reply, Stop> {
        let now_ms = self.now_ms;
        self.require_unsettled(entry)?;
        let reservation = self.reservation(entry);
        if now_ms > reservation.expires_at_ms {
            return Err(reservation.expired().into());
        }
        if reservation.extensions_left == 0 {
            let message = format!(
                "Reservation {} has used all the extensions that max_reservation_extensions allows",
                reservation.reservation_id
            );
            return Err(ApiError::new(ErrorCode::MaxExtensionsExceeded, message).into());
        }

        let figures = self.figures(&self.held_ledgers(entry)?);
        let reservation = self.reservation_mut(entry);
        reservation.extensions_left -= 1;
        reservation.extensions_used += 1;
        reservation.expires_at_ms += by_ms;
        let response = ExtendResponse {
            status: reservation.status,
            expires_at_ms: reservation.expires_at_ms,
            remaining_ttl_ms: reservation.expires_at_ms - now_ms,
            balances: reservation.balances(&figures),
        };
        let window_ms = reservation.lapses_at_ms() - now_ms + self.terms.retention_ms;
        self.remember(idempotency, RawJson::of(&response), window_ms);
        Ok(Reply::Extended(response))
    }
}
