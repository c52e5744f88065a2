//! No cost vanishes, and no small cap hides it from a large one.

use super::{DAILY_BOT, get};
use crate::harness::*;

const MONTHLY: &str = "tenant:acme/allowance:monthly";

fn recovery(acme: &Client, held: &str, cost: i64) -> Request {
    acme.event(BOT, cost).set("metadata.recovered_reservation_id", held)
}

#[tokio::test]
async fn a_cap_on_each_run_hides_nothing_from_the_month() {
    for policy in ["ALLOW_IF_AVAILABLE", "REJECT"] {
        let app = App::start().await;
        let acme = app.admin.provision("acme", 100_000).await;
        app.allowance("monthly", json!({"per": [], "amount": 10_000})).await.created();
        app.allowance("run", json!({"per": ["dimensions.run_id"]})).await.created();
        let reserve = |run: i64| {
            let reserve = acme.reserve(BOT, 50).set("overage_policy", policy);
            reserve.set("subject.dimensions.run_id", run.to_string())
        };
        for run in 0..20 {
            let held = reserve(run).await.id();
            match acme.commit(&held, 500).await {
                refused if policy == "REJECT" => {
                    refused.refused(409, "BUDGET_EXCEEDED");
                    acme.release(&held).await.ok();
                }
                committed => assert_eq!(committed.ok()["charged"], amount(500)),
            }
        }
        reserve(20).await.refused(409, "BUDGET_EXCEEDED").naming(MONTHLY);
        assert_eq!(app.figures(MONTHLY).await, [0, 0, 10_000, 0]);
        assert_eq!(app.figures("tenant:acme/allowance:run/dimensions.run_id:0").await[0], -400);
    }
}

#[tokio::test]
async fn budgets_clip_a_charge_and_an_allowance_is_locked_only_by_its_balance() {
    let (app, acme) = App::with_acme().await;
    app.allowance("daily", json!({"renew": {"every": "P1D"}})).await.created();
    app.budget(BOT, 300).await;
    assert_eq!(acme.event(BOT, 1_000).await.created()["charged"], amount(300));
    assert_eq!(app.costs().await, json!([300, 700, 0]));
    assert_eq!(app.figures(ACME).await[2], 300);
    app.admin.fund(BOT, "CREDIT", 100).await.ok();
    app.admin.fund(DAILY_BOT, "CREDIT", 1).await.ok();
    assert_has(
        &app.admin.lookup_budget(DAILY_BOT).await.ok(),
        json!({"remaining": amount(-899), "is_over_limit": false}),
    );
    acme.reserve(BOT, 0).await.refused(409, "BUDGET_EXCEEDED").naming(DAILY_BOT);
    app.set_time(DAY);
    acme.reserve(BOT, 100).await.id();
}

#[tokio::test]
async fn a_refused_event_is_uncharged_once_until_a_retry_books_it() {
    for obstacle in ["frozen", "reject", "max_ledgers", "suspended"] {
        let (app, acme) = App::with_acme().await;
        let policy = if obstacle == "reject" { "REJECT" } else { "ALLOW_IF_AVAILABLE" };
        let event = acme.event(BOT, 60).set("overage_policy", policy);
        app.allowance("daily", json!({"max_ledgers": 1})).await.created();
        let set_status = |it| app.admin.patch("/v1/admin/tenants/acme", json!({"status": it}));
        let other = "tenant:acme/allowance:daily/agent:other";
        match obstacle {
            "frozen" => app.admin.freeze(DAILY_BOT),
            "reject" => app.admin.fund(DAILY_BOT, "DEBIT", 50),
            "max_ledgers" => app.admin.fund(other, "CREDIT", 1),
            _ => set_status("SUSPENDED"),
        }
        .await
        .ok();
        for answer in at_once(vec![event.clone(); 3]).await {
            assert_eq!(answer.status, if obstacle == "suspended" { 401 } else { 409 }, "{answer}");
        }
        assert_eq!(app.line_items().await, json!([["refused_event", 0, 60, 0]]), "{obstacle}");
        match obstacle {
            "frozen" => app.admin.unfreeze(DAILY_BOT),
            "suspended" => set_status("ACTIVE"),
            _ => app.allowance("daily", json!({"amount": 200})),
        }
        .await
        .ok();
        let id = event.send().await.created()["event_id"].clone();
        set_status("SUSPENDED").await.ok();
        event.await.expect(401);
        assert_eq!(app.costs().await, json!([60, 0, 0]), "{obstacle}");
        let items = get(&app.admin, "charges").query("id", id.as_str().unwrap()).await.ok();
        assert_eq!(column(&items["charges"], "kind"), ["refused_event", "reversal", "event"]);
    }
}

#[tokio::test]
async fn another_agent_s_event_under_the_same_key_is_no_retry() {
    let (app, acme) = App::with_acme().await;
    let refused = acme.event(BOT, 5_000).set("overage_policy", "REJECT");
    refused.set("idempotency_key", "job-1").await.expect(409);
    acme.event("tenant:acme/agent:other", 1).set("idempotency_key", "job-1").await.created();
    assert_eq!(app.costs().await, json!([1, 5_000, 0]));
}

#[tokio::test]
async fn a_hold_that_its_agent_did_not_settle_is_unsettled() {
    let (app, acme) = App::with_acme().await;
    acme.release(&acme.reserve(BOT, 1).await.id()).await.ok();
    acme.reserve(BOT, 2).await.id();
    app.sweep_at(TTL + GRACE + 1).await;
    app.admin.release(&acme.reserve(BOT, 4).await.id()).await.ok();
    acme.release(&acme.reserve(BOT, 8).await.id()).set("reason", "stream_failed").await.ok();
    acme.reserve(BOT, 16).await.id();
    app.admin.patch("/v1/admin/tenants/acme", json!({"status": "CLOSED"})).await.ok();
    assert_eq!(
        app.line_items().await,
        json!([2, 4, 8, 16].map(|it| json!(["unsettled", 0, 0, it])))
    );
    assert_eq!(app.costs().await, json!([0, 0, 30]));
}

#[tokio::test]
async fn a_late_commit_names_the_cost_and_its_follow_up_event_settles_it() {
    for cleanup in ["AUTO_RELEASE", "MANUAL_CLEANUP"] {
        let app = App::start().await;
        let acme = app.tenant("acme", json!({"reservation_expiry_policy": cleanup})).await;
        let held = acme.reserve(BOT, 50).await.id();
        app.sweep_at(TTL + GRACE + 1).await;
        let late = acme.commit(&held, 20);
        late.send().await.expect(410);
        late.send().await.expect(410);
        assert_eq!(app.costs().await, json!([0, 0, 20]));

        // Neither another tenant nor a key for another agent can make it vanish.
        let stranger = app.admin.provision("globex", 10).await.event("tenant:globex", 0);
        stranger.set("metadata.recovered_reservation_id", &*held).await.created();
        let confined = app.key(json!({"scope_filter": ["agent:other"]})).await;
        let event = confined.event("tenant:acme/agent:other", 0);
        event.set("metadata.recovered_reservation_id", &*held).await.created();
        assert_eq!(app.costs().await, json!([0, 0, 20]));

        recovery(&acme, &held, 20).await.created();
        late.await.expect(410);
        app.admin.release(&held).await;
        assert_eq!(app.costs().await, json!([20, 0, 0]), "{cleanup}");
    }
}

#[tokio::test]
async fn explain_tells_an_app_what_remains_and_meets_what_a_reserve_would() {
    let (app, acme) = App::with_acme().await;
    app.allowance("daily", json!({"renew": {"every": "P1D"}})).await.created();
    acme.event(BOT, 30).await.created();
    let mut body = acme.decide(BOT, 1).body().clone();
    body.as_object_mut().unwrap().remove("idempotency_key");
    let explain = acme.post("/v1/x-cyclesd/explain", body).on(Plane::Runtime);
    let explained = explain.send().await.ok();
    assert_eq!(explained["decision"], "ALLOW");
    let ledger = json!({"scope": DAILY_BOT, "remaining": 70, "period_end": "2027-01-16T00:00:00Z"});
    assert_has(&explained["ledgers"][1], ledger);

    app.admin.patch("/v1/admin/tenants/acme", json!({"status": "SUSPENDED"})).await.ok();
    assert_has(&explain.await.ok(), json!({"decision": "DENY", "reason_code": "TENANT_SUSPENDED"}));
}

#[tokio::test]
async fn a_stop_a_wrong_unit_and_a_suspension_are_among_the_denials() {
    let (app, acme) = App::with_acme().await;
    let stop = json!({"per": [], "match": {"agent": "bot"}, "amount": 0});
    app.allowance("stop.bot", stop).await.created();
    acme.reserve(BOT, 5_000).await.refused(409, "BUDGET_EXCEEDED").naming("has stopped this agent");
    app.clock.advance(1);
    acme.decide(ACME, 1).set("estimate.unit", "TOKENS").await.refused(400, "UNIT_MISMATCH");
    app.clock.advance(1);
    app.admin.patch("/v1/admin/tenants/acme", json!({"status": "SUSPENDED"})).await.ok();
    let app = app.restart().await;
    acme.at(&app.admin).reserve(ACME, 1).await.expect(401);
    let denied =
        app.admin.get("/v1/admin/events?event_type=reservation.denied").rows("events").await;
    let data: Vec<_> = denied.iter().map(|it| it["data"].clone()).collect();
    assert_eq!(
        super::pick(&data, &["reason_code", "obstacle"]),
        json!([
            ["TENANT_SUSPENDED", null],
            ["UNIT_MISMATCH", null],
            ["BUDGET_EXCEEDED", "stopped"]
        ])
    );
}
