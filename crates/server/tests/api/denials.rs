//! Why a reserve is refused, and how the refusal explains itself.

use crate::harness::*;

/// A live reserve is refused with `code` and names `culprit`; evaluations say DENY for the same
/// reason.
async fn assert_denied(caller: &Client, scope: &str, estimate: i64, code: &str, culprit: &str) {
    let refusal = caller.reserve(scope, estimate).await;
    refusal.refused(409, code).naming(culprit);
    assert_eq!(refusal.body["details"]["scope"], culprit, "{refusal}");
    assert_evaluated_as_deny(caller, scope, estimate, code).await;
}

pub async fn assert_evaluated_as_deny(caller: &Client, scope: &str, estimate: i64, reason: &str) {
    for request in [caller.decide(scope, estimate), caller.dry_run(scope, estimate)] {
        let answer = request.send().await.ok();
        assert_eq!(answer["decision"], "DENY", "{request}");
        assert_eq!(answer["reason_code"], reason, "{request}");
        assert_eq!(answer["affected_scopes"].as_array().unwrap().last().unwrap(), scope);
        for absent in ["reservation_id", "expires_at_ms", "remaining_ttl_ms", "caps"] {
            assert_eq!(answer.get(absent), None, "{request}");
        }
    }
}

#[tokio::test]
async fn a_denial_names_the_scope_what_remains_and_what_was_asked() {
    let (app, acme) = App::with_acme().await;
    app.budget(BOT, 500).await;
    acme.reserve(BOT, 377).await.id();

    for request in [acme.reserve(BOT, 456), acme.event(BOT, 456).set("overage_policy", "REJECT")] {
        let denial = request.await;
        denial.refused(409, "BUDGET_EXCEEDED").naming(BOT).naming("123").naming("456");
        assert_eq!(
            denial.body["details"],
            json!({ "scope": BOT, "unit": UNIT, "remaining": 123, "requested": 456 })
        );
    }
    assert_eq!(app.figures(ACME).await, [623, 377, 0, 0]);
    assert_eq!(app.figures(BOT).await, [123, 377, 0, 0]);
}

#[tokio::test]
async fn the_short_budget_nearest_the_root_is_blamed() {
    let (app, acme) = App::with_acme().await;
    app.budget(BOT, 500).await;
    assert_denied(&acme, BOT, 501, "BUDGET_EXCEEDED", BOT).await;
    assert_denied(&acme, BOT, 1_001, "BUDGET_EXCEEDED", ACME).await;
    acme.reserve(BOT, 500).await.id();
}

#[tokio::test]
async fn a_zero_estimate_passes_at_zero_and_fails_below_it() {
    let (app, acme) = App::with_acme().await;
    app.budget_with_overdraft(BOT, 0, 10).await;
    assert_denied(&acme, BOT, 1, "BUDGET_EXCEEDED", BOT).await;
    acme.reserve(BOT, 0).await.id();

    acme.event(BOT, 1).set("overage_policy", "ALLOW_WITH_OVERDRAFT").await.created();
    assert_denied(&acme, BOT, 0, "BUDGET_EXCEEDED", BOT).await;
}

#[tokio::test]
async fn a_flagged_child_outranks_a_short_parent() {
    let (app, acme) = App::with_acme().await;
    app.budget(BOT, 10).await;
    acme.event(BOT, 11).await.created();

    for estimate in [0, 5_000] {
        assert_denied(&acme, BOT, estimate, "OVERDRAFT_LIMIT_EXCEEDED", BOT).await;
    }
    acme.reserve("tenant:acme/agent:other", 1).await.id();
}

#[tokio::test]
async fn debt_blocks_reserves_only_where_no_overdraft_is_allowed() {
    let (app, acme) = App::with_acme().await;
    app.budget_with_overdraft(BOT, 0, 50).await;
    acme.event(BOT, 30).set("overage_policy", "ALLOW_WITH_OVERDRAFT").await.created();
    app.admin.fund(BOT, "CREDIT", 100).await.ok();
    acme.reserve(BOT, 1).await.id();

    app.sql("UPDATE budgets SET overdraft_limit = 0").await;
    assert_denied(&acme, BOT, 1, "DEBT_OUTSTANDING", BOT).await;
    acme.event(BOT, 1).await.created();
}

#[tokio::test]
async fn a_frozen_or_closed_budget_refuses_new_spending_but_lets_holds_settle() {
    let (app, acme) = App::with_acme().await;
    for (scope, status) in
        [("tenant:acme/app:frozen", "FROZEN"), ("tenant:acme/app:closed", "CLOSED")]
    {
        app.budget(scope, 300).await;
        let committed = acme.reserve(scope, 100).await.id();
        let released = acme.reserve(scope, 100).await.id();
        app.admin.freeze(scope).await.ok();
        app.sql(&format!("UPDATE budgets SET status = '{status}' WHERE scope = '{scope}'")).await;

        let code = format!("BUDGET_{status}");
        assert_denied(&acme, &format!("{scope}/agent:bot"), 1, &code, scope).await;
        acme.event(scope, 1).await.refused(409, &code);
        app.admin.fund(scope, "CREDIT", 1).await.refused(409, &code);

        acme.extend(&committed, 1).await.ok();
        acme.commit(&committed, 60).await.ok();
        acme.release(&released).await.ok();
        assert_eq!(app.figures(scope).await, [240, 0, 60, 0]);
    }
}

#[tokio::test]
async fn a_subject_without_any_budget_is_not_found() {
    let app = App::start().await;
    app.admin.create_tenant("acme").await.created();
    app.budget(BOT, 100).await;
    let acme = app.key(json!({})).await;

    // A subject without a tenant does not inherit the key's.
    for scope in [ACME, "tenant:acme/app:web/agent:bot", "agent:bot"] {
        for request in [acme.reserve(scope, 1), acme.event(scope, 1)] {
            let refusal = request.await;
            refusal.refused(404, "NOT_FOUND").naming(scope);
            // The Rust SDK recognises the case by these words.
            assert!(refusal.message().starts_with("Budget not found for provided scope"));
        }
        assert_evaluated_as_deny(&acme, scope, 1, "BUDGET_NOT_FOUND").await;
    }
    acme.reserve(BOT, 1).await.id();
}

#[tokio::test]
async fn a_budget_that_holds_exhaust_reports_itself_as_full() {
    let (app, acme) = App::with_acme().await;
    acme.event(ACME, 250).await.created();
    acme.reserve(ACME, 750).await.id();
    let listed = app.admin.get("/v1/admin/events?event_type=budget.exhausted").await.ok();
    assert_eq!(listed["events"][0]["data"]["utilization"], 1.0);
}
