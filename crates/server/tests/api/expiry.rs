//! Deadlines, grace, and the return of lapsed holds.

use std::time::Duration;

use crate::harness::*;

const LAPSED: i64 = TTL + GRACE + 1;

#[tokio::test]
async fn deadlines_are_inclusive_and_only_settlement_has_grace() {
    let (app, acme) = App::with_acme().await;
    let commit: fn(&Client, &str) -> Request = |caller, id| caller.commit(id, 1);
    let extend: fn(&Client, &str) -> Request = |caller, id| caller.extend(id, 1);

    for (operation, settings, last_moment) in [
        (commit, json!({}), TTL + GRACE),
        (commit, json!({ "grace_period_ms": 0 }), TTL),
        (commit, json!({ "ttl_ms": 1_000, "grace_period_ms": 60_000 }), 61_000),
        (Client::release, json!({}), TTL + GRACE),
        (extend, json!({}), TTL),
    ] {
        let in_time = with_fields(acme.reserve(ACME, 1), settings.clone()).await.id();
        let late = with_fields(acme.reserve(ACME, 1), settings).await.id();
        app.clock.advance(last_moment);
        operation(&acme, &in_time).await.ok();
        app.clock.advance(1);
        operation(&acme, &late).await.refused(410, "RESERVATION_EXPIRED");
    }
}

#[tokio::test]
async fn a_late_extension_leaves_the_grace_period_intact() {
    let app = App::start().await;
    let acme = app.tenant("acme", json!({ "max_reservation_extensions": 0 })).await;
    let id = acme.reserve(ACME, 100).await.id();

    app.set_time(TTL + 1);
    acme.extend(&id, TTL).await.refused(410, "RESERVATION_EXPIRED");
    acme.commit(&id, 100).await.ok();
}

#[tokio::test]
async fn a_sweep_refunds_a_lapsed_hold_once() {
    for policy in ["AUTO_RELEASE", "GRACE_ONLY"] {
        let app = App::start().await;
        let acme = app.tenant("acme", json!({ "reservation_expiry_policy": policy })).await;
        app.budget(BOT, 500).await;
        let id = acme.reserve(BOT, 100).await.id();
        acme.reserve(BOT, 7).set("ttl_ms", HOUR).await.id();
        app.admin.freeze(BOT).await.ok();

        app.sweep_at(LAPSED - 1).await;
        assert_eq!(acme.reservation(&id).await.ok()["status"], "ACTIVE");
        for _ in 0..2 {
            app.sweep_at(LAPSED).await;
            assert_eq!(app.figures(ACME).await, [993, 7, 0, 0]);
            assert_eq!(app.figures(BOT).await, [493, 7, 0, 0]);
        }

        for request in
            [acme.reservation(&id), acme.commit(&id, 1), acme.release(&id), acme.extend(&id, 1)]
        {
            request.await.refused(410, "RESERVATION_EXPIRED");
        }
        let expired = &acme.reservations("status=EXPIRED").await.ok()["reservations"];
        assert_eq!(column(expired, "reservation_id"), [id]);
        assert_eq!(expired[0]["created_at_ms"], T0);
        assert_eq!(expired[0]["expires_at_ms"], T0 + TTL);
        assert_eq!(expired[0].get("finalized_at_ms"), None);
    }
}

#[tokio::test]
async fn the_server_sweeps_by_itself() {
    let app = App::start_with(|to| to.sweep_interval = Some(Duration::from_millis(5))).await;
    let acme = app.admin.provision("acme", 1_000).await;
    acme.reserve(ACME, 100).await.id();

    app.set_time(LAPSED);
    let refunded = async { while app.figures(ACME).await != [1_000, 0, 0, 0] {} };
    eventually(refunded).await;
}

#[tokio::test]
async fn a_late_commit_expires_the_hold_even_if_the_clock_then_steps_back() {
    let (app, acme) = App::with_acme().await;
    let id = acme.reserve(ACME, 100).await.id();
    let commit = acme.commit(&id, 100);

    for time in [LAPSED, 0] {
        app.set_time(time);
        commit.send().await.refused(410, "RESERVATION_EXPIRED");
        assert_eq!(app.figures(ACME).await, [1_000, 0, 0, 0]);
    }
    assert_eq!(acme.reserve(ACME, 1).await.ok()["expires_at_ms"], T0 + TTL);
}

#[tokio::test]
async fn nobody_is_denied_for_a_hold_that_only_awaits_the_sweep() {
    let app = App::start().await;
    for (operation, figures) in [
        ("reserve", [100, 900, 0, 0]),
        ("commit", [100, 0, 900, 0]),
        ("event", [100, 0, 900, 0]),
        ("decide", [1_000, 0, 0, 0]),
    ] {
        let (caller, scope) =
            (app.tenant(operation, json!({})).await, format!("tenant:{operation}"));
        let live = caller.reserve(&scope, 0).set("ttl_ms", HOUR).await.id();
        at_once((0..10).map(|_| caller.reserve(&scope, 100))).await;

        app.clock.advance(LAPSED);
        match operation {
            "reserve" => caller.reserve(&scope, 900).await.ok(),
            "commit" => caller.commit(&live, 900).await.ok(),
            "event" => caller.event(&scope, 900).await.created(),
            _ => {
                assert_eq!(caller.decide(&scope, 900).await.ok()["decision"], "ALLOW");
                Value::Null
            }
        };
        app.server.sweep().await.unwrap();
        assert_eq!(app.figures(&scope).await, figures, "{operation}");
        assert!(!app.admin.ledger(&scope).await.is_over_limit, "{operation}");
    }
}

#[tokio::test]
async fn under_manual_cleanup_a_lapsed_hold_stays_until_it_is_released() {
    let app = App::start().await;
    let acme = app.tenant("acme", json!({ "reservation_expiry_policy": "MANUAL_CLEANUP" })).await;
    let id = acme.reserve(ACME, 1_000).await.id();

    app.sweep_at(60 * DAY).await;
    acme.reserve(ACME, 1).await.refused(409, "BUDGET_EXCEEDED");
    acme.commit(&id, 1).await.refused(410, "RESERVATION_EXPIRED");
    assert_eq!(acme.reservation(&id).await.ok()["status"], "ACTIVE");

    acme.release(&id).await.ok();
    assert_eq!(app.figures(ACME).await, [1_000, 0, 0, 0]);
}

#[tokio::test]
async fn a_corrupt_hold_is_set_aside_and_the_sweep_goes_on() {
    let (app, acme) = App::with_acme().await;
    let corrupt = acme.reserve(ACME, 1).set("idempotency_key", "corrupt").set("ttl_ms", 1_000);
    corrupt.await.id();
    acme.reserve(ACME, 10).await.id();
    app.sql("UPDATE reservations SET unit = 'FURLONGS' WHERE idempotency_key = 'corrupt'").await;

    app.sweep_at(LAPSED).await;
    assert_eq!(app.figures(ACME).await, [999, 1, 0, 0]);
    acme.reserve(ACME, 1_000).await.refused(409, "BUDGET_EXCEEDED");
    acme.reserve(ACME, 999).await.id();
}

#[tokio::test(flavor = "multi_thread")]
async fn thousands_of_holds_that_lapse_together_return_in_one_sweep() {
    let app = App::start().await;
    let acme = app.admin.provision("acme", 2_500).await;
    let globex = app.admin.provision("globex", 1).await;
    at_once((0..2_500).map(|_| acme.reserve(ACME, 1))).await;
    globex.reserve("tenant:globex", 1).await.id();
    assert_eq!(app.figures(ACME).await, [0, 2_500, 0, 0]);

    app.sweep_at(LAPSED).await;
    assert_eq!(app.figures(ACME).await, [2_500, 0, 0, 0]);
    assert_eq!(app.figures("tenant:globex").await, [1, 0, 0, 0]);
}
