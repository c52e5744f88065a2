//! Probes, metrics and the API's description, at the paths where the reference's operators expect
//! them.

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderName, Method};
use cyclesd_store::{Room, Store};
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
    status(&obstacle(&call.app.store).await)
}

/// Anyone gets the status, and the admin its parts too.
async fn health(Anyone(call): Anyone, admin: Option<Admin>) -> (StatusCode, Json<Value>) {
    let obstacle = obstacle(&call.app.store).await;
    let (code, Json(mut body)) = status(&obstacle);
    if admin.is_some() {
        body["components"] = json!({"store": body});
        if let Some(reason) = obstacle {
            body["components"]["store"]["details"] = json!({"reason": reason});
        }
    }
    (code, Json(body))
}

/// Why the store can take no new spend.
async fn obstacle(store: &Store) -> Option<String> {
    match (store.ping().await, store.room()) {
        (Err(error), _) => Some(error.to_string()),
        (Ok(()), Room::Enough) => None,
        (Ok(()), room) => Some(room.to_string()),
    }
}

fn status(obstacle: &Option<String>) -> (StatusCode, Json<Value>) {
    match obstacle {
        None => (StatusCode::OK, Json(json!({"status": "UP"}))),
        Some(_) => (StatusCode::SERVICE_UNAVAILABLE, Json(json!({"status": "DOWN"}))),
    }
}

async fn info(admin: Admin) -> Json<Value> {
    let build = json!({"name": "cyclesd", "version": env!("CARGO_PKG_VERSION")});
    Json(json!({"build": build, "store": admin.app.store.name()}))
}

async fn metrics(Scraper(admin): Scraper) -> ([(HeaderName, &'static str); 1], String) {
    let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    admin.app.metrics.runtime.queue_depth.set(admin.app.writer.depth() as i64);
    ([(CONTENT_TYPE, format)], admin.app.port_metrics.encode(admin.plane))
}
