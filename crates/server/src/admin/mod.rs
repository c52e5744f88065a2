//! The admin API, which operators call.

mod audited;
pub(crate) mod budgets;
pub(crate) mod keys;
pub(crate) mod tenants;

pub(crate) use audited::Deed;
use axum::Router;
use axum::routing::{delete, get, post};

pub(crate) fn routes() -> Router {
    Router::new()
        .route("/v1/admin/tenants", post(tenants::create))
        .route("/v1/admin/tenants/{tenant_id}", get(tenants::get))
        .route("/v1/admin/api-keys", post(keys::create))
        .route("/v1/admin/api-keys/{key_id}", delete(keys::revoke))
        .route("/v1/admin/budgets", post(budgets::create))
        .route("/v1/admin/budgets/lookup", get(budgets::lookup))
        .route("/v1/admin/budgets/fund", post(budgets::fund))
        .route("/v1/admin/budgets/freeze", post(budgets::freeze))
        .route("/v1/admin/budgets/unfreeze", post(budgets::unfreeze))
}
