//! Probes, metrics and the API's description, at the paths where the reference's operators expect
//! them.

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderName, Method};
use serde_json::{Value, json};

use crate::auth::{Admin, Anyone, Scraper};
use crate::http::{Json, Routes};

pub(crate) fn add_to(routes: Routes) -> Routes {
    routes
        .add(Method::GET, "/actuator/health", "getHealth", health)
        .add(Method::GET, "/actuator/health/liveness", "getLiveness", liveness)
        .add(Method::GET, "/actuator/health/readiness", "getReadiness", readiness)
        .add(Method::GET, "/actuator/info", "getInfo", info)
        .add(Method::GET, "/actuator/prometheus", "getMetrics", metrics)
}

async fn liveness(_: Anyone) -> Json<Value> {
    Json(json!({"status": "UP"}))
}

async fn readiness(Anyone(call): Anyone) -> (StatusCode, Json<Value>) {
    let (code, status) = match call.app.store.ping().await {
        Ok(()) => (StatusCode::OK, "UP"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "DOWN"),
    };
    (code, Json(json!({"status": status})))
}

/// Anyone gets the status, and the admin its parts too.
async fn health(anyone: Anyone, admin: Option<Admin>) -> (StatusCode, Json<Value>) {
    let (code, Json(mut body)) = readiness(anyone).await;
    if admin.is_some() {
        body["components"] = json!({"store": body});
    }
    (code, Json(body))
}

async fn info(admin: Admin) -> Json<Value> {
    let build = json!({"name": "cyclesd", "version": env!("CARGO_PKG_VERSION")});
    Json(json!({"build": build, "store": admin.app.store.name()}))
}

async fn metrics(Scraper(admin): Scraper) -> ([(HeaderName, &'static str); 1], String) {
    let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    ([(CONTENT_TYPE, format)], admin.app.metrics.encode(admin.plane, admin.app.writer.depth()))
}
