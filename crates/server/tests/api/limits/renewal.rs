//! Allowances from one period to the next.

use super::DAILY_BOT;
use crate::harness::*;

/// The first UTC midnight after [`T0`].
const MIDNIGHT: i64 = 16 * HOUR;

async fn daily(carry_over_up_to: i64) -> (App, Client) {
    let (app, acme) = App::with_acme().await;
    let rule = json!({"renew": {"every": "P1D"}, "carry_over_up_to": carry_over_up_to});
    app.allowance("daily", rule).await.created();
    (app, acme)
}

async fn resets(app: &App) -> usize {
    app.admin.get("/v1/admin/events?event_type=budget.reset_spent").rows("events").await.len()
}

#[tokio::test]
async fn a_denial_says_when_the_tokyo_month_turns() {
    let (app, acme) = App::with_acme().await;
    let rule = json!({"renew": {"every": "P1M", "time_zone": "Asia/Tokyo"}});
    app.allowance("daily", rule).await.created();
    acme.event(BOT, 100).await.created();
    app.set_time(16 * DAY + 7 * HOUR - 1);
    acme.reserve(BOT, 1).await.naming("renews at 2027-01-31T15:00:00Z");
    app.clock.advance(1);
    acme.reserve(BOT, 100).await.id();
    let ledger = app.admin.lookup_budget(DAILY_BOT).await.ok();
    assert_eq!(ledger["period_start"], "2027-01-31T15:00:00Z");
    assert_eq!(ledger["period_end"], "2027-02-28T15:00:00Z");
}

#[tokio::test]
async fn what_is_left_carries_over_without_the_top_ups() {
    let (app, acme) = daily(50).await;
    acme.event(BOT, 60).await.created();
    app.admin.fund(DAILY_BOT, "CREDIT", 500).await.ok();
    app.set_time(MIDNIGHT);
    let listed = app.admin.get("/v1/admin/budgets?search=allowance").await.ok();
    assert_eq!(listed["ledgers"][0]["remaining"], amount(140));
    let balances = acme.balances("agent=bot").await.ok();
    assert_eq!(balances["balances"], json!([balance(DAILY_BOT, 140, 0, 0)]));
    assert_eq!(resets(&app).await, 1);
    for day in [1, 2] {
        app.set_time(MIDNIGHT + day * DAY);
        assert_eq!(app.admin.ledger(DAILY_BOT).await.allocated, 150);
        assert_eq!(resets(&app).await, 2);
    }
}

#[tokio::test]
async fn skipped_periods_add_nothing_whether_or_not_a_sweep_comes() {
    for sweeps in [false, true] {
        let (app, acme) = daily(500).await;
        acme.event(BOT, 60).await.created();
        for day in (0..4).filter(|_| sweeps) {
            app.sweep_at(MIDNIGHT + day * DAY).await;
            assert_eq!(resets(&app).await, 1);
        }
        app.set_time(MIDNIGHT + 4 * DAY);
        assert_eq!(app.figures(DAILY_BOT).await, [140, 0, 0, 0]);
    }
}

#[tokio::test]
async fn a_hold_is_charged_in_the_period_of_its_commit() {
    for deleted in [false, true] {
        let (app, acme) = daily(0).await;
        app.set_time(MIDNIGHT - 1_000);
        acme.event(BOT, 70).await.created();
        let held = acme.reserve(BOT, 30).await.id();
        app.set_time(MIDNIGHT);
        if deleted {
            app.on_allowance("DELETE", "daily").await.expect(204);
        }
        let committed = acme.commit(&held, 45).await.ok();
        assert_eq!(committed["balances"][1], balance(DAILY_BOT, 100, 0, 45));
    }
}

#[tokio::test]
async fn renewal_clears_the_flag_and_rearms_thresholds_but_keeps_a_freeze() {
    let (app, acme) = daily(0).await;
    acme.event(BOT, 120).await.created();
    app.admin.freeze(DAILY_BOT).await.ok();
    app.set_time(MIDNIGHT);
    acme.reserve(BOT, 1).await.refused(409, "BUDGET_FROZEN").naming("100 USD_MICROCENTS remaining");
    app.admin.unfreeze(DAILY_BOT).await.ok();
    acme.commit(&acme.reserve(BOT, 100).await.id(), 100).await.ok();
    let crossed = app.admin.get("/v1/admin/events?event_type=budget.threshold_crossed");
    let crossed = crossed.rows("events").await;
    assert_eq!(crossed.iter().filter(|it| it["data"]["threshold"] == 0.8).count(), 2);
}

#[tokio::test]
async fn a_change_after_the_boundary_belongs_to_the_new_period() {
    let (app, acme) = daily(0).await;
    acme.event(BOT, 100).await.created();
    app.set_time(MIDNIGHT);
    assert_eq!(app.admin.fund(DAILY_BOT, "CREDIT", 5).await.ok()["new_remaining"], amount(105));
    acme.event(BOT, 100).await.created();
    app.set_time(MIDNIGHT + DAY);
    app.allowance("daily", json!({"renew": {"every": "P1M"}})).await.ok();
    acme.event(BOT, 30).await.created();
    app.allowance("daily", json!({"renew": {"every": "PT1H"}})).await.ok();
    assert_eq!(app.figures(DAILY_BOT).await, [70, 0, 30, 0]);
}

#[tokio::test]
async fn a_period_set_by_hand_refills_nothing() {
    let (app, acme) = App::with_acme().await;
    app.admin.create_budget(BOT, 10).set("period_end", "2027-01-16T00:00:00Z").await.created();
    acme.event(BOT, 10).await.created();
    app.sweep_at(2 * DAY).await;
    assert_eq!(app.figures(BOT).await, [0, 0, 10, 0]);
}

#[tokio::test]
async fn the_sweep_deletes_only_ledgers_that_remember_nothing() {
    let (app, acme) = daily(50).await;
    app.allowance("lifetime", json!({"match": {"agent": "saver"}})).await.created();
    for (agent, cost) in [("drained", 100), ("frozen", 100), ("saver", 1)] {
        acme.event(&format!("{ACME}/agent:{agent}"), cost).await.created();
    }
    let of = |name, agent| format!("{ACME}/allowance:{name}/agent:{agent}");
    app.admin.freeze(&of("daily", "frozen")).await.ok();
    app.sweep_at(3 * DAY).await;
    let kept = [of("daily", "frozen"), of("daily", "saver"), of("lifetime", "saver")];
    assert_eq!(app.allowance_scopes().await, kept);
    app.sweep_at(32 * DAY).await;
    assert_eq!(app.allowance_scopes().await, [&*kept[0], &kept[2]]);
    assert_eq!(app.on_allowance("GET", "daily").await.ok()["ledgers"], 1);
}
