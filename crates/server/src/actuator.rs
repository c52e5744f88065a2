//! Health probes, at the paths where the reference's operators expect them.

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use serde_json::{Value, json};

use crate::auth::Anyone;
use crate::http::Json;

pub(crate) fn routes() -> Router {
    Router::new()
        .route("/actuator/health", get(readiness))
        .route("/actuator/health/liveness", get(liveness))
        .route("/actuator/health/readiness", get(readiness))
}

async fn liveness(_: Anyone) -> Json<Value> {
    Json(json!({"status": "UP"}))
}

async fn readiness(Anyone(call): Anyone) -> (StatusCode, Json<Value>) {
    let (code, status) = match call.app.store.ping().await {
        Ok(()) => (StatusCode::OK, "UP"),
        Err(error) => {
            error.log();
            (StatusCode::SERVICE_UNAVAILABLE, "DOWN")
        }
    };
    (code, Json(json!({"status": status})))
}
