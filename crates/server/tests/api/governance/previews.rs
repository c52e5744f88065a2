//! Bulk actions that name the rows which a list showed.

use super::route_table::{put_allowance, subscribe};
use super::*;

/// The ids that the list shows under `filter`.
async fn listed(app: &App, list: &str, filter: &Value) -> Vec<String> {
    let (field, id) = match list {
        BUDGETS => ("ledgers", "ledger_id"),
        TENANTS => ("tenants", "tenant_id"),
        _ => ("subscriptions", "subscription_id"),
    };
    let request =
        filter.as_object().unwrap().iter().fold(app.admin.get(list), |it, (name, value)| {
            it.query(name, value.as_str().map_or_else(|| value.to_string(), Into::into))
        });
    sorted(&request.rows(field).await.into(), id)
}

fn sorted(rows: &Value, id: &str) -> Vec<String> {
    let mut ids = column(rows, id);
    ids.sort();
    ids
}

#[tokio::test]
async fn with_ids_a_filter_means_what_it_means_in_the_list() {
    let (app, acme) = App::with_acme().await;
    for below in ["prod", "prod/agent:a", "prod/agent:b", "production", "test"] {
        app.budget(&format!("{ACME}/workspace:{below}"), 1).await;
    }
    put_allowance(&app.admin, "each").await.created();
    acme.event(BOT, 1).await.created();

    for (filter, shown) in [
        (json!({ "scope_prefix": "tenant:acme/workspace:prod" }), 4),
        (json!({ "scope_prefix": "tenant:acme/workspace:prod/agent:" }), 2),
        (json!({}), 7),
        (json!({ "allowance_ledgers": false }), 6),
        (json!({ "allowance_ledgers": true }), 1),
        (json!({ "search": "nothing" }), 0),
    ] {
        let request = bulk_action(&app.admin, BUDGETS, "CREDIT", filter.clone());
        let request =
            request.set("filter.tenant_id", "acme").set("idempotency_key", shown.to_string());
        let ids = listed(&app, BUDGETS, &filter).await;
        assert_eq!(ids.len(), shown, "{filter}");
        assert_eq!(sorted(&request.set("ids", ids.clone()).await.ok()["succeeded"], "id"), ids);
    }
}

#[tokio::test]
async fn more_matches_than_one_action_takes_do_not_block_the_named_rows() {
    let (app, _) = App::with_acme().await;
    add_budgets(&app, 520).await;
    let named = [app.admin.create_budget(BOT, 1).await.created()["ledger_id"].take()];
    let request = bulk_action(&app.admin, BUDGETS, "CREDIT", json!({ "tenant_id": "acme" }));
    request.clone().await.refused(400, "LIMIT_EXCEEDED");
    request.clone().set("ids", vec![named[0].clone(); 501]).await.invalid("ids");
    assert_eq!(request.set("ids", named).await.ok()["total_matched"], 1);
    assert_eq!(app.admin.ledger(BOT).await.allocated, 101);
}

#[tokio::test]
async fn a_row_that_came_since_is_spared_one_that_left_refuses_and_a_retry_replays() {
    let (app, url, _receiver) = with_silent_receiver().await;
    let admin = &app.admin;
    admin.create_tenant("acme").await.created();
    let active = json!({ "status": "ACTIVE" });
    for (list, action, filter) in [
        (BUDGETS, "CREDIT", json!({ "tenant_id": "acme", "status": "ACTIVE" })),
        (WEBHOOKS, "PAUSE", active.clone()),
        (TENANTS, "SUSPEND", json!({ "search": "row", "status": "ACTIVE" })),
    ] {
        let add = async |name: &str| match list {
            BUDGETS => admin.create_budget(&format!("{ACME}/agent:{name}"), 1).await.created(),
            TENANTS => admin.create_tenant(name).await.created(),
            _ => subscribe(admin, list, &url).await.created()["subscription"].take(),
        };
        let (leaver, _) = (add("row-1").await, add("row-2").await);
        let stale = listed(&app, list, &filter).await;
        let leave = match list {
            BUDGETS => admin.freeze(text(&leaver["scope"])),
            TENANTS => set_status(&app, "row-1", "SUSPENDED"),
            _ => admin.delete(&format!("{list}/{}", text(&leaver["subscription_id"]))),
        };
        assert!(leave.await.status < 300);
        let fresh = listed(&app, list, &filter).await;
        add("row-3").await;

        let request =
            |ids: &[String]| bulk_action(admin, list, action, filter.clone()).set("ids", ids);
        request(&stale).set("expected_count", 2).await.refused(409, "COUNT_MISMATCH");
        request(&stale).await.refused(409, "COUNT_MISMATCH");
        let answer = request(&fresh).await.ok();
        assert_eq!((sorted(&answer["succeeded"], "id"), fresh.len()), (fresh.clone(), 1));
        assert_eq!(request(&fresh).await.ok(), answer);
    }
}
