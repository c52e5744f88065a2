//! Receivers that fail: retries, giving up, and disabling.

use std::time::Duration;

use super::receiver::Answer;
use super::*;

async fn failing(app: &App, owner: &str, fields: Value) -> Hook {
    let hook = subscribe(app, owner, fields).await;
    hook.receiver.answer(Answer::Status(500));
    hook
}

#[tokio::test]
async fn retries_follow_the_policy_and_end_in_a_report() {
    let (app, _) = start().await;
    let policy = json!({ "max_retries": 3, "initial_delay_ms": 1_000, "backoff_multiplier": 3, "max_delay_ms": 5_000 });
    let hook = failing(&app, "acme", json!({ "retry_policy": policy })).await;
    fund(&app).await;
    assert_has(
        &hook.deliveries().await[0],
        json!({ "status": "RETRYING", "next_retry_at": "2027-01-15T08:00:01Z" }),
    );

    for (ms, attempts) in
        [(999, 1), (1_000, 2), (3_999, 2), (4_000, 3), (8_999, 3), (9_000, 4), (HOUR, 4)]
    {
        deliver_at(&app, ms).await;
        assert_eq!(hook.receiver.events().len(), attempts, "at {ms}");
    }

    let delivery = &hook.deliveries().await[0];
    assert_has(
        delivery,
        json!({
            "status": "FAILED", "attempts": 4, "response_status": 500, "error_message": "HTTP 500", "next_retry_at": null,
        }),
    );
    assert_has(
        &hook.read().await,
        json!({ "consecutive_failures": 1, "last_failure_at": "2027-01-15T08:00:09Z" }),
    );
    let reports =
        events(&app, "event_type=system.webhook_delivery_failed&tenant_id=__system__").await;
    assert_eq!(each(&reports, "/data/details/delivery_id"), json!([delivery["delivery_id"]]));
    for (name, count) in [("attempts", 4.0), ("failed", 4.0), ("retried", 3.0)] {
        assert_eq!(
            metric(&app, Plane::Admin, &format!("cycles_webhook_delivery_{name}_total"), &["acme"])
                .await,
            count
        );
    }
}

#[tokio::test]
async fn a_retry_holds_up_no_later_event_and_goes_to_the_url_of_its_time() {
    let (app, _) = start().await;
    let (hook, moved) = (failing(&app, "acme", json!({})).await, Receiver::start().await);
    fund(&app).await;
    hook.edit(json!({ "url": moved.url })).await.ok();
    fund(&app).await;
    for (query, count) in
        [("status=RETRYING", 1), ("status=FAILED", 0), ("from=2027-01-15T08:00:01Z", 0)]
    {
        let list = app.admin.get(&format!("{}/deliveries?{query}", hook.path));
        assert_eq!(list.rows("deliveries").await.len(), count, "{query}");
    }
    deliver_at(&app, 1_000).await;

    assert!(moved.events().iter().rev().eq(&events_of(&app, "budget.funded").await));
    assert_has(
        &hook.deliveries().await[0],
        json!({ "status": "SUCCESS", "attempts": 2, "error_message": null }),
    );
}

#[tokio::test]
async fn only_a_2xx_is_a_success_and_no_redirect_is_followed() {
    let (app, _) = start().await;
    let (hook, elsewhere) = (subscribe(&app, "acme", json!({})).await, Receiver::start().await);
    let redirect =
        format!("HTTP/1.1 307 -\r\nlocation: {}\r\nconnection: close\r\n\r\n", elsewhere.url);
    for (answer, status, error_message) in [
        (Answer::Endless, "SUCCESS", None),
        (Answer::Raw(redirect), "RETRYING", Some("HTTP 307")),
        (Answer::Raw(String::new()), "RETRYING", Some("The connection ended without an answer")),
        (Answer::Status(410), "RETRYING", Some("HTTP 410")),
    ] {
        hook.receiver.answer(answer);
        fund(&app).await;
        let delivery = hook.deliveries().await.pop().unwrap();
        assert_has(&delivery, json!({ "status": status, "error_message": error_message }));
    }
    assert!(elsewhere.events().is_empty());
}

#[tokio::test]
async fn a_receiver_that_never_answers_times_out() {
    let (app, _) =
        start_with(|it| it.engine.webhooks.response_timeout = Duration::from_millis(50)).await;
    let hook = subscribe(&app, "acme", json!({})).await;
    hook.receiver.answer(Answer::Hang);
    fund(&app).await;

    let timed_out =
        json!({ "error_message": "The receiver did not answer in time", "response_status": null });
    assert_has(&hook.deliveries().await[0], timed_out.clone());
    assert_has(&hook.post("test", json!({})).await.ok(), timed_out);
}

#[tokio::test]
async fn failures_in_a_row_disable_a_subscription_until_it_is_enabled() {
    let (app, _) = start().await;
    let operator = subscribe(&app, SYSTEM, json!({ "event_types": ["webhook.disabled"] })).await;
    let hook = subscribe(
        &app,
        "acme",
        json!({ "retry_policy.max_retries": 0, "disable_after_failures": 2 }),
    )
    .await;
    for (answer, failures, status) in [
        (500, 1, "ACTIVE"),
        (200, 0, "ACTIVE"),
        (500, 1, "ACTIVE"),
        (500, 2, "DISABLED"),
        (200, 2, "DISABLED"),
    ] {
        hook.receiver.answer(Answer::Status(answer));
        fund(&app).await;
        assert_has(
            &hook.read().await,
            json!({ "consecutive_failures": failures, "status": status }),
        );
    }
    assert_eq!(hook.deliveries().await.len(), 4);
    assert_eq!(
        each(&operator.receiver.events(), "/data"),
        json!([{
            "subscription_id": hook.id, "tenant_id": "acme", "previous_status": "ACTIVE", "new_status": "DISABLED",
            "disable_reason": "consecutive_failures_exceeded_threshold",
        }])
    );
    assert_eq!(
        metric(&app, Plane::Admin, "cycles_webhook_subscription_auto_disabled_total", &["acme"])
            .await,
        1.0
    );

    assert_eq!(hook.edit(json!({ "status": "ACTIVE" })).await.ok()["consecutive_failures"], 0);
    // A backlog stops at the same count.
    hook.receiver.answer(Answer::Status(500));
    assert_eq!(hook.post("replay", json!({})).await.expect(202)["events_queued"], 5);
    settle(&app).await;
    assert_eq!(each(&hook.deliveries().await[4..], "/attempts"), json!([1, 1, 0, 0, 0]));
}

#[tokio::test]
async fn a_failed_report_of_a_failure_is_not_reported() {
    let (app, _) = start().await;
    let hook = failing(
        &app,
        SYSTEM,
        json!({ "retry_policy.max_retries": 0, "event_categories": ["system"] }),
    )
    .await;
    fund(&app).await;
    assert_eq!(
        each(&hook.receiver.events(), "/event_type"),
        json!(["budget.funded", "system.webhook_delivery_failed"])
    );
}

#[tokio::test]
async fn what_should_no_longer_be_sent_fails_unsent_and_blames_no_receiver() {
    for (change, ms, cause) in [
        ("name = 'unchanged'", DAY + 1, "too old"),
        ("status = 'PAUSED'", 1_000, "not active"),
        (r#"event_types = '["budget.frozen"]'"#, 1_000, "no longer selects"),
        ("signing_secret = 'enc:AAAA'", 1_000, "cannot be decrypted"),
        (r#"headers = '{"X-Token":"plain"}'"#, 1_000, "cannot be decrypted"),
    ] {
        let (app, _) = start().await;
        let hook = failing(&app, "acme", json!({})).await;
        fund(&app).await;
        app.sql(&format!("UPDATE subscriptions SET {change}")).await;
        deliver_at(&app, ms).await;

        let delivery = &hook.deliveries().await[0];
        assert!(
            delivery["status"] == "FAILED" && text(&delivery["error_message"]).contains(cause),
            "{delivery}"
        );
        assert_eq!(hook.receiver.events().len(), 1, "{change}");
        assert_eq!(hook.read().await["consecutive_failures"], 0, "{change}");
    }
}

#[tokio::test]
async fn an_edit_during_an_attempt_survives_it_and_a_deletion_ends_its_retries() {
    let (app, _) = start().await;
    let (edited, deleted) =
        (subscribe(&app, "acme", json!({})).await, subscribe(&app, "acme", json!({})).await);
    let receivers = [&edited.receiver, &deleted.receiver];
    receivers.iter().for_each(|it| it.answer(Answer::Hang));
    app.admin.fund(ACME, "CREDIT", 1).await.ok();
    for receiver in receivers {
        eventually(receiver.awaited(1)).await;
    }

    edited.edit(json!({ "name": "edited", "status": "PAUSED" })).await.ok();
    app.admin.delete(&deleted.path).await.expect(204);
    receivers.iter().for_each(|it| it.answer(Answer::Status(500)));
    fund(&app).await;
    deliver_at(&app, HOUR).await;

    assert_has(
        &edited.read().await,
        json!({ "name": "edited", "status": "PAUSED", "last_failure_at": T0_TEXT }),
    );
    assert_eq!(edited.deliveries().await.len(), 1);
    assert_eq!(receivers.map(|it| it.events().len()), [1, 1]);
}
