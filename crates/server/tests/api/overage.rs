//! Spending more than was reserved. The arithmetic itself is tested in the ledger crate.

use crate::harness::*;

#[tokio::test]
async fn each_policy_settles_an_overage_in_its_own_way() {
    let app = App::start().await;
    let overdraft = "ALLOW_WITH_OVERDRAFT";
    // The estimate is 100 and the actual 180. After the hold the parent has 50, the child 500.
    for (tenant, policy, limit, outcome, parent, flagged) in [
        ("reject", "REJECT", 40, Err("BUDGET_EXCEEDED"), [50, 100, 0, 0], false),
        ("capped", "ALLOW_IF_AVAILABLE", 40, Ok(150), [0, 0, 150, 0], true),
        ("debt", overdraft, 30, Ok(180), [-30, 0, 150, 30], false),
        ("too-much-debt", overdraft, 29, Err("OVERDRAFT_LIMIT_EXCEEDED"), [50, 100, 0, 0], false),
        ("no-limit", overdraft, 0, Ok(150), [0, 0, 150, 0], true),
    ] {
        let (root, child) = (format!("tenant:{tenant}"), format!("tenant:{tenant}/agent:bot"));
        app.admin.create_tenant(tenant).await.created();
        let caller = app.admin.holder_of(&app.admin.create_key(tenant).await.created());
        app.budget_with_overdraft(&root, 150, limit).await;
        app.budget(&child, 600).await;

        let id = caller.reserve(&child, 100).set("overage_policy", policy).await.id();
        let commit = caller.commit(&id, 180).await;
        assert_eq!(app.figures(&root).await, parent, "{tenant}");
        assert_eq!(app.admin.ledger(&root).await.is_over_limit, flagged, "{tenant}");
        assert!(!app.admin.ledger(&child).await.is_over_limit, "{tenant}");
        match outcome {
            Ok(charged) => {
                assert_eq!(commit.ok()["charged"], amount(charged));
                assert_eq!(caller.reservation(&id).await.ok()["committed"], amount(charged));
                assert_eq!(app.figures(&child).await, [600 - charged, 0, charged, 0]);
            }
            Err(code) => {
                commit.refused(409, code);
                assert_eq!(app.figures(&child).await, [500, 100, 0, 0]);
                caller.commit(&id, 100).await.ok();
            }
        }
    }
}

#[tokio::test]
async fn the_policy_comes_from_the_request_else_the_deepest_budget_else_the_tenant() {
    let app = App::start().await;
    let acme = app.tenant("acme", json!({ "default_commit_overage_policy": "REJECT" })).await;
    let (reject, capped, debt) = ("REJECT", "ALLOW_IF_AVAILABLE", "ALLOW_WITH_OVERDRAFT");

    for (case, (on_app, on_agent, in_request, expected)) in [
        (None, None, None, reject),
        (Some(debt), None, None, debt),
        (Some(debt), Some(capped), None, capped),
        (Some(capped), Some(capped), Some(debt), debt),
        (None, None, Some(capped), capped),
    ]
    .into_iter()
    .enumerate()
    {
        let with = |request: Request, field, policy: Option<&str>| match policy {
            Some(policy) => request.set(field, policy),
            None => request,
        };
        for operation in ["commit", "event"] {
            let parent = format!("{ACME}/app:{operation}-{case}");
            let scope = format!("{parent}/agent:bot");
            for (scope, policy) in [(&parent, on_app), (&scope, on_agent)] {
                let create = app.admin.create_budget(scope, 10).set("overdraft_limit", amount(5));
                with(create, "commit_overage_policy", policy).await.created();
            }

            if operation == "commit" {
                let id = with(acme.reserve(&scope, 10), "overage_policy", in_request).await.id();
                acme.commit(&id, 15).await;
            } else {
                with(acme.event(&scope, 15), "overage_policy", in_request).await;
            }
            let Ledger { spent, debt: owed, .. } = app.admin.ledger(&scope).await;
            let applied = match (spent, owed) {
                (0, 0) => reject,
                (10, 0) => capped,
                (10, 5) => debt,
                other => panic!("{scope}: {other:?}"),
            };
            assert_eq!(applied, expected, "{scope}");
        }
    }
}

#[tokio::test]
async fn a_capped_event_reports_its_charge_and_only_funding_lifts_the_flag() {
    let (app, acme) = App::with_acme().await;
    let held = acme.reserve(ACME, 100).await.id();
    assert_eq!(acme.event(ACME, 950).await.created()["charged"], amount(900));

    acme.release(&held).await.ok();
    acme.event(ACME, 1).await.created();
    acme.reserve(ACME, 1).await.refused(409, "OVERDRAFT_LIMIT_EXCEEDED");
    assert_eq!(acme.balances("tenant=acme").await.ok()["balances"][0]["is_over_limit"], true);

    app.admin.fund(ACME, "CREDIT", 0).await.ok();
    acme.reserve(ACME, 99).await.id();
}
