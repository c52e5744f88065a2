//! The web console. It is rendered on the server, and reads and changes everything through the
//! API as whoever signed in.

mod api;
mod assets;
mod forms;
mod link;
mod pages;
mod session;
mod sign_in;
mod ui;

use axum::Router;
use axum::middleware::from_fn;
use axum::routing::{get, post};

/// For [`cyclesd_server::Server::start_with_pages`].
pub fn router() -> Router {
    pages::router()
        .route("/do/{action}", get(forms::show).post(forms::submit))
        .route("/sign-out", post(sign_in::sign_out))
        .layer(from_fn(sign_in::require_session))
        .route("/sign-in", get(sign_in::show).post(sign_in::submit))
        .route("/assets/{version}/{name}", get(assets::serve))
        .layer(from_fn(sign_in::protect))
}
