//! Creating, reading, editing and deleting subscriptions, on the admin's routes and the tenants'.

use super::*;

async fn webhook_key(app: &App, scope_filter: Value) -> Client {
    let permissions = ["webhooks:read", "webhooks:write"];
    app.key(json!({ "permissions": permissions, "scope_filter": scope_filter })).await
}

fn tenant_route(caller: &Client, method: &str, rest: &str) -> Request {
    caller.request(method, &format!("/v1/webhooks{rest}")).on(Plane::Admin)
}

#[tokio::test]
async fn secrets_are_shown_once_and_stored_encrypted() {
    let (app, _) = start().await;
    let key = webhook_key(&app, json!([])).await;
    let hook =
        subscribe(&app, "acme", json!({ "headers": { "Authorization": "Bearer t0ken" } })).await;
    assert!(hook.secret.starts_with("whsec_") && hook.secret.len() >= 32);

    let shown = hook.edit(json!({ "name": "renamed" })).await.ok();
    assert_has(
        &shown,
        json!({
            "tenant_id": "acme", "status": "ACTIVE", "disable_after_failures": 10, "signing_secret": null,
            "headers": { "Authorization": "********" },
            "retry_policy": { "max_retries": 5, "initial_delay_ms": 1_000, "backoff_multiplier": 2.0, "max_delay_ms": 60_000 },
        }),
    );
    assert_eq!(hook.read().await, shown);
    assert_eq!(tenant_route(&key, "GET", &format!("/{}", hook.id)).await.ok(), shown);
    for list in [app.admin.get(WEBHOOKS), tenant_route(&key, "GET", "")] {
        assert_eq!(list.await.ok()["subscriptions"], json!([shown]));
    }
    for stored in [
        app.select("SELECT signing_secret || headers FROM subscriptions").await.concat(),
        app.admin.get("/v1/admin/audit/logs").await.ok().to_string(),
        json!(events(&app, "").await).to_string(),
    ] {
        assert!(!stored.contains("t0ken") && !stored.contains(&hook.secret), "{stored}");
    }
}

#[tokio::test]
async fn an_edit_that_changes_nothing_causes_no_event() {
    let (app, _) = start().await;
    let fields = json!({ "name": "a", "signing_secret": "own", "headers": { "X-Token": "t0ken" } });
    let hook = subscribe(&app, "acme", fields.clone()).await;
    let masked = json!({ "headers": hook.read().await["headers"], "url": hook.receiver.url });
    for same in [json!({}), fields, masked, json!({ "status": "ACTIVE" })] {
        hook.edit(same).await.ok();
    }
    hook.edit(
        json!({ "name": "b", "signing_secret": "new", "headers": { "x-token": "********" } }),
    )
    .await
    .ok();

    let updates = events_of(&app, "webhook.updated").await;
    assert_eq!(
        each(&updates, "/data/changed_fields"),
        json!([["name", "signing_secret", "headers"]])
    );
    fund(&app).await;
    let received = &hook.receiver.received()[0];
    assert!(received.is_signed_with("new") && !received.is_signed_with("own"));
    assert_eq!(received.headers["x-token"], "t0ken");
}

#[tokio::test]
async fn every_path_that_writes_a_subscription_refuses_the_same() {
    let (app, _) = start().await;
    let (key, hook) =
        (webhook_key(&app, json!([])).await, subscribe(&app, "acme", json!({})).await);
    let (before, own) = (hook.read().await, format!("/{}", hook.id));
    let valid = json!({ "url": hook.receiver.url, "event_types": ["budget.funded"] });
    let check = app.admin.post("/v1/x-cyclesd/webhooks/check", valid.clone()).on(Plane::Admin);
    check.clone().query("tenant_id", "not-yet").await.expect(204);
    let paths = [
        check.query("tenant_id", "acme"),
        app.admin.request("POST", WEBHOOKS).query("tenant_id", "acme"),
        app.admin.request("PATCH", &hook.path),
        tenant_route(&key, "POST", ""),
        tenant_route(&key, "PATCH", &own),
        tenant_route(&app.admin, "PATCH", &own),
    ];
    for (field, value, named) in [
        ("event_types", json!([]), "event_types"),
        ("event_types", json!(["budget.funded", "api_key.created"]), "api_key events"),
        ("event_types", json!(["budget.gone"]), "event_types"),
        ("event_categories", json!(["budget", "system"]), "system events"),
        ("event_categories", json!(["policy"]), "policy events"),
        ("event_categories", json!(["webhook"]), "webhook events"),
        ("status", json!("DISABLED"), "status"),
        ("scope_filter", json!("tenant:*/agent:bot"), "only at its end"),
        ("headers", json!({ "X-Cycles-Signature": "x" }), "set by the server"),
        ("headers", json!({ "no name": "x" }), "header name"),
        ("headers", json!({ "X-A": "a\r\nX-B: b" }), "one line"),
        ("headers", json!({ "X-A": "1", "x-a": "2" }), "twice"),
        ("headers", json!({ "X-A": "********" }), "no stored value"),
        ("thresholds.budget_utilization", json!([1.1]), "budget_utilization"),
        ("thresholds.burn_rate_multiplier", json!(1.4), "burn_rate_multiplier"),
        ("retry_policy.max_retries", json!(11), "max_retries"),
        ("disable_after_failures", json!(0), "disable_after_failures"),
    ] {
        for path in &paths {
            path.clone().json(valid.clone()).set(field, value.clone()).await.invalid(named);
        }
    }
    assert_eq!(app.admin.get(WEBHOOKS).await.ok()["subscriptions"], json!([before]));

    // A category can be the only selector, for as long as it stays.
    hook.edit(json!({ "event_types": [], "event_categories": ["budget"] })).await.ok();
    hook.edit(json!({ "event_categories": [] })).await.invalid("event_types");
    app.admin
        .post(WEBHOOKS, valid)
        .query("tenant_id", "nobody")
        .await
        .refused(404, "TENANT_NOT_FOUND");
}

#[tokio::test]
async fn a_key_has_only_the_subscriptions_of_its_tenant_and_scopes() {
    let (app, _) = start().await;
    app.admin.create_tenant("other").await.created();
    let (key, confined) =
        (webhook_key(&app, json!([])).await, webhook_key(&app, json!(["agent:bot"])).await);
    for (caller, owner) in [(&key, "other"), (&key, SYSTEM), (&confined, "acme")] {
        let hook = subscribe(&app, owner, json!({})).await;
        for (method, rest) in
            [("GET", ""), ("PATCH", ""), ("DELETE", ""), ("POST", "/test"), ("GET", "/deliveries")]
        {
            let request = tenant_route(caller, method, &format!("/{}{rest}", hook.id));
            request.json(json!({})).await.refused(404, "WEBHOOK_NOT_FOUND");
        }
    }

    let body = json!({ "url": Receiver::start().await.url, "event_types": ["budget.funded"] });
    let create = tenant_route(&confined, "POST", "?tenant_id=other").json(body);
    for wider in ["", "tenant:acme/*", "tenant:acme/agent:bot*"] {
        create.clone().set("scope_filter", wider).await.expect(403);
    }
    let own = create.set("scope_filter", "tenant:acme/agent:Bot/*").await.created()["subscription"]
        .take();
    assert_has(&own, json!({ "tenant_id": "acme", "scope_filter": "tenant:acme/agent:bot/*" }));
    let own_route =
        |method| tenant_route(&confined, method, &format!("/{}", text(&own["subscription_id"])));
    own_route("PATCH").json(json!({ "scope_filter": "" })).await.expect(403);

    for (list, count) in [
        (tenant_route(&confined, "GET", ""), 1),
        (tenant_route(&key, "GET", ""), 2),
        (tenant_route(&app.admin, "GET", "?tenant=other"), 1),
    ] {
        assert_eq!(list.rows("subscriptions").await.len(), count);
    }
    tenant_route(&app.admin, "GET", "").await.invalid("tenant");
    own_route("DELETE").await.expect(204);
    own_route("GET").await.expect(404);
}

#[tokio::test]
async fn lists_and_bulk_actions_share_their_filters() {
    let (app, _) = start().await;
    let mut ids = Vec::new();
    for (owner, event_type) in [
        ("acme", "budget.reset"),
        ("acme", "budget.reset_spent"),
        ("acme", "budget.frozen"),
        (SYSTEM, "budget.reset"),
    ] {
        ids.push(subscribe(&app, owner, json!({ "event_types": [event_type] })).await.id);
    }
    app.admin.patch(&format!("{WEBHOOKS}/{}", ids[1]), json!({ "status": "PAUSED" })).await.ok();
    app.sql(&format!(
        "UPDATE subscriptions SET status = 'DISABLED' WHERE subscription_id = '{}'",
        ids[2]
    ))
    .await;
    let named = |rows: &[usize]| Vec::from_iter(rows.iter().map(|&row| ids[row].clone()));
    for (query, rows) in [
        ("tenant_id=__system__", &[3][..]),
        ("status=PAUSED", &[1]),
        ("event_type=budget.reset", &[3, 0]),
        ("search=/HOOK&sort_by=status&sort_dir=asc", &[0, 3, 2, 1]),
    ] {
        let list =
            app.admin.get(&format!("{WEBHOOKS}?limit=1&{query}")).pages("subscriptions").await;
        assert_eq!(column(&json!(list.concat()), "subscription_id"), named(rows), "{query}");
    }

    let bulk = |action: &str| {
        let body = json!({ "filter": { "tenant_id": "acme" }, "action": action, "idempotency_key": action });
        app.admin.post(&format!("{WEBHOOKS}/bulk-action"), body)
    };
    bulk("DELETE").set("expected_count", 2).await.refused(409, "COUNT_MISMATCH");
    bulk("DELETE").set("filter", json!({})).await.invalid("filter");
    for (action, event_type, outcomes) in [
        ("PAUSE", "webhook.paused", [&[0][..], &[1, 2], &[]]),
        ("RESUME", "webhook.resumed", [&[0, 1], &[], &[2]]),
        ("DELETE", "webhook.deleted", [&[0, 1, 2], &[], &[]]),
    ] {
        let answer = bulk(action).await;
        for (list, rows) in ["succeeded", "skipped", "failed"].into_iter().zip(outcomes) {
            assert_eq!(column(&answer.ok()[list], "id"), named(rows), "{action} {list}");
        }
        assert_eq!(bulk(action).await.ok(), answer.body);
        let request_id = answer.header("X-Request-Id").unwrap();
        let query = format!(
            "event_type={event_type}&correlation_id=webhook_bulk_action:{}:{request_id}",
            action.to_lowercase()
        );
        assert_eq!(
            each(&events(&app, &query).await, "/data/subscription_id"),
            json!(named(outcomes[0]))
        );
    }
}

#[tokio::test]
async fn a_closed_tenants_subscription_is_silent_and_cannot_change() {
    let (app, _) = start().await;
    let hook = subscribe(&app, "acme", json!({ "event_categories": ["tenant", "budget"] })).await;
    app.admin.patch("/v1/admin/tenants/acme", json!({ "status": "CLOSED" })).await.ok();

    let body = json!({ "url": hook.receiver.url, "event_types": ["budget.funded"] });
    for request in [
        app.admin.post(WEBHOOKS, body).query("tenant_id", "acme"),
        hook.edit(json!({ "status": "ACTIVE" })),
        app.admin.delete(&hook.path),
        hook.post("test", json!({})),
        hook.post("replay", json!({})),
    ] {
        request.await.refused(409, "TENANT_CLOSED");
    }
    settle(&app).await;
    assert_eq!(hook.read().await["status"], "DISABLED");
    assert!(hook.receiver.events().is_empty());
}

#[tokio::test]
async fn an_owner_has_at_most_a_thousand() {
    let (app, _) = start().await;
    let hook = subscribe(&app, "acme", json!({})).await;
    let copied = "tenant_id, status, consecutive_failures, disable_after_failures, created_at, \
                  updated_at, url, event_types, event_categories, retry_policy, signing_secret, headers";
    app.sql(&format!(
        "WITH RECURSIVE copies (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < 999)
         INSERT INTO subscriptions (subscription_id, {copied})
         SELECT 'copy' || n, {copied} FROM subscriptions, copies"
    ))
    .await;

    let create = app
        .admin
        .post(WEBHOOKS, json!({ "url": hook.receiver.url, "event_types": ["budget.funded"] }));
    create.clone().query("tenant_id", "acme").await.created();
    create.clone().query("tenant_id", "acme").await.refused(400, "LIMIT_EXCEEDED");
    create.await.created();
}

#[tokio::test]
async fn an_owners_thresholds_and_metadata_are_bounded() {
    let (app, _) = start().await;
    let hook = json!({"url": "http://127.0.0.1:9/", "event_types": ["tenant.closed"]});
    let create = app.admin.post("/v1/admin/webhooks?tenant_id=acme", hook);
    let with_levels = |first: u32| {
        let levels = Vec::from_iter((first..first + 20).map(|it| f64::from(it) / 1_000.0));
        create.clone().set("thresholds.budget_utilization", levels)
    };
    for first in [1, 21, 41, 61, 81, 81] {
        with_levels(first).await.created();
    }
    with_levels(82).await.refused(400, "LIMIT_EXCEEDED").naming("100 different");

    let large = create.set("metadata.text", "a".repeat(1_000_000));
    for _ in 0..16 {
        large.send().await.created();
    }
    large.await.refused(400, "LIMIT_EXCEEDED").naming("16 MiB");
}
