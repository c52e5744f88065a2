//! Patching and freezing budgets, and the admin port's balances.

use super::*;

#[tokio::test]
async fn a_new_overdraft_limit_decides_whether_the_budget_is_over_it() {
    let (app, acme) = App::with_acme().await;
    indebt(&app, &acme, BOT, 50).await;
    for (limit, over, events) in [
        (49, true, ["budget.updated", "budget.over_limit_entered"]),
        (50, false, ["budget.updated", "budget.over_limit_exited"]),
    ] {
        let limit = json!({ "overdraft_limit": amount(limit) });
        let answer = patch_budget(&app.admin, BOT, limit.clone()).await;
        assert_has(&answer.ok(), limit);
        assert_eq!(event_types(&app, &answer).await, events);
        assert_eq!(app.admin.ledger(BOT).await.is_over_limit, over);
        let code = if over { "OVERDRAFT_LIMIT_EXCEEDED" } else { "BUDGET_EXCEEDED" };
        acme.reserve(BOT, 1).await.refused(409, code);
    }
}

#[tokio::test]
async fn a_frozen_budget_can_be_patched_and_keeps_what_is_not_sent() {
    let (app, _) = App::with_acme().await;
    app.budget_with_overdraft(BOT, 100, 7).await;
    let frozen = app.admin.freeze(BOT).json(json!({ "reason": "incident" })).await;
    assert_eq!(entry_of(&app, &frozen).await["metadata"]["reason"], "incident");

    let mut ledger = frozen.ok();
    ledger["commit_overage_policy"] = json!("REJECT");
    for body in [json!({ "commit_overage_policy": "REJECT" }), json!({ "metadata": { "a": 1 } })] {
        assert_eq!(patch_budget(&app.admin, BOT, body).await.ok(), ledger);
    }
    let tokens = json!({ "overdraft_limit": { "unit": "TOKENS", "amount": 1 } });
    patch_budget(&app.admin, BOT, tokens).await.refused(400, "UNIT_MISMATCH");
    patch_budget(&app.admin, BOT, json!({ "allocated": amount(1) })).await.invalid("allocated");
    for scope in ["tenant:acme/agent:none", "tenant:nobody"] {
        patch_budget(&app.admin, scope, json!({})).await.refused(404, "BUDGET_NOT_FOUND");
    }
    assert_eq!(app.admin.lookup_budget(BOT).await.ok(), ledger);
}

#[tokio::test]
async fn the_admin_ports_balances_are_the_active_ledgers() {
    let (app, acme) = App::with_acme().await;
    app.budget(BOT, 1).await;
    app.budget("tenant:acme/agent:cold", 1).await;
    app.admin.freeze("tenant:acme/agent:cold").await.ok();
    for (query, scopes) in [
        ("limit=1", &[ACME, BOT][..]),
        ("status=FROZEN", &[ACME, BOT]),
        ("scope_prefix=tenant:acme/agent", &[BOT]),
        ("unit=TOKENS", &[]),
    ] {
        let ledgers = acme.balances(query).on(Plane::Admin).rows("balances").await;
        assert_eq!(column(&ledgers.into(), "scope"), scopes, "{query}");
    }
}

#[tokio::test]
async fn a_replayed_fund_keeps_its_timestamp_and_emits_nothing() {
    let (app, _) = App::with_acme().await;
    let fund = app.admin.fund(ACME, "CREDIT", 5).set("idempotency_key", "once");
    let first = fund.send().await;
    app.set_time(HOUR);
    let replay = fund.await;

    assert_eq!(replay.ok(), first.ok());
    assert_eq!(event_types(&app, &first).await, ["budget.funded"]);
    assert_eq!(event_types(&app, &replay).await, [""; 0]);
    assert_eq!(entry_of(&app, &replay).await["metadata"]["replayed"], true);
}

#[tokio::test]
async fn the_metadata_that_a_budget_was_last_given_can_be_read() {
    let (app, _) = App::with_acme().await;
    assert_eq!(metadata_of(&app.admin, ACME).await.ok(), json!({}));
    app.admin.create_budget(BOT, 5).set("metadata.team", "search").await.created();
    assert_eq!(metadata_of(&app.admin, BOT).await.ok(), json!({"team": "search"}));
    patch_budget(&app.admin, BOT, json!({"metadata": {"cost_center": 7}})).await.ok();
    assert_eq!(metadata_of(&app.admin, BOT).await.ok(), json!({"cost_center": 7}));
    metadata_of(&app.admin, "tenant:acme/agent:none").await.refused(404, "BUDGET_NOT_FOUND");
}
