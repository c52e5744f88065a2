//! Steady traffic must not grow the store for ever.

use std::collections::BTreeMap;
use std::sync::Arc;

use cyclesd_store::Clock;
use tempfile::TempDir;

use crate::harness::*;

/// As long as the longest window that is no setting, that of a direct event's replay.
const RETENTION_DAYS: u32 = 7;

/// Agents that are never seen again leave ledgers, rate counters and usage rows of their own.
async fn work(app: &App, acme: &Client, round: i64) {
    let notes = json!({"notes": "x".repeat(2_000)});
    for agent in (0..5).map(|number| format!("{ACME}/agent:a{round:02}-{number}")) {
        let held = acme.reserve(&agent, 10).set("metadata", notes.clone()).await.id();
        acme.extend(&held, 1).await.ok();
        acme.commit(&held, 12).await.ok();
        acme.event(&agent, 1).await.created();
        acme.decide(&agent, 1_000).await.ok();
        // Left to expire.
        acme.reserve(&agent, 1).await.id();
    }
    app.admin.fund(ACME, "CREDIT", 65).set("idempotency_key", round.to_string()).await.ok();
}

async fn number(app: &App, expression: &str, table: &str) -> i64 {
    let query = format!("SELECT CAST({expression} AS TEXT) FROM {table}");
    app.select(&query).await[0].parse().unwrap()
}

async fn row_counts(app: &App) -> BTreeMap<String, i64> {
    let mut counts = BTreeMap::new();
    for table in app.select("SELECT name FROM sqlite_schema WHERE type = 'table'").await {
        counts.insert(table.clone(), number(app, "count(*)", &table).await);
    }
    counts
}

#[tokio::test]
async fn over_ten_retention_windows_the_sqlite_file_levels_off() {
    let storage = Arc::new(Storage::Sqlite(TempDir::new().unwrap()));
    let app = App::start_on(storage, Clock::manual(T0), |settings| {
        settings.engine.retention_days = RETENTION_DAYS;
        settings.engine.event_retention_days = RETENTION_DAYS;
        settings.engine.usage_retention_days = RETENTION_DAYS;
        settings.engine.evidence_retention_days = RETENTION_DAYS;
        settings.engine.audit.retention_days = RETENTION_DAYS;
        settings.engine.evidence = Some(signing(1));
    });
    let app = app.await;
    let acme = app.admin.provision("acme", 1_000).await;
    let daily = json!({"per": ["agent"], "unit": UNIT, "amount": 100, "renew": {"every": "P1D"}});
    let put = app.admin.request("PUT", "/v1/x-cyclesd/tenants/acme/allowances/daily");
    put.on(Plane::Admin).json(daily).await.created();
    let policy = json!({
        "tenant_id": "acme", "name": "pace", "scope_pattern": "tenant:acme/agent:*",
        "rate_limits": {"max_reservations_per_minute": 100},
    });
    app.admin.post("/v1/admin/policies", policy).await.created();

    let (mut pages, mut rows) = (Vec::new(), Vec::new());
    for window in 0..10 {
        for round in [2 * window, 2 * window + 1] {
            work(&app, &acme, round).await;
            app.sweep_at((round + 1) * i64::from(RETENTION_DAYS) * DAY / 2).await;
        }
        pages.push(number(&app, "page_count", "pragma_page_count").await);
        rows.push(row_counts(&app).await);
    }

    // Rows show a leak that is too slow to show in pages.
    assert_eq!(rows[9], rows[3]);
    assert!(rows[9]["reservations"] > 0 && rows[9]["evidence"] > 0, "{rows:?}");
    assert!(pages[9] <= pages[3] + pages[3] / 20, "{pages:?}");
    println!("pages after each window: {pages:?}");
}
