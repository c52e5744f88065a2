//! Totals and line items.

use super::{get, report};
use crate::harness::*;

#[tokio::test]
async fn totals_equal_the_acknowledged_charges_and_outlive_them() {
    let (app, acme) = App::with_acme().await;
    let held = acme.reserve(BOT, 100).await.id();
    let commit =
        acme.commit(&held, 80).set("metrics", json!({"tokens_input": 3, "tokens_output": 4}));
    commit.send().await.ok();
    commit.await.ok();
    acme.release(&acme.reserve(BOT, 5).await.id()).await.ok();
    acme.event("tenant:acme/app:x", 1_000).set("metrics.tokens_input", 2).await.created();
    let expected = json!({"rows": [
        {"agent": null, "unit": UNIT, "charged": 920, "uncharged": 80, "count": 1, "tokens_input": 2, "tokens_output": 0, "unsettled": 0},
        {"agent": "bot", "unit": UNIT, "charged": 80, "uncharged": 0, "count": 1, "tokens_input": 3, "tokens_output": 4, "unsettled": 0},
    ]});
    app.sweep_at(40 * DAY).await;
    assert_eq!(get(&acme, "usage?group_by=agent").await.ok(), expected);
    assert_eq!(
        get(&acme, "usage?group_by=agent&top=1").await.ok()["rows"],
        json!([expected["rows"][0]])
    );
    assert_eq!(app.figures(ACME).await[2], 1_000);
    app.sweep_at(402 * DAY).await;
    assert_eq!(report(&app.admin, "", &["charged"]).await, json!([]));
}

#[tokio::test]
async fn a_refused_commit_counts_once_less_what_is_finally_charged() {
    let (app, acme) = App::with_acme().await;
    let held =
        acme.reserve(BOT, 100).set("overage_policy", "REJECT").set("ttl_ms", HOUR).await.id();
    for cost in [150, 150, 120] {
        acme.commit(&held, cost).await.refused(409, "BUDGET_EXCEEDED");
    }
    let fields = ["charged", "uncharged", "count"];
    assert_eq!(report(&acme, "", &fields).await, json!([[0, 150, 0]]));
    assert_eq!(get(&acme, "charges").await.ok()["charges"][0]["kind"], "refused_commit");
    app.set_time(HOUR);
    acme.commit(&held, 100).await.ok();
    assert_eq!(report(&acme, "", &fields).await, json!([[100, 50, 1]]));
    // The hour that has been reported stays as it was.
    assert_eq!(report(&acme, "bucket=hour", &fields).await, json!([[0, 150, 0], [100, -100, 1]]));
    let listed = get(&acme, "charges?from=2027-01-15T09:00:00Z").await.ok();
    assert_has(&listed["charges"][0], json!({"kind": "reversal", "id": held, "uncharged": -150}));
    assert_eq!(
        listed["charges"][1],
        json!({
            "timestamp": "2027-01-15T09:00:00Z", "id": held, "kind": "commit", "tenant": "acme",
            "scope_path": BOT, "action_kind": "llm.completion", "action_name": "test-model",
            "unit": UNIT, "charged": 100, "uncharged": 50, "tokens_input": 0, "tokens_output": 0,
            "unsettled": 0, "seq": 3, "dimensions": {},
        })
    );
}

#[tokio::test]
async fn buckets_follow_the_time_zone_and_the_window() {
    let (app, acme) = App::with_acme().await;
    for (hours, cost) in [(0, 1), (7, 2), (16, 4), (72, 8)] {
        app.set_time(hours * HOUR);
        acme.event(BOT, cost).await.created();
    }
    for (query, rows) in [
        (
            "bucket=day",
            json!([
                ["2027-01-15T00:00:00Z", 3],
                ["2027-01-16T00:00:00Z", 4],
                ["2027-01-18T00:00:00Z", 8]
            ]),
        ),
        ("bucket=week", json!([["2027-01-11T00:00:00Z", 7], ["2027-01-18T00:00:00Z", 8]])),
        (
            "bucket=day&time_zone=Asia/Tokyo&to=2027-01-17T00:00:00Z",
            json!([["2027-01-15T00:00:00+09:00", 1], ["2027-01-16T00:00:00+09:00", 6]]),
        ),
        ("from=2027-01-15T15:00:00.001Z&to=2027-01-18T08:00:01Z", json!([[null, 12]])),
        ("from=2027-01-15T09:00:00Z&to=2027-01-18T08:00:00Z", json!([[null, 6]])),
    ] {
        assert_eq!(report(&acme, query, &["bucket", "charged"]).await, rows, "{query}");
    }
    let before_any_spend = "usage?bucket=day&to=2027-01-01T00:00:00Z";
    for query in ["usage?bucket=day", before_any_spend] {
        get(&acme, query).query("time_zone", "localtime").await.invalid("time_zone");
    }
    let csv = get(&acme, before_any_spend).query("format", "csv").await.ok();
    assert_eq!(csv, "bucket,unit,charged,uncharged,count,tokens_input,tokens_output,unsettled\n");
    get(&acme, "usage?group_by=colour").await.invalid("group_by");
}

#[tokio::test]
async fn a_key_sees_only_its_tenant_and_its_scopes() {
    let (app, acme) = App::with_acme().await;
    app.admin.provision("globex", 100).await.event("tenant:globex", 7).await.created();
    acme.event(BOT, 1).await.created();
    acme.event(ACME, 2).await.created();
    let confined = app.key(json!({"scope_filter": ["agent:bot"]})).await;
    for (caller, rows, lines) in [
        (&app.admin, json!([["acme", 3], ["globex", 7]]), 3),
        (&acme, json!([["acme", 3]]), 2),
        (&confined, json!([["acme", 1]]), 1),
    ] {
        assert_eq!(report(caller, "group_by=tenant", &["tenant", "charged"]).await, rows);
        assert_eq!(get(caller, "charges?limit=1").rows("charges").await.len(), lines);
    }
    get(&acme, "usage?tenant=globex").await.refused(403, "FORBIDDEN");
}

#[tokio::test]
async fn huge_reports_of_cost_fail_neither_a_write_nor_a_report() {
    let (_app, acme) = App::with_acme().await;
    for scope in [BOT, BOT, ACME] {
        acme.event(scope, i64::MAX).await.created();
    }
    let csv = get(&acme, "usage?format=csv").await.ok();
    assert!(csv.as_str().unwrap().ends_with(",1000,27670116110564326421,3,0,0,0\n"), "{csv}");
}

#[tokio::test]
async fn taking_back_huge_refused_costs_fails_no_commit() {
    let (app, acme) = App::with_acme().await;
    let mut held = Vec::new();
    for _ in 0..3 {
        let reserve = acme.reserve(BOT, 1).set("overage_policy", "REJECT").set("ttl_ms", HOUR);
        let id = reserve.await.id();
        acme.commit(&id, i64::MAX).await.refused(409, "BUDGET_EXCEEDED");
        held.push(id);
    }
    app.set_time(HOUR);
    for id in &held {
        acme.commit(id, 1).await.ok();
    }
    let csv = get(&acme, "usage?format=csv&from=2027-01-15T08:00:00Z").await.ok();
    assert!(csv.as_str().unwrap().ends_with(",3,27670116110564327418,3,0,0,0\n"), "{csv}");
}

#[tokio::test]
async fn an_export_has_every_line_and_no_formula() {
    let app = App::start().await;
    let acme = app.admin.provision("acme", 10_000).await;
    acme.event(BOT, 1).set("action.name", "=1+1;@x,\"y\"").await.created();
    let csv = get(&acme, "usage?format=csv&group_by=action_name").await;
    assert_eq!(csv.header("content-type"), Some("text/csv; charset=utf-8"));
    assert_eq!(
        csv.ok(),
        "action_name,unit,charged,uncharged,count,tokens_input,tokens_output,unsettled\n\
         \"'=1+1;'@x,\"\"y\"\"\",USD_MICROCENTS,1,0,1,0,0,0\n"
    );
    at_once((0..1_000).map(|_| acme.event(BOT, 1))).await;
    let csv = get(&acme, "charges?format=csv").await.ok();
    assert_eq!(csv.as_str().unwrap().lines().count(), 1 + 1_001);
}

#[tokio::test]
async fn a_bucket_of_many_rows_is_whole_unless_it_could_never_be_sent() {
    let (app, acme) = App::with_acme().await;
    acme.event(ACME, 1).await.created();
    app.sql(
        "INSERT INTO usage_totals
         WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 10500)
         SELECT tenant_id, span_ms, start_ms, unit, workspace, app, workflow, CAST(n AS TEXT),
                toolset, action_kind, action_name, charged, uncharged, count, 0, 0, 0, 0, 0
         FROM usage_totals, numbers WHERE span_ms = 86400000",
    )
    .await;
    assert_eq!(report(&acme, "group_by=agent", &["charged"]).await, json!(vec![[1]; 10_501]));

    let app = app.restart_with(|settings| settings.body_memory_mib = 3).await;
    let all = "usage?bucket=day&group_by=tenant,agent,action_kind,action_name";
    get(&app.admin, all).await.invalid("more than 1 MiB");
}

#[tokio::test]
async fn an_indian_month_bills_each_charge_once() {
    let (app, acme) = App::with_acme().await;
    // February begins at 18:30 UTC.
    let boundary = 16 * DAY + 10 * HOUR + HOUR / 2;
    for (at, cost) in
        [(boundary - HOUR / 4, 1), (boundary - 1, 2), (boundary, 4), (boundary + DAY, 8)]
    {
        app.set_time(at);
        acme.event(BOT, cost).set("subject.dimensions.user", "ann").await.created();
    }
    for by in ["tenant", "agent", "dimensions.user"] {
        let query = format!("bucket=month&time_zone=Asia/Kolkata&group_by={by}");
        let months = json!([["2027-01-01T00:00:00+05:30", 3], ["2027-02-01T00:00:00+05:30", 12]]);
        assert_eq!(report(&acme, &query, &["bucket", "charged"]).await, months, "{by}");
        for (side, cost) in [("to", 3), ("from", 12)] {
            let query = format!("group_by={by}&{side}=2027-02-01T00:00:00%2B05:30");
            assert_eq!(report(&acme, &query, &["charged"]).await, json!([[cost]]), "{query}");
        }
    }
}

#[tokio::test]
async fn each_end_user_and_action_can_be_billed() {
    let (app, acme) = App::with_acme().await;
    let odd = "a\"b.c[0]\\é";
    for (user, model, cost) in [("Ann ", "big", 1), ("山田 花子", "big", 2), ("Ann ", "small", 4)]
    {
        let reserve =
            acme.reserve(BOT, 1).set("subject.dimensions", json!({"User": user, odd: "x"}));
        acme.commit(&reserve.set("action.name", model).await.id(), cost).await.ok();
    }
    acme.event(ACME, 8).await.created();
    app.sweep_at(40 * DAY).await;
    let by_user = report(&acme, "group_by=dimensions.USER", &["dimensions.user", "charged"]).await;
    assert_eq!(by_user, json!([[null, 8], ["Ann ", 5], ["山田 花子", 2]]));
    assert_eq!(
        report(&acme, "group_by=dimensions.user&top=2", &["charged"]).await,
        json!([[8], [5]])
    );
    for (name, value, cost, count) in [
        ("dimensions.user", "Ann ", 5, 2),
        (&format!("dimensions.{odd}"), "x", 7, 3),
        ("action_name", "big", 3, 2),
        ("action_kind", "llm.completion", 15, 4),
        ("without", "dimensions.user", 8, 1),
        ("without", "agent", 8, 1),
    ] {
        let total = get(&acme, "usage").query(name, value).await.ok();
        assert_eq!(total["rows"][0]["charged"], cost, "{name}");
        assert_eq!(get(&acme, "charges").query(name, value).rows("charges").await.len(), count);
    }
    get(&acme, "usage?dimensions.=x").await.invalid("dimensions.");
}

#[tokio::test]
async fn where_only_totals_remain_what_they_cannot_answer_is_refused() {
    let app = App::start_with(|settings| settings.engine.line_item_retention_days = 2).await;
    let acme = app.admin.provision("acme", 1_000).await;
    acme.event(BOT, 1).await.created();
    app.set_time(3 * DAY);
    acme.event(BOT, 2).await.created();
    app.sweep_at(4 * DAY).await;
    assert_eq!(app.line_items().await, json!([["event", 2, 0, 0]]));
    let in_tokyo = report(&acme, "bucket=day&time_zone=Asia/Tokyo", &["charged"]).await;
    assert_eq!(in_tokyo, json!([[1], [2]]));
    for path in [
        "usage?from=2027-01-15T08:30:00Z",
        "usage?group_by=dimensions.user",
        "charges?from=2027-01-15T00:00:00Z",
    ] {
        get(&acme, path).await.invalid("before 2027-01-15T09:00:00Z");
    }
    // Nothing was spent in the hour that this one cuts.
    assert_eq!(report(&acme, "from=2027-01-15T07:30:00Z", &["charged"]).await, json!([[3]]));
}
