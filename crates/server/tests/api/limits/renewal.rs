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
    app.sweep_at(MIDNIGHT).await;
    assert_eq!(resets(&app).await, 1);
    for day in [1, 2] {
        app.set_time(MIDNIGHT + day * DAY);
        assert_eq!(app.admin.ledger(DAILY_BOT).await.allocated, 150);
        acme.decide(BOT, 1).await.ok();
        assert_eq!(resets(&app).await, 2);
    }
}

#[tokio::test]
async fn every_period_counts_whether_or_not_anyone_looks() {
    for looks in ["never", "sweep", "read", "request"] {
        let (app, acme) = daily(9_000).await;
        acme.event(BOT, 60).await.created();
        for day in (0..40).step_by(3) {
            app.set_time(MIDNIGHT + day * DAY);
            match looks {
                "sweep" => app.server.sweep().await.unwrap(),
                "read" => drop(acme.balances("agent=bot").await.ok()),
                "request" => drop(acme.decide(BOT, 1).await.ok()),
                _ => {}
            }
        }
        app.set_time(MIDNIGHT + 40 * DAY);
        let monthly = json!({"amount": 7, "renew": {"every": "P1M"}, "carry_over_up_to": 9_000});
        app.allowance("daily", monthly).await.ok();
        assert_eq!(app.figures(DAILY_BOT).await, [7 + 40 + 40 * 100, 0, 0, 0], "{looks}");
    }
}

#[tokio::test]
async fn a_ledger_last_used_before_its_new_period_starts_unspent() {
    let (app, acme) = App::with_acme().await;
    app.allowance("daily", json!({})).await.created();
    acme.event(BOT, 40).await.created();
    acme.event("tenant:acme/agent:busy", 40).await.created();
    app.set_time(HOUR);
    acme.event("tenant:acme/agent:busy", 1).await.created();
    let renew = json!({"every": "P1M", "anchor": "2027-01-15T09:00:00Z"});
    app.allowance("daily", json!({"amount": 10, "renew": renew})).await.ok();
    assert_eq!(app.figures(DAILY_BOT).await, [10, 0, 0, 0]);
    assert_eq!(app.figures("tenant:acme/allowance:daily/agent:busy").await, [-31, 0, 41, 0]);
}

#[tokio::test]
async fn an_allowance_made_again_has_none_of_the_old_spend() {
    let (app, acme) = App::with_acme().await;
    app.allowance("daily", json!({})).await.created();
    acme.event(BOT, 80).await.created();
    let held = acme.reserve(BOT, 10).await.id();
    app.on_allowance("DELETE", "daily").await.expect(204);
    app.allowance("daily", json!({"amount": 50})).await.created();
    assert_eq!(app.figures(DAILY_BOT).await, [40, 10, 0, 0]);
    acme.commit(&held, 10).await.ok();
    assert_eq!(app.figures(DAILY_BOT).await, [40, 0, 10, 0]);
}

#[tokio::test]
async fn a_reset_holds_through_edits_until_the_renewal_or_a_stop() {
    let (app, _) = daily(0).await;
    let edit =
        |amount| app.allowance("daily", json!({"amount": amount, "renew": {"every": "P1D"}}));
    app.admin.fund(DAILY_BOT, "RESET", 10).await.ok();
    edit(50).await.ok();
    assert_eq!(app.admin.ledger(DAILY_BOT).await.allocated, 10);
    app.set_time(MIDNIGHT);
    assert_eq!(app.admin.ledger(DAILY_BOT).await.allocated, 50);
    app.admin.fund(DAILY_BOT, "RESET", 70).await.ok();
    edit(0).await.ok();
    assert_eq!(app.admin.ledger(DAILY_BOT).await.allocated, 0);
}

#[tokio::test]
async fn a_run_keeps_its_cap_until_it_has_been_idle() {
    let (app, acme) = App::with_acme().await;
    app.allowance("daily", json!({"forget_after": "PT1H"})).await.created();
    acme.event(BOT, 90).await.created();
    let held = acme.reserve(BOT, 10).set("ttl_ms", HOUR).await.id();
    app.sweep_at(HOUR).await;
    acme.commit(&held, 10).await.ok();
    for hours in 2..5 {
        app.sweep_at(hours * (HOUR - 1)).await;
        acme.reserve(BOT, 1).await.refused(409, "BUDGET_EXCEEDED");
    }
    app.sweep_at(5 * HOUR - 5).await;
    assert_eq!(app.figures(DAILY_BOT).await[2], 100);
    app.sweep_at(5 * HOUR - 4).await;
    assert_eq!(app.on_allowance("GET", "daily").await.ok()["ledgers"], 0);
    acme.reserve(BOT, 100).await.id();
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
async fn renewal_forgives_an_overage_and_rearms_thresholds_but_keeps_a_freeze() {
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
    let (app, acme) = daily(0).await;
    app.allowance("lifetime", json!({"match": {"agent": "saver"}})).await.created();
    let rule =
        json!({"match": {"agent": "saver"}, "renew": {"every": "P1D"}, "carry_over_up_to": 50});
    app.allowance("rolling", rule).await.created();
    for (agent, cost) in [("drained", 100), ("frozen", 100), ("saver", 100)] {
        acme.event(&format!("{ACME}/agent:{agent}"), cost).await.created();
    }
    let of = |name, agent| format!("{ACME}/allowance:{name}/agent:{agent}");
    app.admin.freeze(&of("daily", "frozen")).await.ok();
    let kept = [of("daily", "frozen"), of("lifetime", "saver"), of("rolling", "saver")];
    for days in [3, 400] {
        app.sweep_at(days * DAY).await;
        assert_eq!(app.allowance_scopes().await, kept);
    }
    assert_eq!(app.on_allowance("GET", "daily").await.ok()["ledgers"], 1);
}
