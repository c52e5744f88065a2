//! Refunds and prepaid credit.

use super::{DAILY_BOT, get};
use crate::harness::*;

impl App {
    fn refund(&self, key: &str, charge_id: &str) -> Request {
        let body = json!({
            "idempotency_key": key, "tenant_id": "acme", "charge_id": charge_id, "reason": "outage",
        });
        self.admin.post("/v1/x-cyclesd/refunds", body).on(Plane::Admin)
    }

    fn prepay(&self, key: &str, scope: &str, credit: i64) -> Request {
        let body = json!({"idempotency_key": key, "scope": scope, "amount": amount(credit)});
        self.admin.post("/v1/x-cyclesd/credits", body).on(Plane::Admin)
    }

    async fn audited(&self, operation: &str) -> Vec<Value> {
        self.admin.get("/v1/admin/audit/logs").query("operation", operation).rows("logs").await
    }
}

async fn spend(acme: &Client, cost: i64) -> String {
    acme.event(BOT, cost).await.created()["event_id"].as_str().unwrap().into()
}

#[tokio::test]
async fn refunds_add_up_to_the_charge_and_no_more() {
    let (app, acme) = App::with_acme().await;
    app.allowance("daily", json!({})).await.created();
    app.budget(BOT, 60).await;
    let held = acme.reserve(BOT, 10).await.id();
    acme.commit(&held, 100).await.ok();
    let part = app.refund("part", &held).set("amount", amount(50));
    let item = part.send().await.ok();
    assert_has(&item, json!({"kind": "refund", "id": held, "charged": -10, "uncharged": -40}));
    assert_eq!(part.send().await.ok(), item);
    part.set("amount", amount(1)).await.refused(409, "IDEMPOTENCY_MISMATCH");
    for scope in [ACME, BOT, DAILY_BOT] {
        assert_eq!(app.figures(scope).await[2], 50, "{scope}");
    }
    app.refund("more", &held).set("amount", 51).await.expect(409);
    app.refund("other", &held)
        .set("amount.unit", "TOKENS")
        .set("amount.amount", 1)
        .await
        .expect(400);
    let racing = (0..8).map(|number| app.refund(&number.to_string(), &held).set("amount", 20));
    assert_eq!(granted(at_once(racing).await, 409, "INVALID_REQUEST").len(), 2);
    assert_eq!(app.refund("rest", &held).await.ok()["charged"], -10);
    app.refund("again", &held).await.refused(409, "INVALID_REQUEST").naming("$0.00 left");
    assert_eq!(app.costs().await, json!([0, 0, 0]));
    assert_eq!(app.figures(BOT).await, [60, 0, 0, 0]);
    let entries = app.audited("refundCharge").await;
    assert!(
        entries
            .iter()
            .any(|it| it["metadata"]["amount"] == 50 && it["metadata"]["reason"] == "outage")
    );
    let csv = get(&acme, "charges?format=csv").await.ok();
    assert!(csv.as_str().unwrap().contains(",USD_MICROCENTS,-10,-40,"), "{csv}");
}

#[tokio::test]
async fn only_ledgers_that_still_count_the_charge_get_it_back() {
    let (app, acme) = App::with_acme().await;
    let team = "tenant:acme/workspace:team";
    let subject = format!("{team}/agent:bot");
    app.allowance("daily", json!({"renew": {"every": "P1D"}})).await.created();
    app.allowance("lasting", json!({})).await.created();
    app.allowance("others", json!({"per": [], "match": {"agent": "other"}})).await.created();
    acme.event("tenant:acme/agent:other", 7).await.created();
    app.budget(team, 100).await;
    let held = acme.reserve(&subject, 30).await.id();
    app.budget(&subject, 100).await;
    acme.event(&subject, 0).await.created();
    acme.commit(&held, 30).await.ok();
    app.admin.fund(team, "RESET_SPENT", 100).await.ok();
    app.allowance("others", json!({"per": []})).await.ok();
    // The reservation itself is long gone.
    app.sweep_at(60 * DAY).await;
    acme.event(&subject, 5).await.created();
    app.admin.freeze(ACME).await.ok();
    app.refund("all", &held).await.ok();
    for (scope, spent) in [
        (ACME, 12),
        (team, 5),
        (&subject, 5),
        (DAILY_BOT, 5),
        ("tenant:acme/allowance:lasting/agent:bot", 5),
        ("tenant:acme/allowance:others", 12),
    ] {
        assert_eq!(app.figures(scope).await[2], spent, "{scope}");
    }
    let this_month = super::report(&acme, "from=2027-03-01T00:00:00Z", &["charged"]).await;
    assert_eq!(this_month, json!([[-25]]));
}

#[tokio::test]
async fn a_refund_needs_the_admin_key_and_a_charge_of_that_tenant() {
    let (app, acme) = App::with_acme().await;
    app.admin.provision("globex", 1).await;
    let id = spend(&acme, 5).await;
    app.refund("a", &id).set("tenant_id", "globex").await.refused(404, "NOT_FOUND");
    app.refund("a", &id).set("amount", 0).await.invalid("amount");
    app.refund("a", &id).set("amount", -1).await.invalid("amount");
    acme.post("/v1/x-cyclesd/refunds", app.refund("a", &id).body().clone())
        .on(Plane::Admin)
        .await
        .expect(401);
    let held = acme.reserve(BOT, 5).await.id();
    app.admin.release(&held).await.ok();
    app.refund("a", &held).await.refused(409, "INVALID_REQUEST").naming("never charged");
    assert_eq!(app.costs().await, json!([5, 0, 5]));
}

#[tokio::test]
async fn prepaid_credit_outlives_renewals_and_is_spent_last() {
    let (app, acme) = App::with_acme().await;
    let monthly = json!({"amount": 10, "renew": {"every": "P1M"}, "forget_after": "P1D"});
    app.allowance("daily", monthly).await.created();
    let credit = app.prepay("order-1", DAILY_BOT, 50);
    let given = json!({"scope": DAILY_BOT, "credit": amount(50), "drawn": amount(0), "remaining": amount(60)});
    assert_eq!([credit.send().await.ok(), credit.send().await.ok()], [given.clone(), given]);
    spend(&acme, 25).await;
    let left = get(&app.admin, "credits").query("scope", DAILY_BOT).query("unit", UNIT);
    assert_has(&left.send().await.ok(), json!({"credit": amount(35), "drawn": amount(15)}));
    app.sweep_at(20 * DAY).await;
    assert_eq!(app.figures(DAILY_BOT).await, [45, 0, 0, 0]);
    credit.await.ok();

    // Neither a reset nor an edit gives credit, or takes any.
    spend(&acme, 15).await;
    app.admin.fund(DAILY_BOT, "RESET_SPENT", 10).await.ok();
    app.allowance("daily", json!({"amount": 0, "renew": {"every": "P1M"}})).await.ok();
    assert_eq!(app.figures(DAILY_BOT).await, [30, 0, 0, 0]);
    acme.commit(&acme.reserve(BOT, 30).await.id(), 40).await.ok();
    app.set_time(60 * DAY);
    assert_has(&left.await.ok(), json!({"credit": amount(0), "remaining": amount(0)}));
    assert_eq!(app.audited("addCredit").await.len(), 3);
}

#[tokio::test]
async fn only_spending_and_debits_take_credit() {
    let (app, acme) = App::with_acme().await;
    let rule =
        |amount| app.allowance("daily", json!({"amount": amount, "renew": {"every": "P1D"}}));
    let credit = get(&app.admin, "credits").query("scope", DAILY_BOT).query("unit", UNIT);
    rule(100).await.created();
    spend(&acme, 80).await;
    app.prepay("order-1", DAILY_BOT, 50).await.ok();
    rule(10).await.ok();
    app.admin.fund(DAILY_BOT, "RESET", 0).await.ok();
    assert_eq!(credit.send().await.ok()["credit"], amount(50));
    app.set_time(DAY);
    app.admin.fund(DAILY_BOT, "DEBIT", 40).await.ok();
    app.admin.fund(DAILY_BOT, "RESET", 10).await.ok();
    assert_has(&credit.await.ok(), json!({"credit": amount(20), "remaining": amount(30)}));
}

#[tokio::test]
async fn a_refund_unlocks_only_the_budget_that_its_own_charge_has_locked() {
    let (app, acme) = App::with_acme().await;
    let (small, capped, last) =
        (spend(&acme, 10).await, spend(&acme, 5_000).await, spend(&acme, 1).await);
    app.refund("small", &small).await.ok();
    acme.reserve(BOT, 1).await.refused(409, "OVERDRAFT_LIMIT_EXCEEDED");
    app.refund("capped", &capped).await.ok();
    acme.release(&acme.reserve(BOT, 1_000).await.id()).await.ok();

    app.admin.patch("/v1/admin/tenants/acme", json!({"status": "CLOSED"})).await.ok();
    app.refund("last", &last).await.ok();
    assert_eq!(app.costs().await, json!([0, 0, 0]));
}

#[tokio::test]
async fn an_event_that_is_stored_in_part_is_still_billed_and_refunded_to_its_end_user() {
    let app = App::start_with(|it| it.engine.stored_bytes_per_hour = Some(1)).await;
    let acme = app.admin.provision("acme", 1_000).await;
    app.allowance("daily", json!({"per": ["dimensions.user"]})).await.created();
    let (long, user) = ("é".repeat(256), "ü".repeat(256));
    let event = || {
        let others = ('a'..'o').map(|key| (key.to_string(), long.as_str()));
        let dimensions: Value =
            others.chain([("user".into(), &*user), ("zone".into(), "eu")]).collect();
        acme.event(BOT, 5).set("subject.dimensions", dimensions)
    };
    // A refusal uses up the tenant's room too.
    app.admin.freeze(ACME).await.ok();
    event().await.expect(409);
    app.admin.unfreeze(ACME).await.ok();
    let booked = event().await.created();
    let id = booked["event_id"].as_str().unwrap();
    let item = get(&acme, "charges").query("id", id).await.ok()["charges"][0].clone();
    assert_has(&item["dimensions"], json!({"user": user, "zone": "eu", "n": null}));
    app.refund("a", id).await.ok();
    assert_eq!(app.figures(booked["balances"][1]["scope_path"].as_str().unwrap()).await[2], 0);
}

#[tokio::test]
async fn a_clock_that_leaps_and_returns_takes_no_credit_and_gives_none() {
    let (app, acme) = App::with_acme().await;
    app.allowance("daily", json!({"amount": 10, "renew": {"every": "P1D"}})).await.created();
    app.prepay("order-1", DAILY_BOT, 50).await.ok();
    spend(&acme, 25).await;
    app.clock.jump(DAY);
    spend(&acme, 1).await;
    app.clock.jump(-DAY);
    spend(&acme, 1).await;
    assert_eq!(app.figures(DAILY_BOT).await, [33, 0, 27, 0]);
}

#[tokio::test]
async fn an_operator_can_act_on_a_ledger_before_its_first_use_if_a_request_can_reach_it() {
    let (app, acme) = App::with_acme().await;
    app.allowance("daily", json!({"max_ledgers": 2})).await.created();
    let of = |rest| format!("tenant:acme/allowance:daily{rest}");
    for rest in ["", "/app:x", "/agent:a/app:x", "/agent:a b"] {
        app.admin.freeze(&of(rest)).await.refused(404, "BUDGET_NOT_FOUND").naming("/agent:<value>");
    }
    app.prepay("a", BOT, 5).await.invalid("scope");
    app.prepay("a", "tenant:acme/allowance:weekly", 5).await.refused(404, "NOT_FOUND");
    app.admin.fund(DAILY_BOT, "DEBIT", 101).await.expect(409);
    assert_eq!(app.allowance_scopes().await, [""; 0]);

    let frozen = app.admin.freeze(DAILY_BOT).await.ok();
    assert_eq!(frozen, app.admin.lookup_budget(DAILY_BOT).await.ok());
    acme.reserve(BOT, 1).await.refused(409, "BUDGET_FROZEN");
    app.admin.fund(&of("/agent:new"), "CREDIT", 5).await.ok();
    acme.reserve("tenant:acme/agent:new", 105).await.id();
    app.prepay("a", &of("/agent:third"), 5).await.expect(409);
    assert_eq!(app.on_allowance("GET", "daily").await.ok()["ledgers"], 2);
}
