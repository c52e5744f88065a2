use cyclesd_protocol::{ApiError, ErrorCode, ExtendResponse, RawJson};

use crate::book::Entry;
use crate::command::Stop;
use crate::{Book, Idempotency, Reply, Success};

impl Book {
    pub(crate) fn extend(
        &mut self,
        idempotency: &Idempotency,
        entry: Entry,
        by_ms: i64,
    ) -> Result<Success, Stop> {
        let now_ms = self.now_ms;
        let reservation = self.reservation(entry);
        if let Some(body) = self.answered(idempotency)? {
            let mut response: ExtendResponse = body.parse().map_err(|_| {
                ApiError::new(ErrorCode::InternalError, "The stored extension is unreadable")
            })?;
            response.remaining_ttl_ms =
                reservation.remaining_ttl_ms(response.expires_at_ms, now_ms);
            return Ok(Success::replay(Reply::Extended(response)));
        }
        self.tenant.require_open()?;
        reservation.require_active()?;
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
        let lapses_at_ms = reservation.lapses_at_ms();
        self.remember(idempotency, RawJson::of(&response), lapses_at_ms + self.terms.retention_ms);
        Ok(Success::fresh(Reply::Extended(response)))
    }
}
