//! Health probes, and what callers hear while the store fails.

use crate::harness::*;
use crate::routes::{PERMISSIONS, admin_routes, tenant_routes};

#[track_caller]
fn assert_unavailable(answer: &Response) {
    answer.refused(503, "INTERNAL_ERROR");
    // The SDKs read whole seconds only.
    assert!(answer.header("Retry-After").is_some_and(|after| after.parse::<u32>().is_ok()));
}

#[tokio::test]
async fn readiness_follows_the_store_and_liveness_does_not() {
    let app = App::start().await;
    let assert_probe = async |probe: &str, status, word| {
        for plane in [Plane::Runtime, Plane::Admin] {
            let answer = app.anonymous.get(&format!("/actuator/health{probe}")).on(plane).await;
            assert_eq!(answer.expect(status), json!({ "status": word }));
        }
    };
    for probe in ["", "/liveness", "/readiness"] {
        assert_probe(probe, 200, "UP").await;
    }

    app.store.close().await;
    assert_probe("/liveness", 200, "UP").await;
    assert_probe("/readiness", 503, "DOWN").await;
    assert_probe("", 503, "DOWN").await;
}

#[tokio::test]
async fn without_a_store_nothing_is_allowed_and_no_key_is_called_invalid() {
    let (app, acme) = App::with_acme().await;
    let unseen = app.key(json!({ "permissions": PERMISSIONS })).await;
    let seen = app.key(json!({ "permissions": PERMISSIONS })).await;
    let mut routes = tenant_routes(&acme, &unseen, ACME).await;
    routes.extend(tenant_routes(&seen, &seen, ACME).await);

    app.store.close().await;
    for request in
        routes.into_iter().map(|route| route.request).chain(admin_routes(&app.admin, "k"))
    {
        assert_unavailable(&request.await);
    }
}

#[tokio::test]
async fn a_failed_request_leaves_no_trace_and_its_retry_succeeds() {
    let (app, _) = App::with_acme().await;
    for (reserved, table) in (0..).zip(["api_keys", "budgets", "reservations"]) {
        let reserve = app.key(json!({})).await.reserve(ACME, 1);
        app.sql(&format!("ALTER TABLE {table} RENAME TO away")).await;
        reserve.send().await.refused(500, "INTERNAL_ERROR");

        app.sql(&format!("ALTER TABLE away RENAME TO {table}")).await;
        assert_eq!(app.admin.ledger(ACME).await.reserved, reserved, "{table}");
        let balances = &reserve.await.ok()["balances"];
        assert_eq!(*balances, json!([balance(ACME, 1_000, reserved + 1, 0)]), "{table}");
    }
}
