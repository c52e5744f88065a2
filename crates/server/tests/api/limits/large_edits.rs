//! Editing an allowance that has more ledgers than one transaction visits.

use super::*;

const AGENTS: usize = 600;

/// The last in the order of scopes.
const LAST: &str = "tenant:acme/agent:a599";
const LASTS_LEDGER: &str = "tenant:acme/allowance:daily/agent:a599";

/// Each agent has spent 50 of its 100.
async fn crowd() -> (App, Client) {
    let app = App::start().await;
    let acme = app.admin.provision("acme", 1_000_000).await;
    app.allowance("daily", json!({})).await.created();
    for answer in
        at_once((0..AGENTS).map(|it| acme.event(&format!("{ACME}/agent:a{it:03}"), 50))).await
    {
        answer.created();
    }
    (app, acme)
}

async fn stored(app: &App, condition: &str) -> usize {
    app.select(&format!("SELECT scope FROM budgets WHERE scope LIKE '%allowance%' AND {condition}"))
        .await
        .len()
}

#[tokio::test]
async fn an_edit_binds_at_once_and_reports_each_crossing_once_across_a_restart() {
    let (app, acme) = crowd().await;
    app.allowance("daily", json!({"amount": 60})).await.ok();
    assert_ne!(stored(&app, "allocated = 100").await, 0, "one transaction did it all");

    assert_eq!(app.figures(LASTS_LEDGER).await, [10, 0, 50, 0]);
    acme.reserve(LAST, 11).await.refused(409, "BUDGET_EXCEEDED");
    let app = app.restart().await;
    let nearly_spent = app.admin.get("/v1/admin/budgets?utilization_min=0.8").rows("ledgers").await;
    assert_eq!(nearly_spent.len(), AGENTS);
    app.sweep_at(1_000).await;
    let crossings = app.admin.get("/v1/admin/events?event_type=budget.threshold_crossed");
    let mut scopes = column(&crossings.rows("events").await.into(), "scope");
    scopes.sort();
    assert_eq!(
        scopes,
        Vec::from_iter((0..AGENTS).map(|it| format!("{ACME}/allowance:daily/agent:a{it:03}")))
    );
}

#[tokio::test]
async fn a_deleted_allowance_is_gone_at_once_and_its_namesake_starts_afresh() {
    let (app, acme) = crowd().await;
    app.on_allowance("DELETE", "daily").await.expect(204);
    assert_ne!(stored(&app, "spent = 50").await, 0, "one transaction did it all");
    app.admin.lookup_budget(LASTS_LEDGER).await.refused(404, "BUDGET_NOT_FOUND");
    app.on_allowance("GET", "daily").await.refused(404, "NOT_FOUND");

    assert_eq!(app.allowance("daily", json!({"amount": 70})).await.created()["ledgers"], 0);
    acme.reserve(LAST, 70).await.id();
    assert_eq!(app.allowance_scopes().await, [LASTS_LEDGER]);
    assert_eq!(app.on_allowance("GET", "daily").await.ok()["ledgers"], 1);
}

#[tokio::test]
async fn the_background_finishes_a_deletion_that_nobody_looks_at() {
    let (app, _) = crowd().await;
    app.on_allowance("DELETE", "daily").await.expect(204);
    app.sweep_at(1_000).await;
    assert_eq!(stored(&app, "1 = 1").await, 0);
    assert!(
        app.select("SELECT name FROM allowances UNION ALL SELECT name FROM chores")
            .await
            .is_empty()
    );
}
