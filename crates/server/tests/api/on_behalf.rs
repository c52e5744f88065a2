//! The admin key on routes that tenants use too.

use crate::harness::*;
use crate::routes::{PERMISSIONS, tenant_routes};

const ACCEPT_THE_ADMIN_KEY: [&str; 6] =
    ["get", "list", "release", "lookup", "create budget", "fund"];

async fn audited_releases(app: &App) -> Vec<String> {
    app.select("SELECT resource_id FROM audit_log WHERE operation = 'releaseReservation'").await
}

#[tokio::test]
async fn the_admin_key_can_inspect_release_and_fund_but_not_spend() {
    let (app, acme) = App::with_acme().await;
    for route in tenant_routes(&acme, &app.admin, ACME).await {
        if ACCEPT_THE_ADMIN_KEY.contains(&route.name) {
            route.succeeds().await;
        } else {
            route.request.await.refused(401, "UNAUTHORIZED");
        }
    }
}

#[tokio::test]
async fn a_wrong_admin_key_has_no_fallback_where_the_admin_key_counts() {
    let (app, acme) = App::with_acme().await;
    let caller = app.key(json!({ "permissions": PERMISSIONS })).await;
    for admin_key in ["wrong", ""] {
        for mut route in tenant_routes(&acme, &caller, ACME).await {
            route.request = route.request.header("X-Admin-API-Key", admin_key);
            if !admin_key.is_empty() && ACCEPT_THE_ADMIN_KEY.contains(&route.name) {
                route.request.await.refused(401, "UNAUTHORIZED");
            } else {
                route.succeeds().await;
            }
        }
    }
}

#[tokio::test]
async fn the_admin_key_lists_the_tenant_that_it_names() {
    let (app, acme) = App::with_acme().await;
    let globex = app.admin.provision("globex", 1_000).await;
    let id = acme.reserve(ACME, 1).await.id();
    globex.reserve("tenant:globex", 1).await.id();

    let listed = async |query| app.admin.reservations(query).await.ok()["reservations"].clone();
    assert_eq!(column(&listed("tenant=acme").await, "reservation_id"), [id]);
    assert_eq!(listed("tenant=nobody").await, json!([]));
    let unnamed = app.admin.reservations("").await;
    unnamed.invalid("tenant query parameter is required when using admin key authentication");
}

#[tokio::test]
async fn a_release_by_the_admin_is_audited_once() {
    let (app, acme) = App::with_acme().await;
    let (own, forced) = (acme.reserve(ACME, 1).await.id(), acme.reserve(ACME, 100).await.id());
    acme.release(&own).await.ok();

    let release = app.admin.release(&forced).set("reason", "[INCIDENT_FORCE_RELEASE]");
    let first = release.send().await;
    assert_eq!(release.await.ok(), first.ok());
    assert_eq!(app.figures(ACME).await, [1_000, 0, 0, 0]);
    assert_eq!(audited_releases(&app).await, [forced.as_str()]);

    let entry = async |column: &str| {
        let query = format!("SELECT {column} FROM audit_log WHERE resource_id = '{forced}'");
        app.select(&query).await.remove(0)
    };
    assert_eq!(entry("tenant_id").await, "acme");
    assert_eq!(entry("request_id").await, first.header("X-Request-Id").unwrap());
    assert_eq!(entry("trace_id").await, first.header("X-Cycles-Trace-Id").unwrap());
    let metadata: Value = entry("metadata").await.parse().unwrap();
    assert_eq!(metadata["actor_type"], "admin_on_behalf_of");
    assert_eq!(metadata["reason"], "[INCIDENT_FORCE_RELEASE]");
}

#[tokio::test]
async fn a_release_that_cannot_be_audited_does_not_happen() {
    let (app, acme) = App::with_acme().await;
    let id = acme.reserve(ACME, 100).await.id();
    let release = app.admin.release(&id);

    app.sql("ALTER TABLE audit_log RENAME TO away").await;
    release.send().await.refused(500, "INTERNAL_ERROR");
    app.sql("ALTER TABLE away RENAME TO audit_log").await;
    assert_eq!(acme.reservation(&id).await.ok()["status"], "ACTIVE");
    assert_eq!(app.figures(ACME).await, [900, 100, 0, 0]);

    release.await.ok();
    assert_eq!(audited_releases(&app).await, [id]);
}
