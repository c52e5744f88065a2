//! Limits and cursors.

use std::collections::BTreeSet;

use super::*;

#[tokio::test]
async fn thousands_of_rows_from_one_millisecond_are_each_paged_once() {
    let (app, _) = App::with_acme().await;
    add_budgets(&app, 2_099).await;
    for sort in ["sort_by=utilization", "sort_by=debt&sort_dir=asc"] {
        let pages = app.admin.get(&format!("{BUDGETS}?limit=2000&{sort}")).pages("ledgers").await;
        assert_eq!(pages.iter().map(Vec::len).collect::<Vec<_>>(), [100; 21]);
        assert_eq!(BTreeSet::from_iter(column(&pages.concat().into(), "scope")).len(), 2_100);
    }
    for (query, rows) in [("", 50), ("limit=0", 1), ("limit=-5", 1)] {
        assert_eq!(
            count(&app.admin.get(&format!("{BUDGETS}?{query}")).await.ok()["ledgers"]),
            rows
        );
    }
}

#[tokio::test]
async fn a_cursor_keeps_its_place_when_its_own_row_moves_and_is_bound_to_its_query() {
    let (app, acme) = App::with_acme().await;
    let scope = |spent: i64| format!("{ACME}/agent:{spent}");
    for spent in [30, 20, 10] {
        app.budget(&scope(spent), 100).await;
        acme.event(&scope(spent), spent).await.created();
    }
    let list = app.admin.get(BUDGETS).query("limit", 2);
    let first = list.send().await.ok();
    acme.event(&scope(20), 70).await.created();

    let next = list.query("cursor", text(&first["next_cursor"]));
    assert_eq!(column(&next.send().await.ok()["ledgers"], "scope"), [ACME, &scope(10)]);
    for (name, value) in [("sort_dir", "asc"), ("sort_by", "debt"), ("status", "ACTIVE")] {
        next.clone().query(name, value).await.invalid("cursor");
    }
}

#[tokio::test]
async fn a_page_ends_early_rather_than_hold_more_than_four_mebibytes_of_metadata() {
    let (app, _) = App::with_acme().await;
    let metadata = json!({ "notes": "é".repeat(450_000) });
    for index in 0..6 {
        for request in [
            app.admin.create_tenant(&format!("big{index}")),
            app.admin.create_key("acme"),
            app.admin.fund(ACME, "CREDIT", 1),
        ] {
            assert!(request.set("metadata", metadata.clone()).await.status < 300);
        }
    }
    for (list, query, pointer) in [
        (TENANTS, "sort_by=name", "/metadata"),
        (KEYS, "", "/metadata"),
        (AUDIT, "operation=fundBudget,createBudget", "/metadata/metadata"),
    ] {
        let pages = app.admin.get(&format!("{list}?{query}")).pages(field_of(list)).await;
        assert_eq!(pages.iter().map(Vec::len).collect::<Vec<_>>(), [4, 3], "{list}");
        let whole = pages.iter().flatten().filter(|row| row.pointer(pointer) == Some(&metadata));
        assert_eq!(whole.count(), 6, "{list}");
    }
}

#[tokio::test]
async fn the_cursor_of_a_search_outlives_new_matches() {
    let (app, _) = App::with_acme().await;
    let search = app.admin.get(AUDIT).query("search", "create").query("limit", 2);
    let first = search.send().await.ok();
    app.admin.create_key("acme").await.created();
    let next = search.query("cursor", text(&first["next_cursor"])).await.ok();
    assert_eq!(column(&next["logs"], "operation"), ["createTenant"]);
}
