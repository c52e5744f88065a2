//! Sending stored events again.

use super::receiver::Answer;
use super::*;

#[tokio::test]
async fn a_replay_queues_all_that_the_subscription_selects_in_the_window_or_nothing() {
    let (app, _) = start().await;
    app.admin.provision("other", 1).await;
    app.budget(BOT, 1).await;
    for (second, scope, operation) in [
        (1, BOT, "CREDIT"),
        (1, "tenant:other", "CREDIT"),
        (1, BOT, "RESET"),
        (2, ACME, "CREDIT"),
        (3, ACME, "DEBIT"),
        (4, ACME, "CREDIT"),
    ] {
        app.set_time(second * 1_000);
        app.admin.fund(scope, operation, 1).await.ok();
    }
    let stored = events(&app, "from=2027-01-15T08:00:01Z").await;
    let fields =
        json!({ "event_types": ["budget.funded", "budget.debited"], "scope_filter": ACME });
    let hook = subscribe(&app, "acme", fields).await;

    hook.post("replay", json!({ "max_events": 2 })).await.invalid("max_events");
    hook.post("replay", json!({ "from": "2027-01-15T08:00:01Z", "to": T0_TEXT }))
        .await
        .invalid("from");
    let mut expected = Vec::new();
    for (request, rows) in [
        (json!({ "max_events": 3 }), &[3, 4, 5][..]),
        (json!({ "from": "2027-01-15T08:00:02Z", "to": "2027-01-15T08:00:03Z" }), &[3, 4]),
        (json!({ "event_types": ["budget.debited", "budget.reset"] }), &[4]),
        (json!({ "event_types": ["budget.reset"] }), &[]),
    ] {
        assert_eq!(hook.post("replay", request).await.expect(202)["events_queued"], rows.len());
        settle(&app).await;
        expected.extend(rows.iter().map(|&row| stored[row].clone()));
        assert_eq!(hook.receiver.events(), expected);
    }

    hook.edit(json!({ "status": "PAUSED" })).await.ok();
    hook.post("replay", json!({})).await.refused(409, "INVALID_REQUEST").naming("PAUSED");
    assert_eq!(hook.deliveries().await.len(), expected.len());
}

#[tokio::test]
async fn matches_are_found_behind_any_number_of_other_events() {
    let (app, _) = start().await;
    app.budget(BOT, 1).await;
    app.admin.fund(BOT, "CREDIT", 1).await.ok();
    let copied = "timestamp, event_type, category, tenant_id, scope, trace_id, source, actor, data";
    app.sql(&format!(
        "WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 2100)
         INSERT INTO events (event_id, {copied})
         SELECT 'copy' || n, {copied} FROM events, copies WHERE event_type = 'budget.funded'"
    ))
    .await;
    app.set_time(1);
    fund(&app).await;

    let hook = subscribe(&app, "acme", json!({ "scope_filter": ACME })).await;
    assert_eq!(
        hook.post("replay", json!({ "max_events": 1 })).await.expect(202)["events_queued"],
        1
    );
}

#[tokio::test]
async fn one_failed_delivery_is_sent_again_and_a_test_is_listed() {
    let (app, _) = start().await;
    let fields = json!({ "retry_policy.max_retries": 0, "disable_after_failures": 2 });
    let hook = subscribe(&app, "acme", fields).await;
    hook.receiver.answer(Answer::Status(500));
    let test = hook.post("test", json!({})).await.ok();
    for second in [1, 2] {
        app.set_time(second * 1_000);
        fund(&app).await;
    }
    let failed = hook.deliveries().await;
    let listed = json!({
        "event_id": test["event_id"], "event_type": "system.webhook_test", "status": "FAILED",
        "response_status": 500, "attempts": 1,
    });
    assert_has(&failed[0], listed);
    let again = |delivery: &Value| {
        let id = text(&delivery["delivery_id"]);
        let path = format!("/v1/x-cyclesd/webhooks/{}/deliveries/{id}/replay", hook.id);
        app.admin.request("POST", &path).on(Plane::Admin)
    };
    for replay in [again(&failed[1]), hook.post("replay", json!({}))] {
        replay.await.refused(409, "INVALID_REQUEST").naming("DISABLED");
    }

    hook.receiver.answer(Answer::Status(200));
    hook.edit(json!({ "status": "ACTIVE" })).await.ok();
    app.set_time(3_000);
    assert_eq!(again(&failed[1]).await.expect(202)["events_queued"], 1);
    settle(&app).await;
    let received = hook.receiver.events();
    assert_eq!(received[3..], received[1..2]);

    again(&hook.deliveries().await[3]).await.refused(409, "INVALID_REQUEST").naming("SUCCESS");
    again(&failed[0]).await.refused(404, "EVENT_NOT_FOUND");
    again(&json!({ "delivery_id": "none" })).await.refused(404, "NOT_FOUND");
    hook.edit(json!({ "scope_filter": BOT })).await.ok();
    again(&failed[2]).await.refused(409, "INVALID_REQUEST").naming("no longer selects");
}
