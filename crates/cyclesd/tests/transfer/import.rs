//! What an import brings, and what it says.

use aws_lc_rs::hmac;
use cyclesd_testkit::{Ledger, amount, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::TcpListener;
use tokio::time::timeout;

use crate::harness::{PATIENCE, Process, Server};
use crate::reference::{BOT, ROOT, Reference, SECRET, assert_finding, compared, uuid};
use crate::store::{KEY_VARIABLE, OTHER_KEY, Store, all_lists, usage};

/// `whsec_old`, as the reference's admin server encrypted it with the tests' key.
const SEALED_SECRET: &str = "enc:xOeHiOdlJmrI/cyV8y+P6NnqLvpP3Cxv47IKliFMzGdr373DMA==";

#[tokio::test]
#[ignore = "needs Redis"]
async fn open_reservations_are_finished_with_the_old_key() {
    let reference = Reference::start().await;
    reference.budget(ROOT, [1_000, 100, 500], json!({"metadata_json": {"team": "a"}}));
    reference.budget(BOT, [600, 0, 300], json!({}));
    let both = json!({"budgeted_scopes": [ROOT, BOT], "metadata_json": {"run": 1.5}});
    let deep = reference.reservation(1, BOT, 300, both);
    let worn_out = reference.reservation(2, BOT, 200, json!({"extension_count": 10}));
    let done = reference.reservation(3, BOT, 150, reference.committed(100, json!({})));
    reference.reservation(4, BOT, 9, json!({"state": "EXPIRED", "expired_at": reference.now_ms}));
    reference.direct_event(
        5,
        BOT,
        40,
        json!({"charged_amount": 25, "metrics_json": {"tokens_input": 1}}),
    );
    let changes_before: String = reference.ask("INFO", "persistence");

    for store in Store::of_each_kind().await {
        let output = Process::run(&mut reference.import_into(&store)).await;
        assert_eq!(compared(&output, "Reservations"), [4, 4]);
        assert_eq!(compared(&output, "USD_MICROCENTS reserved"), [800, 800]);
        assert_eq!(compared(&output, "USD_MICROCENTS remaining"), [700, 700]);

        let server = store.serve().await;
        let agent = server.admin.with_api_key(SECRET);
        assert_eq!(agent.reservation(&deep).await.ok()["metadata"], json!({"run": 1.5}));
        assert_eq!(agent.reservation(&done).await.ok()["committed"]["amount"], 100);
        let used = json!({
            "tenant": "acme", "agent": "bot", "charged": 125, "uncharged": 15, "count": 2,
            "tokens_input": 8, "tokens_output": 3, "unsettled": 0,
        });
        assert_eq!(usage(&server.admin).await, [used]);
        agent.commit(&deep, 250).await.ok();
        agent.extend(&worn_out, 1_000).await.refused(409, "MAX_EXTENSIONS_EXCEEDED");
        agent.release(&worn_out).await.ok();
        agent.commit(&done, 1).await.refused(409, "RESERVATION_FINALIZED");
        agent.commit(&uuid(4), 1).await.refused(410, "RESERVATION_EXPIRED");

        let settled = |allocated, spent| Ledger {
            allocated,
            spent,
            remaining: allocated - spent,
            ..Ledger::default()
        };
        assert_eq!(server.admin.ledger(ROOT).await, settled(1_000, 350));
        assert_eq!(server.admin.ledger(BOT).await, settled(600, 250));
        assert!(store.check().await.contains("Ledgers: 2. Active holds: 0. Differences: 0."));
    }
    let changes =
        |info: &str| info.lines().find(|it| it.starts_with("rdb_changes")).unwrap().to_owned();
    assert_eq!(changes(&reference.ask::<String>("INFO", "persistence")), changes(&changes_before));
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn history_and_settings_come_over() {
    let reference = Reference::start().await;
    reference.tenant("acme", json!({"max_reservation_ttl_ms": 9_000, "metadata": {"plan": "pro"}}));
    reference.audit("log_0123abcd-4567-89", "createTenant", json!({"name": "ACME"}));
    let refusal = json!({
        "log_id": "log_refused", "timestamp": reference.earlier(), "tenant_id": "<unauthenticated>",
        "operation": "GET:/\0", "status": 409, "error_code": "REPLAY_IN_PROGRESS",
    });
    reference.set("audit:log:log_refused", refusal);
    let evidence_id = "e".repeat(64);
    let request = json!({
        "idempotency_key": "k", "subject": {"tenant": "acme"}, "estimate": amount(1),
        "action": {"kind": "llm", "name": "m"},
    });
    let envelope = json!({
        "schema_version": "cycles-evidence/v0.1", "artifact_type": "decide", "evidence_id": evidence_id,
        "server_id": "https://cycles.example.com/v1", "signer_did": "d".repeat(64),
        "signature": "5".repeat(128), "issued_at_ms": reference.now_ms, "trace_id": "a".repeat(32),
        "payload": {"decide": {"request": request, "response": {"decision": "ALLOW"}}},
    });
    reference.set(&format!("evidence:envelope:{evidence_id}"), envelope.clone());
    reference.run("SET", ("session:1", "another program's"));

    for store in Store::of_each_kind().await {
        let output = Process::run(&mut reference.import_into(&store)).await;
        assert_finding(&output, "note", &["1 unknown keys", "session:*"]);
        let server = store.serve().await;
        let lists = all_lists(&server.admin).await;
        let tenant = &lists["/v1/admin/tenants"][0];
        assert_eq!((&tenant["name"], &tenant["metadata"]["plan"]), (&json!("ACME"), &json!("pro")));
        assert_eq!(tenant["max_reservation_ttl_ms"], 9_000);
        let entry = |status: i64| {
            lists["/v1/admin/audit/logs"].iter().find(|it| it["status"] == status).unwrap()
        };
        assert_eq!(
            entry(200)["metadata"],
            json!({"name": "ACME", "imported_log_id": "log_0123abcd-4567-89"})
        );
        assert_eq!(entry(409)["tenant_id"], "__unauth__");
        assert_eq!(entry(409)["metadata"]["imported_error_code"], "REPLAY_IN_PROGRESS");
        let served = server.admin.get(&format!("/v1/evidence/{evidence_id}")).await.ok();
        assert_eq!(served, envelope);
    }
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn what_will_behave_differently_is_named_and_takes_effect() {
    let reference = Reference::start().await;
    reference.budget(ROOT, [1_000, 0, 0], json!({"commit_overage_policy": "REJECT"}));
    reference.budget(
        BOT,
        [1_000, 0, 0],
        json!({"caps_json": {"max_tokens": 64, "tool_denylist": {}}}),
    );
    for id in ["pol_1", "pol_2"] {
        let policy = json!({
            "policy_id": id, "name": "slow", "scope_pattern": "tenant:acme/app:*", "status": "ACTIVE",
            "rate_limits": {"max_reservations_per_minute": 5, "max_commits_per_minute": null},
        });
        reference.set(&format!("policy:{id}"), policy);
        reference.run("SADD", ("policies:acme", id));
    }
    let reader = "cyc_live_reader123456789abcdefghijklmnopq";
    let rights = json!({"name": "dash\x1b[2J", "permissions": ["balances:read", "fly"], "scope_filter": ["agent:bot"]});
    reference.key("key_reader", reader, rights);

    for store in Store::of_each_kind().await {
        let output = Process::run(&mut reference.import_into(&store)).await;
        assert_finding(&output, "changed", &["key_reader", "lacks reservations:create"]);
        assert_finding(&output, "changed", &["key_reader", "only within agent:bot"]);
        assert_finding(&output, "changed", &["pol_1", "tenant:acme/app:*", "rate_limits"]);
        assert_finding(&output, "changed", &["budget:tenant:acme:", "REJECT"]);
        assert_finding(&output, "changed", &["the caps of tenant:acme/agent:bot"]);
        assert_finding(&output, "repaired", &["key_reader", "lost fly"]);
        assert_finding(&output, "repaired", &["shared its name"]);
        assert!(!output.contains("key_agent") && !output.contains('\x1b'), "{output}");

        let server = store.serve().await;
        server.admin.with_api_key(reader).reserve(BOT, 1).await.refused(403, "FORBIDDEN");
        let granted = server.admin.with_api_key(SECRET).reserve(BOT, 1).await.ok();
        assert_eq!(granted["caps"]["max_tokens"], 64);
        let policies = &all_lists(&server.admin).await["/v1/admin/policies?tenant_id=acme"];
        let caps = policies.iter().find(|policy| policy["scope_pattern"] == BOT).unwrap();
        assert_eq!(
            (policies.len(), &caps["caps"]),
            (3, &json!({"max_tokens": 64, "tool_denylist": []}))
        );
    }
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn a_half_closed_tenant_is_finished_and_its_negative_reserved_repaired() {
    let reference = Reference::start().await;
    reference.tenant("acme", json!({"status": "CLOSED"}));
    reference.budget(ROOT, [1_000, 100, 300], json!({}));
    reference.budget(BOT, [500, 50, -40], json!({"status": "CLOSED"}));
    let held = reference.reservation(1, ROOT, 300, json!({}));
    reference.subscription("whsub_1", "plain", json!({}));

    for store in Store::of_each_kind().await {
        let output = Process::run(&mut reference.import_into(&store)).await;
        for named in ["agent:bot", "reserved 300", &held, "key_agent", "whsub_1"] {
            assert_finding(&output, "repaired", &[named]);
        }
        assert_eq!(compared(&output, "USD_MICROCENTS reserved"), [260, 0]);
        let admin = store.serve().await;
        let lists = all_lists(&admin.admin).await;
        let statuses =
            |path: &str| -> Vec<_> { lists[path].iter().map(|it| &it["status"]).collect() };
        assert_eq!(statuses("/v1/admin/budgets"), ["CLOSED", "CLOSED"]);
        assert_eq!(statuses("/v1/admin/api-keys"), ["REVOKED"]);
        assert_eq!(statuses("/v1/admin/webhooks"), ["DISABLED"]);
        assert_eq!(admin.admin.reservation(&held).await.ok()["status"], "RELEASED");
        assert_eq!(admin.admin.ledger(BOT).await.remaining, 450);
        store.check().await;
    }
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn a_pending_delivery_is_sent_with_the_old_secret_and_headers() {
    let reference = Reference::start().await;
    let receiver = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/hook", receiver.local_addr().unwrap());
    reference.subscription(
        "whsub_1",
        SEALED_SECRET,
        json!({"url": url, "headers": {"X-Team": "ops"}}),
    );
    reference
        .set("config:webhook-security", json!({"allow_http": true, "blocked_cidr_ranges": []}));
    for (number, status) in [(1, "SUCCESS"), (2, "RETRYING")] {
        let (event_id, at) = (format!("evt_{number:016}"), reference.earlier());
        let event = json!({
            "event_id": event_id, "event_type": "budget.funded", "category": "budget", "timestamp": at,
            "tenant_id": "acme", "scope": ROOT, "source": "cycles-admin", "data": {"unit": "TOKENS"},
        });
        reference.set(&format!("event:{event_id}"), event);
        let delivery = json!({
            "subscription_id": "whsub_1", "event_id": event_id, "event_type": "budget.funded",
            "status": status, "attempted_at": at, "attempts": 1,
        });
        reference.set(&format!("delivery:del_{number}"), delivery);
    }

    for store in Store::of_each_kind().await {
        let mut wrong = reference.import_into(&store);
        wrong.env(KEY_VARIABLE, OTHER_KEY).arg("--accept-problems");
        Process::refusal(&mut wrong, "cannot be decrypted").await;
        store.assert_untouched().await;

        Process::run(&mut reference.import_into(&store)).await;
        let _server =
            Server::start(store.server().env("WEBHOOK_URL_GUARD_ALLOW_PRIVATE_NETWORKS", "true"))
                .await;
        let (head, body) = timeout(PATIENCE, receive(&receiver)).await.unwrap();
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"whsec_old"), &body);
        assert!(
            head.contains(&format!("x-cycles-signature: sha256={}", hex::encode(signature))),
            "{head}"
        );
        assert!(head.contains("x-team: ops") && head.contains("evt_0000000000000002"), "{head}");
    }
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn secrets_that_were_kept_in_the_clear_get_a_generated_key() {
    let reference = Reference::start().await;
    reference.subscription("whsub_1", "whsec_in_the_clear", json!({}));
    let store = Store::sqlite();
    Process::run(reference.import_into(&store).env_remove(KEY_VARIABLE)).await;

    let database = std::fs::read(store.folder().join("cyclesd.db")).unwrap();
    assert!(!String::from_utf8_lossy(&database).contains("whsec_in_the_clear"));
    Process::refusal(&mut store.server(), "original key").await;
    Server::start(store.server().env_remove(KEY_VARIABLE)).await;
}

/// One request's head, in lowercase, and its body.
async fn receive(receiver: &TcpListener) -> (String, Vec<u8>) {
    let (mut stream, mut head) =
        (BufReader::new(receiver.accept().await.unwrap().0), String::new());
    while !head.ends_with("\r\n\r\n") {
        assert!(stream.read_line(&mut head).await.unwrap() > 0);
    }
    head.make_ascii_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    stream.read_exact(&mut body).await.unwrap();
    (head, body)
}
