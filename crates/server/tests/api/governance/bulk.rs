//! Bulk actions on tenants and budgets.

use super::*;

const MINUTE: i64 = 60_000;

/// The ids in `succeeded`, `skipped` and `failed`.
fn outcomes(answer: &Response) -> [Vec<String>; 3] {
    ["succeeded", "skipped", "failed"].map(|bucket| column(&answer.ok()[bucket], "id"))
}

fn on_acme(app: &App, action: &str) -> Request {
    bulk_action(&app.admin, BUDGETS, action, json!({ "tenant_id": "acme" }))
}

#[tokio::test]
async fn each_tenant_has_its_own_outcome_and_one_entry_accounts_for_all() {
    let (app, bystander) = App::with_acme().await;
    for (tenant, status) in [("t-a", "ACTIVE"), ("t-c", "CLOSED"), ("t-s", "SUSPENDED")] {
        app.admin.provision(tenant, 1).await;
        set_status(&app, tenant, status).await.ok();
    }
    for (action, event, expected) in [
        ("SUSPEND", "tenant.suspended", [&["t-a"][..], &["t-s"], &["t-c"]]),
        ("REACTIVATE", "tenant.reactivated", [&["t-a", "t-s"], &[], &["t-c"]]),
        ("CLOSE", "tenant.closed", [&["t-a", "t-s"], &["t-c"], &[]]),
    ] {
        let request = bulk_action(&app.admin, TENANTS, action, json!({ "search": "T-" }));
        let answer = request.set("expected_count", 3).await;
        assert_eq!(outcomes(&answer), expected);

        let request_id = answer.header("X-Request-Id").unwrap();
        let query =
            format!("correlation_id=tenant_bulk_action:{}:{request_id}", action.to_lowercase());
        let events = rows(&app.admin, EVENTS, &format!("{query}&limit=1&sort_dir=asc")).await;
        assert_eq!(column(&events, "tenant_id"), expected[0]);
        assert_eq!(events[0]["event_type"], event);

        let query = format!("request_id={request_id}&resource_id=bulk-action");
        let entries = rows(&app.admin, AUDIT, &query).await;
        assert_eq!(column(&entries, "tenant_id"), ["__admin__"]);
        let metadata = json!({
            "action": action, "filter": { "search": "T-" }, "idempotency_key": action,
            "actor_type": "admin_on_behalf_of", "total_matched": 3, "succeeded_ids": expected[0],
            "succeeded": expected[0].len(), "skipped": expected[1].len(), "failed": expected[2].len(),
            "skipped_rows": answer.body["skipped"], "failed_rows": answer.body["failed"],
        });
        assert_has(&entries[0]["metadata"], metadata);
        assert!(entries[0]["metadata"]["duration_ms"].is_u64());
    }
    assert_eq!(column(&rows(&app.admin, KEYS, "status=ACTIVE").await, "tenant_id"), ["acme"]);
    bystander.reserve(ACME, 1).await.id();
}

#[tokio::test]
async fn a_budget_that_cannot_take_the_action_fails_alone() {
    let (app, acme) = App::with_acme().await;
    let [cold, tokens] = ["cold", "tokens"].map(|name| format!("{ACME}/agent:{name}"));
    indebt(&app, &acme, BOT, 50).await;
    app.budget(&cold, 500).await;
    app.admin.freeze(&cold).await.ok();
    let in_tokens = json!({ "unit": "TOKENS", "allocated.unit": "TOKENS" });
    with_fields(app.admin.create_budget(&tokens, 500), in_tokens).await.created();

    let debit = on_acme(&app, "DEBIT").await;
    let codes = column(&debit.ok()["failed"], "error_code");
    assert_eq!(codes, ["BUDGET_EXCEEDED", "INVALID_TRANSITION", "INVALID_TRANSITION"]);
    assert_eq!(event_types(&app, &debit).await, ["budget.debited"]);
    assert_has(
        &entry_of(&app, &debit).await,
        json!({ "tenant_id": "acme", "resource_type": "budget" }),
    );
    assert_eq!(app.admin.ledger(ACME).await.allocated, 900);

    assert_eq!(outcomes(&on_acme(&app, "REPAY_DEBT").await).map(|ids| ids.len()), [1, 3, 0]);
    assert_eq!(app.figures(BOT).await, [50, 0, 100, 0]);
    on_acme(&app, "RESET_SPENT").set("spent", amount(7)).await.ok();
    assert_eq!(app.figures(BOT).await, [93, 0, 7, 0]);

    set_status(&app, "acme", "CLOSED").await.ok();
    assert_eq!(
        column(&on_acme(&app, "CREDIT").await.ok()["failed"], "error_code"),
        ["TENANT_CLOSED"; 4]
    );
}

#[tokio::test]
async fn a_prefix_matches_whole_segments_within_the_named_tenant() {
    let (app, _) = App::with_acme().await;
    let scopes = ["acme/app:eng", "acme/app:eng/agent:a", "acme/app:engine", "acme-eu"];
    let scopes = scopes.map(|scope| format!("tenant:{scope}"));
    app.admin.create_tenant("acme-eu").await.created();
    for scope in &scopes {
        app.budget(scope, 0).await;
    }
    for prefix in ["tenant:acme/app:Eng", "tenant:acme-eu", "tenant:acme/app:en"] {
        on_acme(&app, "CREDIT")
            .set("filter.scope_prefix", prefix)
            .set("idempotency_key", prefix)
            .await
            .ok();
    }
    for (scope, allocated) in scopes.iter().zip([100, 100, 0, 0]) {
        assert_eq!(app.admin.ledger(scope).await.allocated, allocated, "{scope}");
    }
}

#[tokio::test]
async fn a_gate_reports_the_exact_count_changes_nothing_and_leaves_the_key_unused() {
    let (app, _) = App::with_acme().await;
    add_budgets(&app, 510).await;
    let credit = on_acme(&app, "CREDIT");
    let too_many = credit.clone().set("expected_count", 511).await;
    assert_eq!(too_many.refused(400, "LIMIT_EXCEEDED").body["details"]["total_matched"], 511);

    app.sql("DELETE FROM budgets WHERE scope LIKE '%:50_' OR scope LIKE '%:510'").await;
    let miscounted = credit.clone().set("expected_count", 499).await;
    assert_eq!(miscounted.refused(409, "COUNT_MISMATCH").body["details"]["total_matched"], 500);

    assert_eq!(outcomes(&credit.set("expected_count", 500).await)[0].len(), 500);
    assert_eq!(app.admin.ledger(ACME).await.allocated, 1_100);
}

#[tokio::test]
async fn a_filter_that_could_hit_more_than_was_meant_is_refused() {
    let (app, acme) = App::with_acme().await;
    for (filter, cause) in [
        (json!({}), "at least one"),
        (json!({ "search": " ", "status": null }), "at least one"),
        (json!({ "status": "" }), "at least one"),
        (json!({ "observe_mode": "SHADOW" }), "at least one"),
        (json!({ "status": "ACTIVE", "serach": "x" }), "serach"),
        (json!(["ACTIVE"]), "filter"),
    ] {
        bulk_action(&app.admin, TENANTS, "CLOSE", filter).await.invalid(cause);
    }
    let credit = || on_acme(&app, "CREDIT");
    credit().set("filter", json!({ "unit": UNIT })).await.invalid("tenant_id");
    let blank_flag = json!({ "tenant_id": "acme", "has_debt": "" });
    credit().set("filter", blank_flag).await.invalid("has_debt");
    credit().set("spent", amount(0)).await.invalid("spent");
    credit().without("amount").await.invalid("amount");
    credit().without("idempotency_key").await.invalid("idempotency_key");
    for unknown in ["nobody", "__system__"] {
        credit().set("filter.tenant_id", unknown).await.refused(404, "TENANT_NOT_FOUND");
    }
    assert_eq!(acme.reserve(ACME, 0).await.ok()["balances"][0]["allocated"], amount(1_000));
}

#[tokio::test]
async fn copies_run_once_and_replay_for_fifteen_minutes_or_a_day_where_money_moves() {
    let (app, _) = App::with_acme().await;
    let suspend = bulk_action(&app.admin, TENANTS, "SUSPEND", json!({ "status": "ACTIVE" }));
    for (request, window, event) in [
        (on_acme(&app, "CREDIT"), DAY, "event_type=budget.funded"),
        (suspend, 15 * MINUTE, "event_type=tenant.suspended"),
    ] {
        let mut answers = at_once(vec![request.clone(); 8]).await;
        app.clock.advance(window - 1);
        answers.push(request.send().await);
        assert!(answers.iter().all(|answer| answer.ok() == answers[0].ok()));
        assert_eq!(count(&rows(&app.admin, EVENTS, event).await), 1);

        let changed = request.set("filter.search", "acme");
        changed.send().await.refused(409, "IDEMPOTENCY_MISMATCH");
        app.clock.advance(2);
        assert_eq!(changed.send().await.ok(), changed.await.ok());
    }
    assert_eq!(app.admin.ledger(ACME).await.allocated, 1_200);
}

#[tokio::test]
async fn racing_actions_fund_only_what_still_meets_their_filter() {
    let (app, acme) = App::with_acme().await;
    acme.event(ACME, 950).await.created();
    let filter = json!({"tenant_id": "acme", "utilization_min": 0.9});
    let top_up = bulk_action(&app.admin, BUDGETS, "CREDIT", filter).set("amount", amount(1_000));
    let top_up = |number: u32| top_up.clone().set("idempotency_key", number.to_string());
    for answer in at_once((0..16).map(top_up)).await {
        answer.ok();
    }
    assert_eq!(app.figures(ACME).await, [1_050, 0, 950, 0]);
}
