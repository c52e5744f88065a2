//! Units, and integers beyond what a double holds.

use crate::harness::*;

/// The first integer that a double cannot represent.
const ODD: i64 = (1 << 53) + 1;

fn budget_in(app: &App, unit: &str, scope: &str, allocated: i64) -> Request {
    app.admin.create_budget(scope, allocated).set("unit", unit).set("allocated.unit", unit)
}

#[tokio::test]
async fn each_unit_has_its_own_budget_on_a_scope() {
    let (app, acme) = App::with_acme().await;
    for (unit, spent) in [("TOKENS", 10), ("CREDITS", 20), ("RISK_POINTS", 30)] {
        budget_in(&app, unit, ACME, 100).await.created();
        let id = acme.reserve(ACME, 100).set("estimate.unit", unit).await.id();
        let committed = acme.commit(&id, spent).set("actual.unit", unit).await.ok();
        assert_eq!(committed["charged"], json!({ "unit": unit, "amount": spent }));
        acme.event(ACME, 1).set("actual.unit", unit).await.created();

        let ledger = app.admin.lookup_budget(ACME).query("unit", unit).await.ok();
        assert_eq!(ledger["remaining"], json!({ "unit": unit, "amount": 99 - spent }));
    }
    assert_eq!(app.figures(ACME).await, [1_000, 0, 0, 0]);
}

#[tokio::test]
async fn a_wrong_unit_is_answered_with_the_units_that_exist() {
    let (app, acme) = App::with_acme().await;
    budget_in(&app, "CREDITS", ACME, 100).await.created();

    for request in [
        acme.reserve(BOT, 1).set("estimate.unit", "TOKENS"),
        acme.dry_run(BOT, 1).set("estimate.unit", "TOKENS"),
        acme.decide(BOT, 1).set("estimate.unit", "TOKENS"),
        acme.event(BOT, 1).set("actual.unit", "TOKENS"),
    ] {
        let refusal = request.await;
        refusal.refused(400, "UNIT_MISMATCH").naming(UNIT).naming("CREDITS");
        let mut details = refusal.body["details"].clone();
        details["expected_units"].as_array_mut().unwrap().sort_by_key(Value::to_string);
        assert_eq!(
            details,
            json!({ "scope": ACME, "requested_unit": "TOKENS", "expected_units": ["CREDITS", UNIT] })
        );
    }

    let id = acme.reserve(ACME, 1).await.id();
    acme.commit(&id, 1).set("actual.unit", "CREDITS").await.refused(400, "UNIT_MISMATCH");
    acme.commit(&id, 1).await.ok();
}

#[tokio::test]
async fn a_scope_budgeted_only_in_another_unit_is_skipped() {
    let (app, acme) = App::with_acme().await;
    budget_in(&app, "TOKENS", BOT, 0).await.created();
    assert_eq!(acme.reserve(BOT, 5).await.ok()["balances"], json!([balance(ACME, 1_000, 5, 0)]));
}

#[tokio::test]
async fn large_amounts_stay_exact_through_every_operation() {
    let app = App::start().await;
    let acme = app.admin.provision("acme", 3 * ODD).await;
    assert_eq!(acme.decide(ACME, 3 * ODD).await.ok()["decision"], "ALLOW");
    assert_eq!(acme.decide(ACME, 3 * ODD + 1).await.ok()["decision"], "DENY");

    let reserve = acme.reserve(ACME, ODD).set("metadata.n", ODD);
    let committed = reserve.send().await.id();
    reserve.set("estimate.amount", ODD - 1).await.refused(409, "IDEMPOTENCY_MISMATCH");
    assert_eq!(acme.commit(&committed, ODD).await.ok()["charged"], amount(ODD));
    let row = &acme.reservations("include=metadata").await.ok()["reservations"][0];
    assert_eq!([&row["reserved"], &row["committed"]], [&amount(ODD); 2]);
    assert_eq!(row["metadata"]["n"], ODD);

    let released = acme.reserve(ACME, ODD).await.id();
    assert_eq!(acme.release(&released).await.ok()["released"], amount(ODD));
    acme.event(ACME, ODD).await.created();
    assert_eq!(acme.reserve(ACME, ODD + 1).await.body["details"]["remaining"], ODD);
    acme.reserve(ACME, ODD).await.id();
    app.sweep_at(HOUR).await;
    assert_eq!(app.figures(ACME).await, [ODD, 0, 2 * ODD, 0]);

    assert_eq!(app.admin.fund(ACME, "CREDIT", ODD).await.ok()["new_allocated"], amount(4 * ODD));
    app.admin.fund(ACME, "DEBIT", ODD).await.ok();
    let balances = acme.balances("tenant=acme").await.ok();
    assert_eq!(balances["balances"], json!([balance(ACME, 3 * ODD, 0, 2 * ODD)]));
}

#[tokio::test]
async fn debts_of_different_scopes_may_sum_past_int64() {
    let app = App::start().await;
    app.admin.create_tenant("acme").await.created();
    let acme = app.key(json!({})).await;
    for scope in [ACME, BOT] {
        app.budget_with_overdraft(scope, 0, i64::MAX).await;
    }

    let overdrawing = |request: Request| request.set("overage_policy", "ALLOW_WITH_OVERDRAFT");
    let id = overdrawing(acme.reserve(BOT, 0)).await.id();
    assert_eq!(acme.commit(&id, i64::MAX).await.ok()["charged"], amount(i64::MAX));
    overdrawing(acme.event(BOT, i64::MAX)).await.refused(409, "OVERDRAFT_LIMIT_EXCEEDED");
    for scope in [ACME, BOT] {
        assert_eq!(app.figures(scope).await, [-i64::MAX, 0, 0, i64::MAX]);
    }
}

#[tokio::test]
async fn a_result_beyond_int64_is_refused_and_changes_nothing() {
    let app = App::start().await;
    let acme = app.admin.provision("acme", i64::MAX).await;
    let id = acme.reserve(ACME, 10).await.id();
    let reset_spent = |to| app.admin.fund(ACME, "RESET_SPENT", to).set("spent", amount(i64::MAX));

    for request in [app.admin.fund(ACME, "CREDIT", 1), app.admin.fund(ACME, "REPAY_DEBT", 1)] {
        request.await.invalid("amount");
    }
    // The hold must stay committable, so `spent` leaves room for it.
    for allocated in [0, i64::MAX] {
        reset_spent(allocated).await.invalid("spent");
    }
    assert_eq!(app.figures(ACME).await, [i64::MAX - 10, 10, 0, 0]);

    reset_spent(i64::MAX).set("spent", amount(i64::MAX - 10)).await.ok();
    acme.commit(&id, 10).await.ok();
    assert_eq!(app.figures(ACME).await, [0, 0, i64::MAX, 0]);
}
