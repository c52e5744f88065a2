//! What is sent, to whom, and in which order.

use super::receiver::Answer;
use super::*;

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const SPAN: &str = "00f067aa0ba902b7";

#[tokio::test]
async fn a_delivery_is_signed_and_carries_the_trace_and_the_subscriptions_headers() {
    let (app, _) = start().await;
    let hook =
        subscribe(&app, "acme", json!({ "headers": { "Authorization": "Bearer t0ken" } })).await;
    for (header, value) in
        [("traceparent", &*format!("00-{TRACE}-{SPAN}-00")), ("X-Cycles-Trace-Id", TRACE)]
    {
        app.admin.fund(ACME, "CREDIT", 1).header(header, value).await.ok();
    }
    settle(&app).await;

    let (received, deliveries) = (hook.receiver.received(), hook.deliveries().await);
    assert_eq!(hook.receiver.events(), events_of(&app, "budget.funded").await);
    for (index, flags) in ["00", "01"].into_iter().enumerate() {
        let (headers, event_id) = (&received[index].headers, &received[index].event["event_id"]);
        assert!(received[index].is_signed_with(&hook.secret));
        assert_has(
            &json!(headers),
            json!({
                "content-type": "application/json", "authorization": "Bearer t0ken", "x-cycles-trace-id": TRACE,
                "x-cycles-event-id": event_id, "x-cycles-event-type": "budget.funded",
                "user-agent": concat!("cyclesd/", env!("CARGO_PKG_VERSION")),
            }),
        );
        let span = &headers["traceparent"][36..52];
        assert_eq!(headers["traceparent"], format!("00-{TRACE}-{span}-{flags}"));
        assert_ne!(span, SPAN);
        assert_has(
            &deliveries[index],
            json!({
                "event_id": event_id, "status": "SUCCESS", "attempts": 1, "response_status": 200,
                "completed_at": T0_TEXT, "trace_id": TRACE, "traceparent_inbound_valid": index == 0,
            }),
        );
    }
    assert_has(&hook.read().await, json!({ "last_success_at": T0_TEXT, "last_failure_at": null }));
    assert_eq!(
        metric(&app, Plane::Admin, "cycles_webhook_delivery_success_total", &["acme"]).await,
        2.0
    );
}

#[tokio::test]
async fn an_event_goes_to_those_whose_owner_selector_and_scope_match() {
    let (app, _) = start().await;
    app.admin.provision("other", 1).await;
    let mut hooks = Vec::new();
    for (owner, fields, scopes) in [
        ("acme", json!({}), json!([ACME])),
        ("acme", json!({ "event_categories": ["budget", "tenant"] }), json!([ACME, BOT, null])),
        (
            "acme",
            json!({ "event_categories": ["budget", "tenant"], "scope_filter": "*" }),
            json!([ACME, BOT]),
        ),
        ("acme", json!({ "event_categories": ["budget"], "scope_filter": ACME }), json!([ACME])),
        (
            "acme",
            json!({ "event_categories": ["budget"], "scope_filter": "tenant:acme/*" }),
            json!([BOT]),
        ),
        ("other", json!({ "scope_filter": "tenant:*" }), json!(["tenant:other"])),
        (SYSTEM, json!({}), json!([ACME, "tenant:other"])),
    ] {
        hooks.push((subscribe(&app, owner, fields).await, scopes));
    }

    fund(&app).await;
    app.budget(BOT, 1).await;
    app.admin.patch("/v1/admin/tenants/acme", json!({ "name": "Acme" })).await.ok();
    app.admin.fund("tenant:other", "CREDIT", 1).await.ok();
    settle(&app).await;

    for (hook, scopes) in hooks {
        assert_eq!(each(&hook.receiver.events(), "/scope"), scopes, "{}", hook.read().await);
    }
}

#[tokio::test]
async fn a_stored_selector_cannot_bring_a_tenant_the_operators_events() {
    let (app, _) = start().await;
    let hook = subscribe(&app, "acme", json!({})).await;
    app.sql(r#"UPDATE subscriptions SET event_categories = '["api_key"]'"#).await;

    app.key(json!({})).await;
    assert_eq!(hook.post("replay", json!({})).await.expect(202)["events_queued"], 0);
    assert!(hook.deliveries().await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hanging_receiver_delays_no_other_and_each_gets_its_events_in_order() {
    let (app, acme) = start().await;
    let fields = json!({ "event_types": ["reservation.commit_overage"] });
    let (stuck, healthy) =
        (subscribe(&app, "acme", fields.clone()).await, subscribe(&app, "acme", fields).await);
    stuck.receiver.answer(Answer::Hang);

    let holds = at_once((0..150).map(|_| acme.reserve(ACME, 0))).await;
    at_once(holds.iter().map(|hold| acme.commit(&hold.id(), 1))).await;
    eventually(healthy.receiver.awaited(150)).await;
    eventually(stuck.receiver.awaited(1)).await;
    assert_eq!(stuck.receiver.events().len(), 1);

    stuck.receiver.answer(Answer::Status(204));
    settle(&app).await;
    let in_order = events_of(&app, "reservation.commit_overage").await;
    assert_eq!([healthy.receiver.events(), stuck.receiver.events()], [in_order.clone(), in_order]);
}

#[tokio::test]
async fn a_subscription_whose_row_is_unreadable_stops_none_of_many_others() {
    let (app, _) = start().await;
    let mut hooks = Vec::new();
    for _ in 0..70 {
        let hook = subscribe(&app, "acme", json!({})).await;
        hook.receiver.answer(Answer::Status(500));
        hooks.push(hook);
    }
    fund(&app).await;
    let broken = hooks.remove(1).id;
    app.sql(&format!("UPDATE deliveries SET status = '?' WHERE subscription_id = '{broken}'"))
        .await;
    hooks.iter().for_each(|hook| hook.receiver.answer(Answer::Status(200)));

    deliver_at(&app, 1_000).await;
    deliver_at(&app, HOUR).await;
    assert!(hooks.iter().all(|hook| hook.receiver.events().len() == 2));
}

#[tokio::test]
async fn a_test_is_sent_like_a_delivery_and_is_only_listed() {
    let (app, _) = start().await;
    let hook = subscribe(
        &app,
        "acme",
        json!({ "headers": { "X-Token": "t0ken" }, "disable_after_failures": 1 }),
    )
    .await;
    let before = hook.edit(json!({ "status": "PAUSED" })).await.ok();
    for (status, error_message) in [(200, None), (500, Some("HTTP 500"))] {
        hook.receiver.answer(Answer::Status(status));
        let answer = hook.post("test", json!({})).await.ok();
        let received = hook.receiver.received().pop().unwrap();
        assert_has(
            &answer,
            json!({
                "success": status == 200, "response_status": status, "error_message": error_message,
                "event_id": received.event["event_id"],
            }),
        );
        assert_has(
            &json!(received.headers),
            json!({ "x-token": "t0ken", "x-cycles-event-type": "system.webhook_test" }),
        );
        assert!(received.is_signed_with(&hook.secret));
    }
    assert_eq!(hook.read().await, before);
    assert_eq!(each(&hook.deliveries().await, "/status"), json!(["SUCCESS", "FAILED"]));
    assert!(events(&app, "category=system").await.is_empty());
}

#[tokio::test]
async fn a_delivery_that_a_shutdown_interrupts_is_resumed_at_once() {
    let (app, _) = start().await;
    let hook = subscribe(&app, "acme", json!({})).await;
    hook.receiver.answer(Answer::Hang);
    app.admin.fund(ACME, "CREDIT", 1).await.ok();
    eventually(hook.receiver.awaited(1)).await;

    let app = app.restart_with(allow_loopback).await;
    hook.receiver.answer(Answer::Status(200));
    deliver_at(&app, 0).await;

    let funded = events_of(&app, "budget.funded").await;
    assert_eq!(hook.receiver.events(), [funded.clone(), funded].concat());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_takes_over_when_a_dead_ones_lease_ends() {
    let (one, _) = start().await;
    let other = App::start_on(one.storage.clone(), one.clock.clone(), allow_loopback).await;
    let hook = subscribe(&one, "acme", json!({})).await;
    hook.receiver.answer(Answer::Hang);
    one.admin.fund(ACME, "CREDIT", 1).await.ok();
    eventually(hook.receiver.awaited(1)).await;

    fund(&other).await;
    // Without a shutdown, which would hand the lease back.
    drop(one);
    hook.receiver.answer(Answer::Status(200));
    deliver_at(&other, 20_000).await;
    assert_eq!(hook.receiver.events().len(), 1);

    deliver_at(&other, 20_001).await;
    assert_eq!(hook.receiver.events()[1..], events_of(&other, "budget.funded").await);
}
