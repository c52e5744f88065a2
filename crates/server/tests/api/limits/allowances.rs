//! Which requests an allowance caps, and what an operator can do with its ledgers.

use super::DAILY_BOT;
use crate::harness::*;

#[tokio::test]
async fn an_agent_cannot_leave_its_allowance_by_changing_its_path() {
    let (app, acme) = App::with_acme().await;
    app.allowance("daily", json!({})).await.created();
    let granted = acme.reserve(BOT, 100).await.ok();
    assert_eq!(granted["affected_scopes"], json!([ACME, BOT]));
    assert_eq!(column(&granted["balances"], "scope_path"), [ACME, DAILY_BOT]);
    for dodge in ["tenant:acme/workflow:x/agent:bot", "tenant:acme/agent:BOT/toolset:t"] {
        acme.reserve(dodge, 1).await.refused(409, "BUDGET_EXCEEDED").naming(DAILY_BOT);
    }
    acme.reserve("tenant:acme/agent:other", 100).await.id();
    acme.reserve("agent:bot", 1).await.refused(404, "NOT_FOUND");

    // Those that name no agent share a ledger.
    acme.reserve("tenant:acme/app:a", 60).await.id();
    let shared = acme.reserve("tenant:acme/app:b", 60).await;
    shared.refused(409, "BUDGET_EXCEEDED").naming("allowance:daily/agent::");
}

#[tokio::test]
async fn it_matches_tools_models_and_dimensions_in_any_case() {
    let (app, acme) = App::with_acme().await;
    let search = json!({"match": {"Toolset": "Search"}, "per": [], "amount": 10});
    app.allowance("search", search).await.created();
    acme.reserve("tenant:acme/agent:a/toolset:search", 10).await.id();
    acme.reserve("tenant:acme/toolset:SEARCH", 1).await.refused(409, "BUDGET_EXCEEDED");

    let rule = json!({
        "match": {"action_kind": "LLM.completion"}, "per": ["dimensions.user", "action_name"],
        "exceptions": [
            {"for": {"dimensions.user": "É/1"}, "amount": 7},
            {"for": {"action_name": "test-model"}, "amount": 9},
        ],
    });
    app.allowance("users", rule).await.created();
    let by = |user: &str, cost| acme.reserve(ACME, cost).set("subject.dimensions.User", user);
    by("é/1", 7).await.id();
    let scope = "tenant:acme/allowance:users/dimensions.user:%C3%A9%2F1/action_name:test-model";
    by("É/1", 1).await.refused(409, "BUDGET_EXCEEDED").naming(scope);
    assert_eq!(app.admin.ledger(scope).await.allocated, 7);
    by("two", 10).await.refused(409, "BUDGET_EXCEEDED").naming("9 USD_MICROCENTS remaining");
    by("two", 500).set("action.kind", "tool").await.id();
}

#[tokio::test]
async fn scopes_longer_than_an_index_entry_stay_apart() {
    let (app, acme) = App::with_acme().await;
    let per = ["dimensions.user", "action_name", "agent"];
    app.allowance("users", json!({"per": per})).await.created();
    // Irregular, because PostgreSQL compresses an index entry before it measures it.
    let letter = |n: u32| char::from_u32(0x2_0000 + n.pow(3) * 97 % 0xD_0003).unwrap();
    let user: String = (0..256).map(letter).collect();
    let tool: String = user.chars().rev().collect();
    for agent in ["one", "two"] {
        let reserve = |cost| {
            let path = format!("{ACME}/agent:{agent}");
            let reserve = acme.reserve(&path, cost).set("action.name", &*tool);
            reserve.set("subject.dimensions.user", &*user)
        };
        let granted = reserve(100).await;
        reserve(1).await.refused(409, "BUDGET_EXCEEDED");
        acme.commit(&granted.id(), 40).await.ok();
        let scope = granted.body["balances"][1]["scope_path"].as_str().unwrap();
        assert!(scope.len() > 3_000 && scope.ends_with(agent));
        assert_eq!(app.figures(scope).await, [60, 0, 40, 0]);
        let listed = acme.balances(&format!("agent={agent}")).await.ok();
        assert_eq!(column(&listed["balances"], "scope_path"), [scope]);
        for change in [app.admin.fund(scope, "CREDIT", 1), app.admin.freeze(scope)] {
            change.await.ok();
        }
    }
}

#[tokio::test]
async fn an_unseen_agent_gets_one_ledger_and_only_by_spending() {
    let app = App::start().await;
    app.admin.create_tenant("acme").await.created();
    let acme = app.key(json!({})).await;
    app.allowance("daily", json!({})).await.created();
    assert_eq!(
        acme.dry_run(BOT, 100).await.ok()["balances"],
        json!([balance(DAILY_BOT, 100, 0, 0)])
    );
    assert_eq!(acme.decide(BOT, 101).await.ok()["reason_code"], "BUDGET_EXCEEDED");
    acme.reserve(BOT, 101).await.refused(409, "BUDGET_EXCEEDED");
    acme.reserve(BOT, 1).set("estimate.unit", "TOKENS").await.refused(400, "UNIT_MISMATCH");
    assert!(app.allowance_scopes().await.is_empty());

    let answers = at_once((0..50).map(|_| acme.reserve(BOT, 10))).await;
    assert_eq!(granted(answers, 409, "BUDGET_EXCEEDED").len(), 10);
    assert_eq!(app.allowance_scopes().await, [DAILY_BOT]);
    assert_eq!(app.on_allowance("GET", "daily").await.ok()["ledgers"], 1);
}

#[tokio::test]
async fn every_matching_allowance_applies_after_the_path() {
    let (app, acme) = App::with_acme().await;
    app.allowance("daily", json!({})).await.created();
    app.allowance("monthly", json!({"amount": 50})).await.created();
    app.allowance("tokens", json!({"unit": "TOKENS", "amount": 0})).await.created();
    acme.reserve(BOT, 51).await.naming("allowance:monthly");
    acme.reserve(BOT, 1_001).await.naming("scope tenant:acme:");
    acme.reserve(BOT, 50).await.id();
    acme.reserve(BOT, 0).set("estimate.unit", "TOKENS").await.refused(409, "BUDGET_EXCEEDED");
}

#[tokio::test]
async fn an_edit_applies_at_once_and_keeps_spend_and_top_ups() {
    let (app, acme) = App::with_acme().await;
    app.allowance("daily", json!({})).await.created();
    assert_eq!(acme.event(BOT, 130).await.created().get("charged"), None);
    acme.reserve(BOT, 0).await.refused(409, "BUDGET_EXCEEDED");
    app.allowance("Daily", json!({"amount": 180})).await.ok();
    acme.reserve(BOT, 50).await.id();
    app.admin.fund(DAILY_BOT, "CREDIT", 5).await.ok();
    app.allowance("daily", json!({"amount": 20})).await.ok();
    assert_eq!(app.figures(DAILY_BOT).await, [-155, 50, 130, 0]);
    for change in [json!({"per": []}), json!({"unit": "TOKENS"})] {
        app.allowance("daily", change).await.refused(409, "INVALID_REQUEST");
    }
}

#[tokio::test]
async fn holds_outlive_a_deleted_allowance() {
    let (app, acme) = App::with_acme().await;
    app.allowance("daily", json!({"renew": {"every": "PT1S"}})).await.created();
    app.allowance("daily-2", json!({})).await.created();
    let (empty, held) = (acme.reserve(BOT, 0).await.id(), acme.reserve(BOT, 10).await.id());
    acme.event("tenant:acme/agent:done", 1).await.created();
    app.on_allowance("DELETE", "daily").await.expect(204);
    app.on_allowance("GET", "daily").await.refused(404, "NOT_FOUND");
    assert_eq!(app.allowance_scopes().await.len(), 3);
    app.sweep_at(2_000).await;
    acme.commit(&held, 10).await.ok();
    acme.commit(&empty, 5).await.ok();
    assert!(app.allowance_scopes().await.iter().all(|scope| scope.contains("daily-2")));
    assert_eq!(app.figures(ACME).await, [984, 0, 16, 0]);
}

#[tokio::test]
async fn only_the_operator_changes_the_ledgers_and_never_in_passing() {
    let (app, acme) = App::with_acme().await;
    app.allowance("daily", json!({})).await.created();
    acme.event(BOT, 1).await.created();
    let funder = app.key(json!({"permissions": ["budgets:write"]})).await;
    funder.fund(DAILY_BOT, "CREDIT", 1).await.refused(403, "FORBIDDEN");
    app.admin.create_budget("tenant:acme/allowance:daily/agent:new", 1).await.invalid("allowance");
    let patch = app.admin.patch("/v1/admin/budgets", json!({"overdraft_limit": amount(1)}));
    patch
        .query("scope", format!("{DAILY_BOT}-unseen"))
        .query("unit", UNIT)
        .await
        .invalid("allowance");

    for (prefix, allocated) in [(ACME, 100), ("tenant:acme/allowance:daily", 105)] {
        let bulk = json!({
            "filter": {"tenant_id": "acme", "scope_prefix": prefix}, "action": "CREDIT",
            "amount": amount(5), "idempotency_key": prefix,
        });
        app.admin.post("/v1/admin/budgets/bulk-action", bulk).await.ok();
        assert_eq!(app.admin.ledger(DAILY_BOT).await.allocated, allocated);
    }
    app.admin.freeze(DAILY_BOT).await.ok();
    acme.reserve(BOT, 1).await.refused(409, "BUDGET_FROZEN");
}

#[tokio::test]
async fn past_its_bound_an_allowance_denies_newcomers() {
    let (app, acme) = App::with_acme().await;
    app.allowance("daily", json!({"max_ledgers": 3})).await.created();
    acme.reserve(BOT, 1).await.id();
    let newcomers = (0..20).map(|n| acme.reserve(&format!("{ACME}/agent:a{n}"), 1));
    assert_eq!(granted(at_once(newcomers).await, 409, "BUDGET_EXCEEDED").len(), 2);
    acme.event("tenant:acme/agent:late", 1).await.naming("max_ledgers");
    acme.reserve(BOT, 1).await.id();
}

#[tokio::test]
async fn a_rule_that_could_not_work_is_refused_by_field() {
    let (app, _) = App::with_acme().await;
    for (fields, field) in [
        (json!({"per": ["agnet"]}), "per[0]"),
        (json!({"per": ["agent", "AGENT"]}), "per"),
        (json!({"match": {"agent": "*"}}), "match.agent"),
        (json!({"exceptions": [{"for": {"app": "x"}, "amount": 1}]}), "exceptions[0].for"),
        (json!({"carry_over_up_to": 5}), "carry_over_up_to"),
        (json!({"renew": {"every": "P1DT1H"}}), "renew.every"),
        (json!({"renew": {"every": "P1D", "time_zone": "Mars/Base"}}), "renew.time_zone"),
        (json!({"renew": {"every": "P1D", "anchor": "9999-01-01T00:00:00Z"}}), "renew.anchor"),
    ] {
        app.allowance("daily", fields).await.invalid(field);
    }
    app.allowance("a%2Fb", json!({})).await.invalid("name");
}

#[tokio::test]
async fn explain_names_each_ledger_and_the_one_that_denies() {
    let (app, acme) = App::with_acme().await;
    app.allowance("daily", json!({})).await.created();
    let mut body = acme.decide(BOT, 101).body();
    body.as_object_mut().unwrap().remove("idempotency_key");
    let told = app.admin.post("/v1/x-cyclesd/explain", body).on(Plane::Admin).await.ok();
    assert_eq!(told["message"], acme.reserve(BOT, 101).await.message());
    assert_eq!(column(&told["ledgers"], "scope"), [ACME, DAILY_BOT]);
    let [path, daily] = [0, 1].map(|index| &told["ledgers"][index]);
    assert_eq!((&path["denial"], &daily["denial"]), (&Value::Null, &told["message"]));
    assert_eq!((&told["decision"], &daily["exists"]), (&json!("DENY"), &json!(false)));
}
