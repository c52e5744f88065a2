//! The runtime API, which agents call.

mod commands;
mod reads;

use axum::http::Method as M;

use crate::admin::explain::explain_to_agent;
use crate::evidence;
use crate::http::Routes;

#[rustfmt::skip]
pub(crate) fn routes() -> Routes {
    Routes::default()
        .add(M::POST, "/v1/decide", "decide", commands::decide)
        .add(M::POST, "/v1/reservations", "createReservation", commands::reserve)
        .add(M::POST, "/v1/reservations/{reservation_id}/commit", "commitReservation", commands::commit)
        .add(M::POST, "/v1/reservations/{reservation_id}/release", "releaseReservation", commands::release)
        .add(M::POST, "/v1/reservations/{reservation_id}/extend", "extendReservation", commands::extend)
        .add(M::POST, "/v1/events", "createEvent", commands::direct_event)
        .add(M::GET, "/v1/reservations", "listReservations", reads::list)
        .add(M::GET, "/v1/reservations/{reservation_id}", "getReservation", reads::get)
        .add(M::GET, "/v1/balances", "getBalances", reads::balances)
        .add(M::POST, "/v1/x-cyclesd/explain", "explainReserve", explain_to_agent)
        .add(M::GET, "/v1/evidence/{evidence_id}", "getEvidence", evidence::get)
        .add(M::GET, "/v1/.well-known/cycles-jwks.json", "getEvidenceJwks", evidence::jwks)
}

/// Text that is no id of ours names no reservation, and so does the nil UUID.
fn reservation_id(text: &str) -> uuid::Uuid {
    text.parse().unwrap_or_default()
}
