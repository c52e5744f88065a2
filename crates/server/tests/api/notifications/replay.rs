//! Sending stored events again.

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
    assert_eq!(hook.post("replay", json!({})).await.expect(202)["events_queued"], 0);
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
