use std::fs;
use std::os::unix::fs::PermissionsExt;

use cyclesd_testkit::{Client, Plane, UNIT, json};

use crate::harness::{Load, Process, Server};
use crate::store::{KEY_VARIABLE, OTHER_KEY, Store, all_lists};

const SEED_VARIABLE: &str = "EVIDENCE_SIGNING_PRIVATE_KEY_HEX";

/// Something in most tables, with text and numbers that a careless copy would change.
pub async fn furnish(admin: &Client) -> Client {
    let agent = admin.provision("acme", i64::MAX).await;
    let odd = json!({"text": "é\t\"'\\ 🙂", "number": 9_007_199_254_740_993_i64});
    let policy = json!({
        "tenant_id": "acme", "name": "short", "scope_pattern": "tenant:acme/agent:*", "caps": {"max_tokens": 9},
    });
    admin.post("/v1/admin/policies", policy).await.created();
    let allowance = json!({"per": ["agent"], "unit": UNIT, "amount": 1_000});
    let put = admin.request("PUT", "/v1/x-cyclesd/tenants/acme/allowances/each");
    assert!(put.on(Plane::Admin).json(allowance).await.status < 300);
    let settled =
        agent.reserve("tenant:acme/agent:bot", 70).set("metadata", odd.clone()).await.id();
    agent.commit(&settled, 60).set("metadata", odd).await.ok();
    agent.event("tenant:acme", 5).await.created();
    agent
}

pub async fn subscribe(admin: &Client) {
    let security = json!({"allow_http": true, "blocked_cidr_ranges": []});
    admin.request("PUT", "/v1/admin/config/webhook-security").json(security).await.ok();
    // No such event occurs, so nothing is ever sent.
    let webhook = json!({"url": "http://127.0.0.1:9/", "event_types": ["policy.deleted"]});
    admin.post("/v1/admin/webhooks", webhook).await.created();
}

pub async fn serve_with_webhooks(store: &Store) -> Server {
    Server::start(store.server().env("WEBHOOK_URL_GUARD_ALLOW_PRIVATE_NETWORKS", "true")).await
}

#[tokio::test]
async fn a_backup_under_load_is_one_consistent_moment() {
    for source in Store::of_each_kind().await {
        let server = source.serve().await;
        let load = Load::new(&[&server]).await;
        for target in Store::of_each_kind().await {
            load.round(async { drop(tokio::join!(source.back_up(), source.check())) }).await;
            Process::run(target.cyclesd("restore").arg(source.file("backup"))).await;

            assert!(!target.check().await.contains("Active holds: 0"));
            let restored = target.serve().await;
            let root = restored.admin.ledger("tenant:hot").await;
            let leaf = restored.admin.ledger("tenant:hot/app:chat/agent:bot").await;
            assert!(root.spent > 0 && (root.spent, root.reserved) == (leaf.spent, leaf.reserved));
        }
        load.audit().await;
    }
}

#[tokio::test]
async fn every_list_survives_a_restore_into_either_store() {
    for source in Store::of_each_kind().await {
        let mut server = serve_with_webhooks(&source).await;
        subscribe(&server.admin).await;
        let agent = furnish(&server.admin).await;
        let reserve = agent.reserve("tenant:acme", 40).set("ttl_ms", 3_600_000);
        let held = reserve.send().await.id();
        // Stopping writes down when each key was last used.
        server.process.terminate().await;
        let server = source.serve().await;
        let (file, lists) = (source.back_up().await, all_lists(&server.admin).await);
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);

        for target in Store::of_each_kind().await {
            Process::run(target.cyclesd("restore").arg(&file)).await;
            let restored = target.serve().await;
            assert_eq!(all_lists(&restored.admin).await, lists);
            assert_eq!(reserve.at(&restored.admin).await.id(), held);
            agent.at(&restored.admin).commit(&held, 1).await.ok();
            target.check().await;
        }
        drop(server);
        Process::refusal(source.cyclesd("restore").arg(&file), "is not empty").await;
        assert_eq!(all_lists(&source.serve().await.admin).await, lists);
    }
}

#[tokio::test]
async fn a_cut_or_damaged_file_is_refused() {
    let (source, target) = (Store::sqlite(), Store::sqlite());
    furnish(&source.serve().await.admin).await;
    let whole = fs::read(source.back_up().await).unwrap();
    let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
    let end = whole.len();
    for (bytes, cause) in [
        (whole[..end - 1].to_vec(), "checksum"),
        (whole[..end - 32].to_vec(), "checksum"),
        (whole[..30].to_vec(), "checksum"),
        ([&whole[..], b"\n"].concat(), "checksum"),
        (flipped(end / 2), "checksum"),
        (flipped(end - 1), "checksum"),
        (flipped(0), "not a backup"),
        (Vec::new(), "not a backup"),
    ] {
        fs::write(target.file("bad"), bytes).unwrap();
        Process::refusal(target.cyclesd("restore").arg(target.file("bad")), cause).await;
    }
    Process::run(target.cyclesd("restore").arg(source.file("backup")).arg("--dry-run")).await;
    target.assert_untouched().await;
}

#[tokio::test]
async fn a_backup_spares_the_disk_and_other_files() {
    let store = Store::sqlite();
    Process::refusal(store.cyclesd("backup").arg(store.file("backup")), "holds no cyclesd store")
        .await;
    store.serve().await.admin.provision("acme", 1).await;
    let good = fs::read(store.back_up().await).unwrap();

    for file in [store.file("backup"), "-".into()] {
        let mut greedy = store.cyclesd("backup");
        greedy.arg(file).args(["--keep-free-mb", "999999999999"]);
        Process::refusal(&mut greedy, "not to fill the disk").await;
    }
    assert_eq!(fs::read(store.file("backup")).unwrap(), good);
    assert_eq!(fs::read_dir(store.file("")).unwrap().count(), 2, "a partial file was left");
    let database = store.folder().join("cyclesd.db");
    Process::refusal(store.cyclesd("backup").arg(database), "is not a backup").await;

    let piped = store.cyclesd("backup").args(["-", "--keep-free-mb", "1"]).output().unwrap();
    let target = Store::sqlite();
    fs::write(target.file("piped"), piped.stdout).unwrap();
    Process::run(target.cyclesd("restore").arg(target.file("piped"))).await;
    assert!(target.check().await.contains("Ledgers: 1."));
}

#[tokio::test]
async fn a_restore_needs_the_secrets_that_its_rows_depend_on() {
    let source = Store::sqlite();
    let mut generating = source.server();
    generating
        .env_remove(KEY_VARIABLE)
        .env("EVIDENCE_SERVER_ID", "https://cycles.example.com/v1")
        .env("WEBHOOK_URL_GUARD_ALLOW_PRIVATE_NETWORKS", "true");
    subscribe(&Server::start(&mut generating).await.admin).await;
    let file = source.back_up().await;
    let generated = |name| source.folder().join(name);

    for target in Store::of_each_kind().await {
        let restore = || {
            let mut command = target.cyclesd("restore");
            command.arg(&file).env_remove(KEY_VARIABLE);
            command
        };
        Process::refusal(&mut restore(), "none was given. Provide the original as WEBHOOK_").await;
        Process::refusal(restore().env(KEY_VARIABLE, OTHER_KEY), "the one given is another").await;
        let mut with_key = restore();
        with_key.env(format!("{KEY_VARIABLE}_FILE"), generated("webhook-encryption-key"));
        Process::refusal(&mut with_key, SEED_VARIABLE).await;
        with_key.env(format!("{SEED_VARIABLE}_FILE"), generated("evidence-signing-key"));
        Process::run(with_key.arg("--dry-run")).await;
        target.assert_untouched().await;

        Process::run(restore().arg("--without-secrets")).await;
        let lists = all_lists(&target.serve().await.admin).await;
        assert_eq!(lists["/v1/admin/webhooks"][0]["status"], "PAUSED");
    }

    let target = Store::sqlite();
    fs::create_dir(target.folder()).unwrap();
    for name in ["webhook-encryption-key", "evidence-signing-key"] {
        fs::copy(generated(name), target.folder().join(name)).unwrap();
    }
    Process::run(target.cyclesd("restore").arg(&file).env_remove(KEY_VARIABLE)).await;
    Process::refusal(&mut target.server(), "original key").await;
    let server = Server::start(target.server().env_remove(KEY_VARIABLE)).await;
    assert_eq!(all_lists(&server.admin).await["/v1/admin/webhooks"][0]["status"], "ACTIVE");
}
