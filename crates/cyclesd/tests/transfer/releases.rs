//! What each release wrote, which every later one must open.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cyclesd_protocol::Timestamp;
use cyclesd_protocol::admin::Tenant;
use cyclesd_store::whole::{Draft, Location, Schema};
use cyclesd_store::{Clock, tenants};
use cyclesd_testkit::{Client, Ledger, Plane, Request, amount, json};

use crate::backup::{furnish, serve_with_webhooks, subscribe};
use crate::harness::{Process, Server};
use crate::store::{Store, all_lists};

const DATABASE: &str = "cyclesd.db";
const DUMP: &str = "postgres.sql";

/// So that no sweep deletes a fixture's rows, however old it is.
const CENTURY_DAYS: &str = "36500";

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transfer/releases")
}

fn commit(agent: &Client, id: &str) -> Request {
    agent.commit(id, 30).set("idempotency_key", "commit").set("metadata", json!({"b": 1, "a": 2}))
}

async fn fill(store: &Store, release: &Path) {
    if let Location::Folder(folder) = store.location() {
        fs::create_dir(&folder).unwrap();
        fs::copy(release.join("data").join(DATABASE), folder.join(DATABASE)).unwrap();
    } else {
        store.tamper(&fs::read_to_string(release.join(DUMP)).unwrap()).await;
    }
}

async fn serve_for_ever(store: &Store) -> Server {
    let retention = [("CYCLES_RETENTION_DAYS", CENTURY_DAYS), ("CYCLES_USAGE_RETENTION_DAYS", "0")];
    Server::start(store.server().envs(retention)).await
}

#[tokio::test]
async fn every_release_s_stores_are_served_and_its_backup_restored() {
    let releases: Vec<_> = fs::read_dir(fixtures()).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        for store in Store::of_each_kind().await {
            fill(&store, &release).await;
            if matches!(store.location(), Location::Postgres(_)) && release.ends_with("0.1.0") {
                examine_the_busy_tenant(&store).await;
            }
            examine(&store, &release).await;
        }
        for store in Store::of_each_kind().await {
            Process::run(store.cyclesd("restore").arg(release.join("backup"))).await;
            examine(&store, &release).await;
        }
    }
}

async fn examine(store: &Store, release: &Path) {
    let server = serve_for_ever(store).await;
    let agent = server.admin.with_api_key(&fs::read_to_string(release.join("agent-key")).unwrap());
    let lists = all_lists(&server.admin).await;
    assert_eq!(lists["/v1/admin/webhooks"].len(), 1);
    let with_status = |status: &str| {
        let reservations = &lists["/v1/reservations?tenant=kept"];
        let found = reservations.iter().find(|it| it["status"] == status).unwrap();
        found["reservation_id"].as_str().unwrap()
    };

    assert_eq!(commit(&agent, with_status("COMMITTED")).await.ok()["charged"], amount(30));
    assert_eq!(agent.release(with_status("ACTIVE")).await.ok()["released"], amount(200));
    agent.reserve("tenant:kept", 971).await.refused(409, "BUDGET_EXCEEDED");
    agent.reserve("tenant:kept", 970).await.ok();
    store.check().await;
}

/// The dump of 0.1.0 has one more tenant, with allowances, debt and a rate limit in use.
async fn examine_the_busy_tenant(store: &Store) {
    const BOT: &str = "tenant:busy/workspace:prod/agent:bot";
    const HELD: &str = "01a2e15e-4e02-739e-9002-7c4b239b2377";
    const YEAR_MS: std::ops::Range<i64> = 1_799_077_383_000..1_830_613_383_000;
    let server = serve_for_ever(store).await;
    let admin = &server.admin;
    let figures = async |path: &str| {
        let Ledger { allocated, spent, reserved, debt, .. } =
            admin.ledger(&format!("tenant:busy{path}")).await;
        [allocated, spent, reserved, debt]
    };
    assert_eq!(figures("").await, [101_000, 419, 15, 0]);
    assert_eq!(figures("/app:debtor").await, [10, 10, 0, 20]);
    assert_eq!(figures("/allowance:once").await, [5_000, 389, 15, 0]);
    if YEAR_MS.contains(&Clock::default().now_ms()) {
        assert_eq!(figures("/allowance:yearly/agent:bot").await, [140, 29, 15, 0]);
        assert_eq!(figures("/allowance:yearly/agent:research").await, [1_011, 300, 0, 0]);
    }

    let agent = admin.holder_of(&admin.create_key("busy").await.created());
    assert_eq!(agent.release(HELD).await.ok()["released"], amount(15));
    assert_eq!(figures("/allowance:yearly/agent:bot").await[2], 0);
    agent.reserve(BOT, 151).await.refused(409, "BUDGET_EXCEEDED");
    agent.commit(&agent.reserve(BOT, 100).await.id(), 1).await.ok();
    agent.reserve("tenant:busy/app:frozen", 1).await.refused(409, "BUDGET_FROZEN");
    assert_eq!(figures("/allowance:once").await, [5_000, 390, 0, 0]);
}

#[tokio::test]
async fn the_history_of_0_1_0_becomes_line_items_that_add_up_and_can_be_refunded() {
    for store in Store::of_each_kind().await {
        fill(&store, &fixtures().join("0.1.0")).await;
        // Subjects as an import can leave them, and totals whose reservations are gone.
        let changes = r#"
            UPDATE reservations SET subject = '{"tenant":"kept","dimensions":{"User":"Ann\u0000\\u0000"}}'
            WHERE tenant_id = 'kept';
            UPDATE direct_events SET subject = '{"tenant":"acme","dimensions":null}' WHERE tenant_id = 'acme';
            INSERT INTO usage_totals
            SELECT tenant_id, span_ms, 1767225600000, unit, workspace, app, workflow, agent, toolset,
                   action_kind, action_name, 0, 7, 0, 1, 0, 0
            FROM usage_totals WHERE tenant_id = 'kept'"#;
        store.tamper(changes).await;
        let server = serve_for_ever(&store).await;
        let get = |path: &str| server.admin.get(&format!("/v1/x-cyclesd/{path}")).on(Plane::Admin);
        let since = "from=2026-02-01T00:00:00Z";
        let by = "group_by=tenant,workspace,app,agent,action_kind,action_name";
        let totals = get(&format!("usage?{since}&{by}")).await.ok();
        assert_eq!(get(&format!("usage?{since}&{by}&without=dimensions.none")).await.ok(), totals);
        let by_quarters =
            get(&format!("usage?{since}&bucket=day&time_zone=Asia/Kolkata&tenant=acme"));
        assert_eq!(by_quarters.await.ok()["rows"][0]["charged"], 65);
        assert_eq!(get("usage?tenant=kept").await.ok()["rows"][0]["charged"], 37);
        get("usage?group_by=dimensions.user").await.invalid("before 2026-01-01T01:00:00Z");

        let item = get("charges?tenant=kept").await.ok()["charges"][0].clone();
        assert_eq!(item["dimensions"], json!({"user": "Ann\u{fffd}\\u0000"}));
        let refund = json!({
            "idempotency_key": "a", "tenant_id": "kept", "charge_id": item["id"], "reason": "test",
        });
        let refunded = server.admin.post("/v1/x-cyclesd/refunds", refund).on(Plane::Admin);
        assert_eq!(refunded.await.ok()["seq"], 2);
        assert_eq!(server.admin.ledger("tenant:kept").await.spent, 0);
    }
}

#[tokio::test]
async fn rows_of_an_older_schema_are_migrated_once_they_are_in() {
    let request = serde_json::from_value(json!({"tenant_id": "early", "name": "Early"})).unwrap();
    let tenant = Tenant::new(request, Timestamp(0));
    for store in Store::of_each_kind().await {
        store.serve().await.process.terminate().await;
        let draft = Draft::begin(&store.location(), Schema::of("it", 1).unwrap()).await.unwrap();
        tenants::insert(&draft.tx, &tenant).await.unwrap();
        draft.commit().await.unwrap();

        store.check().await;
        assert_eq!(
            all_lists(&store.serve().await.admin).await["/v1/admin/tenants"][0]["name"],
            "Early"
        );
    }
    assert!(
        Schema::of("it", Schema::LATEST + 1).unwrap_err().to_string().contains("newer release")
    );
}

#[tokio::test]
#[ignore = "writes into the source tree; see docs/releasing.md"]
async fn write_the_fixture_of_this_release() {
    let [store, postgres] =
        Store::of_each_kind().await.try_into().ok().expect("CYCLESD_TEST_DATABASE_URL is not set");
    let mut server = serve_with_webhooks(&store).await;
    let admin = &server.admin;
    subscribe(admin).await;
    furnish(admin).await;
    // Its hold outlasts its lease, and its key never expires.
    admin.create_tenant("kept").set("reservation_expiry_policy", "MANUAL_CLEANUP").await.created();
    admin.create_budget("tenant:kept", 1_000).await.created();
    let key = admin.create_key("kept").set("expires_at", "9999-12-31T23:59:59Z");
    let agent = admin.holder_of(&key.await.created());
    commit(&agent, &agent.reserve("tenant:kept", 50).await.id()).await.ok();
    agent.reserve("tenant:kept", 200).await.ok();
    server.process.terminate().await;

    let release = fixtures().join(env!("CARGO_PKG_VERSION"));
    fs::create_dir_all(fixtures()).unwrap();
    fs::create_dir(&release).expect("this version has its fixture already");
    fs::create_dir(release.join("data")).unwrap();
    fs::copy(store.back_up().await, release.join("backup")).unwrap();
    fs::copy(store.folder().join(DATABASE), release.join("data").join(DATABASE)).unwrap();
    fs::write(release.join("agent-key"), agent.secret()).unwrap();

    Process::run(postgres.cyclesd("restore").arg(release.join("backup"))).await;
    let Location::Postgres(url) = postgres.location() else { unreachable!() };
    let options = ["--no-owner", "--no-privileges", "--inserts", &url];
    let dump = Process::run(Command::new("pg_dump").args(options)).await;
    // Only psql understands these two lines.
    let is_sql = |line: &&str| !line.starts_with("\\restrict") && !line.starts_with("\\unrestrict");
    fs::write(release.join(DUMP), dump.split_inclusive('\n').filter(is_sql).collect::<String>())
        .unwrap();
}
