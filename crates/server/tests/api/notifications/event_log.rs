//! Listing events, and how long they are kept.

use super::*;

#[tokio::test]
async fn each_filter_narrows_the_list() {
    let (app, _) = start().await;
    app.set_time(1_000);
    let created = app.admin.create_budget(BOT, 1).await;
    app.set_time(2_000);
    app.admin.create_tenant("other").await.created();

    let id = |header| created.header(header).unwrap();
    for (query, expected) in [
        ("tenant_id=other", "tenant.created"),
        ("tenant_id=acme&category=tenant", "tenant.created"),
        ("event_type=api_key.created", "api_key.created"),
        ("scope=tenant:acme", "budget.created budget.created"),
        ("scope=tenant:acme/", "budget.created"),
        ("search=AGENT:b", "budget.created"),
        ("search=%25", ""),
        ("from=2027-01-15T08:00:01Z", "budget.created tenant.created"),
        ("from=2027-01-15T08:00:01Z&to=2027-01-15T08:00:01Z", "budget.created"),
        (&format!("request_id={}", id("X-Request-Id")), "budget.created"),
        (&format!("trace_id={}&tenant_id=acme", id("X-Cycles-Trace-Id")), "budget.created"),
        (&format!("trace_id={}&tenant_id=other", id("X-Cycles-Trace-Id")), ""),
    ] {
        let found = column(&json!(events(&app, query).await), "event_type");
        assert_eq!(found.join(" "), expected, "{query}");
    }
    for (query, field) in [
        ("event_type=budget.gone", "event_type"),
        ("trace_id=abc", "trace_id"),
        ("sort_by=data", "sort_by"),
        ("from=2027-01-02T00:00:00Z&to=2027-01-01T00:00:00Z", "from"),
    ] {
        app.admin.get(&format!("/v1/admin/events?{query}")).await.invalid(field);
    }
}

#[tokio::test]
async fn every_sort_pages_through_events_of_one_millisecond_once() {
    let (app, _) = start().await;
    app.admin.provision("other", 1).await;
    let all = events(&app, "").await;
    for field in ["timestamp", "event_type", "category", "scope", "tenant_id"] {
        let request = app.admin.get("/v1/admin/events?limit=2").query("sort_by", field);
        let mut expected = all.clone();
        expected.sort_by_key(|event| event[field].as_str().map(String::from));
        expected.reverse();
        assert_eq!(request.rows("events").await, expected, "{field}");
    }
}

#[tokio::test]
async fn a_key_lists_its_own_tenants_events_within_its_scopes() {
    let (app, acme) = start().await;
    app.admin.provision("other", 1).await;
    app.budget(BOT, 1).await;
    let list = |key: &Client, query| key.get(&format!("/v1/events?{query}")).on(Plane::Admin);
    let reader = app.key(json!({ "permissions": ["events:read"] })).await;
    let confined =
        app.key(json!({ "permissions": ["events:read"], "scope_filter": ["agent:bot"] })).await;

    for (key, query, scopes) in [
        (&reader, "", json!([BOT, ACME, null])),
        (&reader, "tenant_id=other", json!([BOT, ACME, null])),
        (&reader, "category=api_key", json!([])),
        (&confined, "", json!([BOT])),
    ] {
        assert_eq!(each(&list(key, query).rows("events").await, "/scope"), scopes, "{query}");
    }
    list(&acme, "").await.expect(403);
}

#[tokio::test]
async fn events_and_deliveries_go_when_their_retention_ends() {
    let (app, _) = start().await;
    let hook = subscribe(&app, "acme", json!({})).await;
    fund(&app).await;
    let event = &hook.receiver.events()[0];
    let read = app.admin.get(&format!("/v1/admin/events/{}", text(&event["event_id"])));

    for (ms, deliveries) in [(14 * DAY, 1), (14 * DAY + 1, 0), (90 * DAY, 0)] {
        app.sweep_at(ms).await;
        assert_eq!(hook.deliveries().await.len(), deliveries);
        assert_eq!(read.send().await.ok(), *event);
    }
    app.sweep_at(90 * DAY + 1).await;
    read.await.refused(404, "EVENT_NOT_FOUND");
}
