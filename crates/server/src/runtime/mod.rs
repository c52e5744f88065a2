//! The runtime API, which agents call.

mod commands;
mod reads;

use axum::Router;
use axum::routing::{get, post};

pub(crate) fn routes() -> Router {
    Router::new()
        .route("/v1/decide", post(commands::decide))
        .route("/v1/reservations", post(commands::reserve).get(reads::list))
        .route("/v1/reservations/{reservation_id}", get(reads::get))
        .route("/v1/reservations/{reservation_id}/commit", post(commands::commit))
        .route("/v1/reservations/{reservation_id}/release", post(commands::release))
        .route("/v1/reservations/{reservation_id}/extend", post(commands::extend))
        .route("/v1/events", post(commands::direct_event))
        .route("/v1/balances", get(reads::balances))
}

/// Text that is no id of ours names no reservation, and so does the nil UUID.
fn reservation_id(text: &str) -> uuid::Uuid {
    text.parse().unwrap_or_default()
}
