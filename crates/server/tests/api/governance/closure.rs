//! Closing a tenant.

use super::*;

#[tokio::test]
async fn holds_are_released_and_refunded_once_whatever_their_state() {
    for policy in ["AUTO_RELEASE", "MANUAL_CLEANUP"] {
        let app = App::start().await;
        let acme = app.tenant("acme", json!({ "reservation_expiry_policy": policy })).await;
        let globex = app.admin.provision("globex", 1_000).await;
        app.budget(BOT, 500).await;
        let committed = acme.reserve(BOT, 50).await.id();
        acme.commit(&committed, 30).await.ok();
        let mut open = Vec::new();
        // At the closing these are past their grace, within it, and live.
        for ttl_ms in [1_000, 9_000, TTL] {
            open.push(acme.reserve(BOT, 100).set("ttl_ms", ttl_ms).await.id());
        }
        let elsewhere = globex.reserve("tenant:globex", 1).await.id();

        app.set_time(10_000);
        set_status(&app, "acme", "CLOSED").await.ok();
        globex.commit(&elsewhere, 1).await.ok();
        app.sweep_at(HOUR).await;
        for id in open {
            let released = json!({ "status": "RELEASED", "finalized_at_ms": T0 + 10_000 });
            assert_has(&app.admin.reservation(&id).await.ok(), released);
        }
        assert_eq!(app.admin.reservation(&committed).await.ok()["status"], "COMMITTED");
        assert_eq!(
            [app.figures(ACME).await, app.figures(BOT).await],
            [[970, 0, 30, 0], [470, 0, 30, 0]]
        );
        assert_eq!(rows(&app.admin, EVENTS, "event_type=reservation.expired").await, json!([]));
    }
}

#[tokio::test]
async fn everything_owned_ends_and_is_reported_before_the_tenant_under_one_correlation() {
    let (app, url, _receiver) = with_silent_receiver().await;
    let acme = app.admin.provision("acme", 1_000).await;
    indebt(&app, &acme, BOT, 5).await;
    app.admin.freeze(BOT).await.ok();
    acme.reserve(ACME, 40).await.id();
    let revoked = app.admin.create_key("acme").await.created();
    app.admin.revoke_key(text(&revoked["key_id"])).query("reason", "earlier").await.ok();
    let policy = create_policy(&app.admin, "p", ACME).set("tenant_id", "acme").await.created();
    let hook = json!({ "url": url, "event_types": ["tenant.suspended"] });
    let subscribe = app.admin.post("/v1/admin/webhooks?tenant_id=acme", hook);
    let hook = subscribe.send().await.created()["subscription"].clone();
    let hook = format!("/v1/admin/webhooks/{}", text(&hook["subscription_id"]));

    let closed = set_status(&app, "acme", "CLOSED").await;
    let events = written_by(&app, EVENTS, &closed).await;
    let children = [
        "reservation.released",
        "budget.closed",
        "budget.closed",
        "webhook.disabled",
        "api_key.revoked",
    ];
    let types = column(&events, "event_type");
    assert_eq!(types[..5], children.map(|it| format!("{it}_via_tenant_cascade")));
    assert_eq!(types[5..], ["tenant.closed"]);
    let correlation_id =
        format!("tenant_close_cascade:acme:{}", closed.header("X-Request-Id").unwrap());
    assert_eq!(column(&events, "correlation_id"), [&*correlation_id; 6]);
    assert_eq!(events[0]["data"]["released_amount"], 40);
    let counts = json!({ "budgets_closed": 2, "webhooks_disabled": 1, "api_keys_revoked": 1, "reservations_released": 1 });
    assert_eq!(events[5]["data"]["cascade"], counts);

    let entries = written_by(&app, AUDIT, &closed).await;
    let resources = ["budget", "budget", "webhook_subscription", "api_key", "tenant"];
    assert_eq!(column(&entries, "resource_type"), resources);
    assert_eq!(column(&entries, "trace_id"), [closed.header("X-Cycles-Trace-Id").unwrap(); 5]);
    let frozen = json!({ "prior_status": "FROZEN", "new_status": "CLOSED", "correlation_id": correlation_id });
    assert_has(&entries[1], json!({ "operation": "tenant_close_cascade", "metadata": frozen }));

    assert_eq!(column(&rows(&app.admin, BUDGETS, "").await, "status"), ["CLOSED"; 2]);
    assert_eq!(app.figures(BOT).await, [-5, 0, 100, 5]);
    assert_eq!(
        column(&rows(&app.admin, KEYS, "").await, "revoked_reason"),
        ["earlier", "tenant_closed"]
    );
    assert_eq!(app.admin.get(&hook).await.ok()["status"], "DISABLED");
    for request in [
        patch_budget(&app.admin, BOT, json!({})),
        app.admin.unfreeze(BOT),
        patch_key(&app.admin, &revoked, json!({})),
        create_policy(&app.admin, "q", ACME).set("tenant_id", "acme"),
        app.admin.patch(&format!("{POLICIES}/{}", text(&policy["policy_id"])), json!({})),
        subscribe,
        app.admin.patch(&hook, json!({ "status": "ACTIVE" })),
        app.admin.delete(&hook),
    ] {
        request.await.refused(409, "TENANT_CLOSED");
    }
}

#[tokio::test]
async fn a_closure_that_fails_at_its_last_step_leaves_everything_as_it_was() {
    let (app, acme) = App::with_acme().await;
    let id = acme.reserve(ACME, 100).await.id();
    app.sql("ALTER TABLE events RENAME TO away").await;
    set_status(&app, "acme", "CLOSED").await.refused(500, "INTERNAL_ERROR");
    app.sql("ALTER TABLE away RENAME TO events").await;

    acme.commit(&id, 60).await.ok();
    assert_eq!(app.figures(ACME).await, [940, 0, 60, 0]);
    assert_eq!(
        rows(&app.admin, AUDIT, "operation=tenant_close_cascade,updateTenant").await,
        json!([])
    );
}

#[tokio::test]
async fn the_ledgers_of_an_allowance_close_too_and_renew_no_more() {
    let (app, acme) = App::with_acme().await;
    let daily = super::route_table::put_allowance(&app.admin, "daily").set("renew.every", "P1D");
    daily.send().await.created();
    acme.event(BOT, 30).await.created();
    acme.reserve(BOT, 100).await.id();
    set_status(&app, "acme", "CLOSED").await.ok();

    app.sweep_at(2 * DAY).await;
    let ledgers = rows(&app.admin, BUDGETS, "scope_prefix=tenant:acme/allowance:daily").await;
    assert_eq!(column(&ledgers, "status"), ["CLOSED"]);
    assert_has(&ledgers[0], json!({ "spent": amount(30), "reserved": amount(0) }));
    daily.await.refused(409, "TENANT_CLOSED");
}

#[tokio::test]
async fn a_large_closure_binds_at_once_and_ends_each_thing_once_across_a_restart() {
    let (app, acme) = App::with_acme().await;
    super::route_table::put_allowance(&app.admin, "each")
        .without("match")
        .set("renew.every", "PT1H")
        .await
        .created();
    acme.event(&format!("{ACME}/agent:a99"), 7).await.created();
    let agent = |number| format!("{ACME}/agent:a{number}");
    let held = at_once((0..300).map(|number| acme.reserve(&agent(number), 2))).await;
    // Stops the closure once it gets to the holds, a few transactions after its first.
    app.sql("ALTER TABLE holds RENAME TO away").await;
    let closed = set_status(&app, "acme", "CLOSED").await;
    closed.ok();

    acme.balances("tenant=acme").await.refused(401, "UNAUTHORIZED");
    app.admin.release(&held[0].id()).await.refused(409, "TENANT_CLOSED");
    app.admin.fund(ACME, "CREDIT", 1).await.refused(409, "TENANT_CLOSED");
    assert_eq!(count(&rows(&app.admin, EVENTS, "event_type=tenant.closed").await), 0);

    app.sql("ALTER TABLE away RENAME TO holds").await;
    let app = app.restart().await;
    app.sweep_at(HOUR).await;
    let ledgers = rows(&app.admin, BUDGETS, "").await;
    assert_eq!(column(&ledgers, "status"), ["CLOSED"; 301]);
    assert!(ledgers.as_array().unwrap().iter().all(|it| it["reserved"] == amount(0)));
    assert_eq!(app.figures(ACME).await, [993, 0, 7, 0]);
    let last = app.figures(&format!("{ACME}/allowance:each/agent:a99")).await;
    assert_eq!(last, [993, 0, 7, 0], "it renewed after the close");
    let events = written_by(&app, EVENTS, &closed).await;
    assert_eq!(count(&events), 2 * 301 + 2);
    let counts = json!({ "budgets_closed": 301, "webhooks_disabled": 0, "api_keys_revoked": 1, "reservations_released": 300 });
    assert_has(
        &events[2 * 301 + 1],
        json!({"event_type": "tenant.closed", "data": {"cascade": counts}}),
    );
    assert_eq!(count(&written_by(&app, AUDIT, &closed).await), 301 + 2);
}
