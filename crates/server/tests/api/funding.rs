//! Crediting, debiting and resetting a budget.

use crate::harness::*;

/// Builds a budget with allocated 1000, spent 600, reserved 100, debt 50 and remaining 250.
async fn well_used_budget(app: &App, acme: &Client, scope: &str) {
    app.budget_with_overdraft(scope, 700, 50).await;
    acme.reserve(scope, 100).await.id();
    acme.event(scope, 650).set("overage_policy", "ALLOW_WITH_OVERDRAFT").await.created();
    app.admin.fund(scope, "CREDIT", 300).await.ok();
}

#[tokio::test]
async fn each_operation_moves_its_own_figures() {
    let app = App::start().await;
    let acme = app.admin.provision("acme", 1_000_000).await;
    for (case, (operation, by, set_spent, [allocated, spent, debt, remaining])) in [
        ("CREDIT", 200, None, [1_200, 600, 50, 450]),
        ("CREDIT", 0, None, [1_000, 600, 50, 250]),
        ("DEBIT", 200, None, [800, 600, 50, 50]),
        ("DEBIT", 250, None, [750, 600, 50, 0]),
        ("RESET", 500, None, [500, 600, 50, -250]),
        ("RESET_SPENT", 1_000, None, [1_000, 0, 50, 850]),
        ("RESET_SPENT", 1_000, Some(900), [1_000, 900, 50, -50]),
        ("REPAY_DEBT", 30, None, [1_000, 600, 20, 280]),
        ("REPAY_DEBT", 80, None, [1_030, 600, 0, 330]),
    ]
    .into_iter()
    .enumerate()
    {
        let scope = format!("{ACME}/app:{case}");
        well_used_budget(&app, &acme, &scope).await;
        let mut fund = app.admin.fund(&scope, operation, by);
        if let Some(spent) = set_spent {
            fund = fund.set("spent", amount(spent));
        }
        assert_eq!(
            fund.await.ok(),
            json!({
                "operation": operation,
                "previous_allocated": amount(1_000), "new_allocated": amount(allocated),
                "previous_spent": amount(600), "new_spent": amount(spent),
                "previous_debt": amount(50), "new_debt": amount(debt),
                "previous_remaining": amount(250), "new_remaining": amount(remaining),
                "timestamp": T0_TEXT,
            })
        );
        assert_eq!(app.figures(&scope).await, [remaining, 100, spent, debt], "{scope}");
    }
}

#[tokio::test]
async fn a_debit_takes_only_what_remains() {
    let (app, acme) = App::with_acme().await;
    well_used_budget(&app, &acme, BOT).await;
    app.admin.fund(BOT, "DEBIT", 251).await.refused(409, "BUDGET_EXCEEDED");
    assert_eq!(app.figures(BOT).await, [250, 100, 600, 50]);
}

#[tokio::test]
async fn only_a_reset_of_spending_takes_a_spent_figure() {
    let (app, _) = App::with_acme().await;
    for operation in ["CREDIT", "DEBIT", "RESET", "REPAY_DEBT"] {
        app.admin.fund(ACME, operation, 1).set("spent", amount(0)).await.invalid("spent");
    }
}

#[tokio::test]
async fn a_keyed_fund_applies_once_and_an_unkeyed_one_every_time() {
    let (app, _) = App::with_acme().await;
    let unkeyed = app.admin.fund(ACME, "CREDIT", 100);
    let keyed = unkeyed.clone().set("idempotency_key", "k");
    let original = keyed.send().await.ok();

    app.set_time(HOUR);
    at_once([unkeyed.clone(), unkeyed]).await;
    app.admin.freeze(ACME).await.ok();
    assert_eq!(keyed.send().await.ok(), original);
    keyed.set("amount.amount", 101).await.refused(409, "IDEMPOTENCY_MISMATCH");
    assert_eq!(app.figures(ACME).await, [1_300, 0, 0, 0]);
}

#[tokio::test]
async fn a_refused_fund_leaves_its_key_unused() {
    let (app, _) = App::with_acme().await;
    let debit = app.admin.fund(ACME, "DEBIT", 1_001).set("idempotency_key", "k");
    debit.send().await.refused(409, "BUDGET_EXCEEDED");
    app.admin.fund(ACME, "CREDIT", 1).await.ok();
    assert_eq!(debit.await.ok()["new_remaining"], amount(0));
}

#[tokio::test]
async fn a_fund_key_never_answers_for_another_budget() {
    let (app, _) = App::with_acme().await;
    app.budget(BOT, 20).await;
    app.admin.provision("globex", 30).await;
    let credit = |scope| app.admin.fund(scope, "CREDIT", 5).set("idempotency_key", "k");

    credit(ACME).await.ok();
    credit(BOT).await.refused(409, "IDEMPOTENCY_MISMATCH");
    assert_eq!(credit("tenant:globex").await.ok()["new_allocated"], amount(35));
}

#[tokio::test]
async fn a_debit_is_not_refused_for_a_hold_that_has_lapsed() {
    let (app, acme) = App::with_acme().await;
    acme.reserve(ACME, 900).await.id();
    app.admin.fund(ACME, "DEBIT", 500).await.refused(409, "BUDGET_EXCEEDED");
    app.set_time(TTL + GRACE + 1);
    app.admin.fund(ACME, "DEBIT", 500).await.ok();
    assert_eq!(app.figures(ACME).await, [500, 0, 0, 0]);
}

#[tokio::test]
async fn a_funding_that_expects_another_allocation_changes_nothing() {
    let app = App::start().await;
    app.admin.provision("acme", 100).await;
    let reset =
        |to, read| app.admin.fund(ACME, "RESET", to).set("expected", json!({"allocated": read}));
    app.admin.fund(ACME, "CREDIT", 20).await.ok();
    for read in [amount(100), Value::Null] {
        let refusal = reset(50, read).await.expect(409);
        assert_eq!(refusal["details"], json!({"field": "allocated", "present": amount(120)}));
    }
    reset(50, Value::Null).set("expected", json!({})).await.expect(400);
    assert_eq!(app.admin.ledger(ACME).await.allocated, 120);

    let first = reset(50, amount(120)).set("idempotency_key", "once").await.ok();
    reset(50, amount(120)).await.ok();
    app.admin.fund(ACME, "CREDIT", 5).await.ok();
    for read in [120, 55] {
        assert_eq!(reset(50, amount(read)).set("idempotency_key", "once").await.ok(), first);
    }
    assert_eq!(app.admin.ledger(ACME).await.allocated, 55);
}
