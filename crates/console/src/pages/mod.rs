//! The pages, each of which only reads.

mod allowances;
mod attention;
mod audit;
pub(crate) mod budgets;
pub(crate) mod charges;
mod denials;
mod events;
mod evidence;
mod explain;
mod find;
mod first_steps;
mod forecast;
mod keys;
mod ledger;
mod overview;
mod period;
mod policies;
mod rates;
mod reference;
pub(crate) mod reservations;
pub(crate) mod spend;
mod statement;
pub(crate) mod stops;
pub(crate) mod tenants;
mod trace;
mod usage;
mod webhooks;

use axum::Router;
use axum::routing::get;

use crate::api::Problem;

pub(crate) fn router() -> Router {
    Router::new()
        .route("/", get(overview::show))
        .route("/usage", get(usage::report))
        .route("/usage/charges", get(charges::list))
        .route("/usage/statement", get(statement::show))
        .route("/reservations", get(reservations::list))
        .route("/reservations/{id}", get(reservations::show))
        .route("/budgets", get(budgets::list))
        .route("/budgets/ledger", get(ledger::show))
        .route("/allowances", get(allowances::list))
        .route("/policies", get(policies::list))
        .route("/explain", get(explain::show))
        .route("/tenants", get(tenants::list))
        .route("/tenants/{id}", get(tenants::show))
        .route("/keys", get(keys::list))
        .route("/webhooks", get(webhooks::list))
        .route("/webhooks/{id}", get(webhooks::show))
        .route("/events", get(events::list))
        .route("/audit", get(audit::list))
        .route("/traces/{id}", get(trace::show))
        .route("/evidence", get(evidence::keys))
        .route("/evidence/{id}", get(evidence::show))
        .route("/reference", get(reference::show))
        .route("/find", get(find::open))
        .fallback(async || Problem::not_found("page"))
}
