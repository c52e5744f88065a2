//! A clock that is wrong for a while, and then right again.

use super::DAILY_BOT;
use crate::harness::*;

async fn hourly() -> (App, Client, Request) {
    let (app, acme) = App::with_acme().await;
    let put = app.allowance("daily", json!({"renew": {"every": "PT1H"}}));
    put.send().await.created();
    app.sweep_at(HOUR / 2).await;
    (app, acme, put)
}

#[tokio::test]
async fn a_renewal_that_came_early_is_undone() {
    for ahead in [HOUR, DAY, 80 * DAY] {
        let (app, acme, _) = hourly().await;
        acme.event(BOT, 60).await.created();
        app.clock.jump(ahead);
        acme.event(BOT, 10).await.created();
        app.server.sweep().await.unwrap();
        app.clock.jump(-ahead);
        assert_eq!(app.figures(DAILY_BOT).await, [30, 0, 70, 0]);
        acme.event(BOT, 30).await.created();
        acme.reserve(BOT, 1).await.naming("renews at 2027-01-15T09:00:00Z");
        // No hour is granted twice, so what the fast clock spent of this one stays spent.
        app.set_time(HOUR);
        assert_eq!(app.admin.ledger(DAILY_BOT).await.spent, if ahead == HOUR { 10 } else { 0 });
    }
}

#[tokio::test]
async fn a_ledger_that_was_made_in_the_future_renews_on_time() {
    let (app, acme, _) = hourly().await;
    app.clock.jump(DAY);
    acme.event(BOT, 100).await.created();
    app.clock.jump(-DAY);
    acme.reserve(BOT, 1).await.naming("renews at 2027-01-15T09:00:00Z");
    app.set_time(HOUR);
    acme.reserve(BOT, 100).await.id();
}

#[tokio::test]
async fn going_back_grants_no_hour_twice() {
    for spent_the_hour_before in [None, Some(0), Some(5)] {
        let (app, acme, put) = hourly().await;
        if let Some(cost) = spent_the_hour_before {
            acme.event(BOT, cost).await.created();
        }
        app.clock.advance(HOUR);
        acme.event(BOT, 60).await.created();
        app.clock.jump(-HOUR);
        put.await.ok();
        acme.event(BOT, 30).await.created();
        acme.reserve(BOT, 11).await.refused(409, "BUDGET_EXCEEDED");
        app.clock.jump(HOUR);
        assert_eq!(app.figures(DAILY_BOT).await, [10, 0, 90, 0]);
        app.clock.advance(HOUR);
        acme.reserve(BOT, 100).await.id();
    }
}

#[tokio::test]
async fn a_boundary_that_another_replica_saw_elsewhere_gives_no_extra_period() {
    for (shift, start, end) in [(-1, "08:59", "10:00"), (1, "09:01", "10:00")] {
        let (app, acme, _) = hourly().await;
        acme.event(BOT, 100).await.created();
        app.sql(&format!("UPDATE budgets SET period_end = period_end + {shift} * 60000")).await;
        app.set_time(HOUR + shift * 60_000);
        acme.event(BOT, 100).await.created();
        app.set_time(2 * HOUR - 1);
        let period = [start, end].map(|time| format!("2027-01-15T{time}:00Z"));
        let expected =
            json!({"period_start": period[0], "period_end": period[1], "spent": amount(100)});
        assert_has(&app.admin.lookup_budget(DAILY_BOT).await.ok(), expected);
    }
}

#[tokio::test]
async fn a_jump_forward_expires_and_deletes_nothing_even_across_a_restart() {
    let (app, acme, _) = hourly().await;
    let charge = acme.event(BOT, 60);
    let (charged, held) = (charge.send().await.created(), acme.reserve(ACME, 5).await.id());
    app.clock.jump(100 * DAY);
    app.server.sweep().await.unwrap();
    acme.reserve(BOT, 1).await.refused(401, "UNAUTHORIZED");
    app.clock.jump(-100 * DAY);
    acme.commit(&held, 5).await.ok();

    app.clock.jump(100 * DAY);
    let app = app.restart().await;
    app.server.sweep().await.unwrap();
    app.clock.jump(-100 * DAY);
    assert_eq!(charge.at(&app.admin).await.created(), charged);
    assert_eq!(app.figures(DAILY_BOT).await, [40, 0, 60, 0]);
}

#[tokio::test]
async fn a_time_that_stays_is_believed_and_keys_still_recover() {
    let (app, acme) = App::with_acme().await;
    let status =
        async || app.admin.get("/v1/admin/api-keys").await.ok()["keys"][0]["status"].clone();
    app.clock.jump(100 * DAY);
    for _ in 0..2 {
        app.server.sweep().await.unwrap();
        app.clock.advance(300_000);
    }
    assert_eq!(app.select("SELECT status FROM api_keys").await, ["EXPIRED"]);
    assert_eq!(status().await, "EXPIRED");
    app.clock.jump(-100 * DAY);
    assert_eq!(status().await, "ACTIVE");
    acme.reserve(ACME, 1).await.id();
}

#[tokio::test]
async fn a_hold_that_was_granted_in_the_future_lapses_after_its_lease() {
    let (app, acme) = App::with_acme().await;
    app.clock.jump(DAY);
    acme.reserve(ACME, 100).await.id();
    app.clock.jump(-DAY);
    for (time, reserved) in [(0, 100), (TTL + GRACE, 100), (TTL + GRACE + 1, 0)] {
        app.sweep_at(time).await;
        assert_eq!(app.admin.ledger(ACME).await.reserved, reserved);
    }
}

async fn five_a_minute() -> (App, Client) {
    let (app, acme) = App::with_acme().await;
    let policy = json!({
        "tenant_id": "acme", "name": "pace", "scope_pattern": ACME,
        "rate_limits": {"max_reservations_per_minute": 5},
    });
    app.admin.post("/v1/admin/policies", policy).await.created();
    (app, acme)
}

async fn burst(acme: &Client, size: usize) -> usize {
    granted(at_once((0..size).map(|_| acme.reserve(ACME, 1))).await, 429, "LIMIT_EXCEEDED").len()
}

#[tokio::test]
async fn no_sixty_seconds_see_more_than_the_rate_limit() {
    let (app, acme) = five_a_minute().await;
    assert_eq!(burst(&acme, 1).await, 1);
    for (second, grants) in [(59, 4), (60, 1), (118, 0), (119, 4), (120, 1)] {
        app.set_time(second * 1_000);
        assert_eq!(burst(&acme, 9).await, grants, "at {second} s");
    }
}

#[tokio::test]
async fn a_rate_limit_is_by_the_minute_whichever_way_the_clock_went() {
    for jump in [-HOUR, DAY] {
        let (app, acme) = five_a_minute().await;
        assert_eq!(burst(&acme, 9).await, 5);
        for jump in [jump, -jump] {
            app.clock.jump(jump);
            app.clock.advance(60_000);
            assert_eq!(burst(&acme, 9).await, 5);
        }
    }
}
