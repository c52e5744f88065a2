//! The admin key's rotation, CORS, and the API's description of itself.

use super::*;

const DASHBOARD: &str = "https://dash.example.com";

#[tokio::test]
async fn an_old_and_a_new_admin_key_overlap_until_the_old_is_removed() {
    let mut app = App::start().await;
    for (keys, old, new) in [(&["old", "new"][..], 200, 200), (&["new"], 401, 200)] {
        app = app
            .restart_with(|it| it.admin_keys = keys.iter().map(|&key| key.into()).collect())
            .await;
        for (key, status) in [("old", old), ("new", new), ("old,new", 401)] {
            let caller = app.anonymous.with_admin_key(key);
            caller.get(TENANTS).await.expect(status);
            caller.reservations("tenant=acme").await.expect(status);
        }
    }
}

#[tokio::test]
async fn only_the_admin_sees_what_health_is_made_of() {
    let app = App::start().await;
    let health = app.admin.get("/actuator/health").await.ok();
    assert_eq!(health, json!({ "status": "UP", "components": { "store": { "status": "UP" } } }));
    let info = app.admin.get("/actuator/info").await.ok();
    assert_has(
        &info,
        json!({ "build": { "version": env!("CARGO_PKG_VERSION") }, "store": app.store.name() }),
    );
}

#[tokio::test]
async fn a_configured_origin_may_use_the_admin_port_and_read_its_refusals() {
    let app = App::start_with(|settings| settings.cors_origins.push(DASHBOARD.into())).await;
    let preflight = app.anonymous.request("OPTIONS", "/v1/admin/config/webhook-security");
    let preflight = preflight.header("Access-Control-Request-Method", "PUT");
    let accepted = preflight.clone().header("Origin", DASHBOARD).await;
    accepted.ok();
    assert!(accepted.header("Access-Control-Allow-Methods").unwrap().contains("PUT"));
    assert!(accepted.header("Access-Control-Allow-Headers").unwrap().contains("x-admin-api-key"));

    for (origin, allowed) in [
        (DASHBOARD, true),
        ("http://localhost:5173", true),
        ("https://dash.example.com.example.net", false),
        ("null", false),
    ] {
        for request in [preflight.clone(), app.admin.get(TENANTS), app.anonymous.get(TENANTS)] {
            let answer = request.header("Origin", origin).await;
            assert_eq!(
                answer.header("Access-Control-Allow-Origin"),
                allowed.then_some(origin),
                "{answer}"
            );
        }
    }
    let runtime = app.admin.reservations("tenant=acme").header("Origin", DASHBOARD).await;
    assert_eq!(runtime.header("Access-Control-Allow-Origin"), None);

    let unsupported = app.admin.delete(TENANTS).await;
    assert_eq!(unsupported.refused(405, "INVALID_REQUEST").header("Allow"), Some("POST,GET,HEAD"));
}

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(references).collect(),
        Value::Object(members) => {
            members.values().flat_map(references).chain(value["$ref"].as_str()).collect()
        }
        _ => Vec::new(),
    }
}

#[tokio::test]
async fn the_description_is_off_by_default_needs_the_admin_key_and_resolves() {
    let app = App::start().await;
    app.admin.get("/api-docs").await.refused(404, "NOT_FOUND");

    let app = app.restart_with(|settings| settings.api_docs = true).await;
    for plane in [Plane::Runtime, Plane::Admin] {
        app.anonymous.get("/api-docs").on(plane).await.refused(401, "UNAUTHORIZED");
        let document = app.admin.get("/api-docs").on(plane).await.ok();
        assert_eq!(app.admin.get("/v3/api-docs").on(plane).await.ok(), document);
        assert!(references(&document).len() > 50);
        for reference in references(&document) {
            assert!(document.pointer(&reference[1..]).is_some(), "{reference}");
        }
    }
}
