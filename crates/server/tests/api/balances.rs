//! `GET /v1/balances` on the runtime port.

use crate::harness::*;

/// In the order of their bytes, which is not the order of any language.
const SCOPES: [&str; 7] = [
    "tenant:acme",
    "tenant:acme/agent:a_b",
    "tenant:acme/agent:axb",
    "tenant:acme/workspace:eng",
    "tenant:acme/workspace:eng-2",
    "tenant:acme/workspace:eng/app:web/workflow:run/agent:a_b/toolset:search",
    "tenant:acme/workspace:engineering",
];

async fn seven_budgets() -> (App, Client) {
    let (app, acme) = App::with_acme().await;
    at_once(SCOPES[1..].iter().map(|scope| app.admin.create_budget(scope, 10))).await;
    app.admin.provision("acme-2", 1).await;
    app.budget("tenant:acme-2/workspace:eng", 1).await;
    (app, acme)
}

#[tokio::test]
async fn filters_match_whole_segments_and_include_descendants() {
    let (_app, acme) = seven_budgets().await;
    for (query, expected) in [
        ("tenant=acme", &[0, 1, 2, 3, 4, 5, 6][..]),
        ("workspace=eng", &[3, 5]),
        ("workspace=ENG&include_children=false", &[3, 5]),
        ("tenant=acme&workspace=eng&include_children=true", &[3, 5]),
        ("app=web", &[5]),
        ("workflow=run", &[5]),
        ("toolset=search", &[5]),
        ("agent=a_b", &[1, 5]),
        ("workspace=eng&agent=a_b", &[5]),
        ("agent=%25", &[]),
        ("app=eng", &[]),
    ] {
        let expected: Vec<_> = expected.iter().map(|&index| SCOPES[index]).collect();
        for limit in [1, 200] {
            let pages = acme.balances(query).query("limit", limit).pages("balances").await;
            assert_eq!(column(&pages.concat().into(), "scope_path"), expected, "{query}");
        }
    }
}

#[tokio::test]
async fn a_cursor_is_bound_to_its_filters() {
    let (_app, acme) = seven_budgets().await;
    let cursor = acme.balances("workspace=eng&limit=1").await.ok()["next_cursor"].clone();
    acme.balances("agent=a_b").query("cursor", cursor.as_str().unwrap()).await.invalid("cursor");
}

#[tokio::test]
async fn paging_separates_the_units_of_one_scope() {
    let (app, acme) = App::with_acme().await;
    for unit in ["TOKENS", "CREDITS", "RISK_POINTS"] {
        let create = app.admin.create_budget(ACME, 1).set("unit", unit);
        create.set("allocated.unit", unit).await.created();
    }
    let pages = acme.balances("tenant=acme&limit=1").pages("balances").await;
    let units: Vec<_> = pages.iter().map(|page| &page[0]["remaining"]["unit"]).collect();
    assert_eq!(units, ["CREDITS", "RISK_POINTS", "TOKENS", UNIT]);
}

#[tokio::test]
async fn debt_and_overdraft_are_shown_where_they_exist() {
    let (app, acme) = App::with_acme().await;
    app.budget_with_overdraft(BOT, 100, 50).await;
    acme.event(BOT, 130).set("overage_policy", "ALLOW_WITH_OVERDRAFT").await.created();

    let mut overdrawn = balance(BOT, 100, 0, 100);
    overdrawn["remaining"] = amount(-30);
    overdrawn["debt"] = amount(30);
    overdrawn["overdraft_limit"] = amount(50);
    assert_eq!(
        acme.balances("tenant=acme").await.ok(),
        json!({ "balances": [balance(ACME, 1_000, 0, 130), overdrawn], "has_more": false })
    );
}

#[tokio::test]
async fn some_subject_filter_is_required() {
    let (_app, acme) = App::with_acme().await;
    for query in ["", "tenant=", "include_children=true&limit=5"] {
        acme.balances(query).await.invalid("tenant");
    }
}
