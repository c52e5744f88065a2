//! The operator's first page.

use super::*;

async fn overview(app: &App) -> Value {
    app.admin.get("/v1/admin/overview").await.ok()
}

#[tokio::test]
async fn everything_is_counted_and_the_ten_worst_are_named() {
    let app = App::start().await;
    let nothing = json!({ "budget_counts": { "total": 0 }, "debt_scopes": [] });
    assert_has(&overview(&app).await, nothing);

    let acme = app.admin.provision("acme", 10_000).await;
    let scope = |debt: i64| format!("{ACME}/agent:owes-{debt}");
    for debt in 1..=12 {
        indebt(&app, &acme, &scope(debt), debt).await;
    }
    patch_budget(&app.admin, &scope(2), json!({ "overdraft_limit": amount(0) })).await.ok();
    app.admin.freeze(&scope(1)).await.ok();
    for (tenant, status) in [("globex", "SUSPENDED"), ("initech", "CLOSED")] {
        app.admin.provision(tenant, 1).await;
        set_status(&app, tenant, status).await.ok();
    }

    let overview = overview(&app).await;
    let expected = json!({
        "as_of": T0_TEXT,
        "tenant_counts": { "total": 3, "active": 1, "suspended": 1, "closed": 1 },
        "budget_counts": {
            "total": 15, "active": 13, "frozen": 1, "closed": 1, "over_limit": 1, "with_debt": 12,
            "by_unit": { UNIT: 15, "TOKENS": null },
        },
        "over_limit_scopes": [{ "scope": scope(2), "unit": UNIT, "allocated": 100, "remaining": -2, "debt": 2 }],
    });
    assert_has(&overview, expected);
    let worst: Vec<_> = (3..=12).rev().map(scope).collect();
    assert_eq!(column(&overview["debt_scopes"], "scope"), worst);
}

#[tokio::test]
async fn recent_events_are_those_of_the_last_hour() {
    let (app, acme) = App::with_acme().await;
    acme.reserve(ACME, 1).await.id();
    app.sweep_at(2 * HOUR).await;
    acme.reserve(ACME, 5_000).await.refused(409, "BUDGET_EXCEEDED");

    for (time, each) in [(3 * HOUR, 1), (3 * HOUR + 1, 0)] {
        app.set_time(time);
        let overview = overview(&app).await;
        assert_eq!(overview["event_counts"]["total_recent"], 2 * each, "{overview}");
        assert_eq!(count(&overview["recent_denials"]), each);
        assert_eq!(count(&overview["recent_expiries"]), each);
    }
}

#[tokio::test]
async fn one_tenants_overview_is_not_crowded_out_by_the_others() {
    let (app, acme) = App::with_acme().await;
    for debt in 2..=12 {
        indebt(&app, &acme, &format!("{ACME}/agent:owes-{debt}"), debt).await;
    }
    acme.reserve(ACME, 5_000).await.expect(409);
    let (globex, scope) = (app.admin.provision("globex", 1_000).await, "tenant:globex/agent:owes");
    indebt(&app, &globex, scope, 1).await;
    patch_budget(&app.admin, scope, json!({ "clear": ["overdraft_limit"] })).await.ok();

    let overview = app.admin.get("/v1/admin/overview?tenant_id=globex").await.ok();
    let events = count(&rows(&app.admin, EVENTS, "tenant_id=globex").await);
    let expected = json!({
        "tenant_counts": { "total": 1 }, "recent_denials": [], "event_counts": { "total_recent": events },
        "budget_counts": { "total": 2, "over_limit": 1, "with_debt": 1 },
    });
    assert_has(&overview, expected);
    for list in ["debt_scopes", "over_limit_scopes"] {
        assert_eq!(column(&overview[list], "scope"), [scope]);
    }
}
