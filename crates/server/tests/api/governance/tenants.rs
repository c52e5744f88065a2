//! A tenant's lifecycle, settings and place in the hierarchy.

use super::*;

fn patch(app: &App, body: Value) -> Request {
    app.admin.patch("/v1/admin/tenants/acme", body)
}

#[tokio::test]
async fn each_change_of_status_binds_the_next_request_and_is_reported_once() {
    let (app, acme) = App::with_acme().await;
    let at = |second: i64| json!(format!("2027-01-15T08:00:0{second}Z"));
    for (second, status, event, suspended_at, closed_at, reserve) in [
        (1, "SUSPENDED", "tenant.suspended", at(1), Value::Null, 401),
        (2, "ACTIVE", "tenant.reactivated", Value::Null, Value::Null, 200),
        (3, "CLOSED", "tenant.closed", Value::Null, at(3), 401),
    ] {
        app.set_time(second * 1_000);
        let changed = set_status(&app, "acme", status).await;
        let expected = json!({
            "status": status, "updated_at": at(second), "suspended_at": suspended_at, "closed_at": closed_at,
        });
        assert_has(&changed.ok(), expected);
        assert_eq!(event_types(&app, &changed).await.last().unwrap(), event);
        acme.reserve(ACME, 1).await.expect(reserve);

        app.set_time(second * 1_000 + 500);
        let repeated = set_status(&app, "acme", status).await;
        assert_eq!(repeated.ok(), changed.ok());
        assert_eq!(event_types(&app, &repeated).await, [""; 0]);
    }
    for status in ["ACTIVE", "SUSPENDED"] {
        set_status(&app, "acme", status).await.invalid("closed tenant");
    }
    for unknown in ["nobody", "__system__", "Not An Id"] {
        set_status(&app, unknown, "CLOSED").await.refused(404, "TENANT_NOT_FOUND");
    }
}

#[tokio::test]
async fn a_patch_changes_only_what_it_sends_and_replaces_metadata_whole() {
    let app = App::start().await;
    let create = app.admin.create_tenant("acme").set("metadata", json!({ "a": "1", "b": "2" }));
    let mut tenant = create.await.created();
    for (field, value, events) in [
        ("name", json!("Acme & <Söhne>"), &["tenant.updated"][..]),
        ("metadata", json!({ "b": "3" }), &["tenant.updated"]),
        ("max_reservation_extensions", json!(0), &["tenant.settings_changed", "tenant.updated"]),
        ("max_reservation_extensions", json!(0), &[]),
    ] {
        let answer = patch(&app, json!({ field: value })).await;
        tenant[field] = value;
        assert_eq!(answer.ok(), tenant);
        assert_eq!(event_types(&app, &answer).await, events);
    }
    for (field, value) in [
        ("tenant_id", json!("other")),
        ("status", json!("PAUSED")),
        ("default_reservation_ttl_ms", json!(999)),
        ("max_reservation_extensions", json!(-1)),
        ("metadata", json!({ "a": 1 })),
    ] {
        patch(&app, json!({ "name": "lost", field: value })).await.invalid(field);
    }
    assert_eq!(app.admin.get("/v1/admin/tenants/acme").await.ok(), tenant);
}

#[tokio::test]
async fn new_settings_bind_the_next_reserve() {
    let (app, acme) = App::with_acme().await;
    acme.reserve(ACME, 1).await.id();
    let settings = json!({
        "default_commit_overage_policy": "REJECT",
        "default_reservation_ttl_ms": 2_000,
        "max_reservation_ttl_ms": 3_000,
        "max_reservation_extensions": 0,
    });
    assert_has(&patch(&app, settings.clone()).await.ok(), settings);

    let held = acme.reserve(ACME, 1).await;
    assert_eq!(held.ok()["expires_at_ms"], T0 + 2_000);
    assert_eq!(acme.reserve(ACME, 1).set("ttl_ms", TTL).await.ok()["expires_at_ms"], T0 + 3_000);
    acme.extend(&held.id(), 1).await.refused(409, "MAX_EXTENSIONS_EXCEEDED");
    acme.commit(&held.id(), 2).await.refused(409, "BUDGET_EXCEEDED");
}

#[tokio::test]
async fn a_parent_groups_its_children_and_has_no_power_over_them() {
    let (app, parent) = App::with_acme().await;
    let child = app.tenant("acme-eu", json!({ "parent_tenant_id": "acme" })).await;
    app.tenant("acme-paris", json!({ "parent_tenant_id": "acme-eu" })).await;
    let children = rows(&app.admin, TENANTS, "parent_tenant_id=acme").await;
    assert_eq!(column(&children, "tenant_id"), ["acme-eu"]);

    parent.reserve("tenant:acme-eu", 1).await.refused(403, "FORBIDDEN");
    set_status(&app, "acme", "CLOSED").await.ok();
    child.reserve("tenant:acme-eu", 1_000).await.id();
}
