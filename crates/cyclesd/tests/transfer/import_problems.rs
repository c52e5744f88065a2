//! Imports that must not go through as they are.

use cyclesd_testkit::json;

use crate::harness::Process;
use crate::reference::{BOT, ROOT, Reference, SECRET, assert_finding, compared, uuid};
use crate::store::Store;

#[tokio::test]
#[ignore = "needs Redis"]
async fn each_bad_record_is_named_and_fails_the_import_unless_accepted() {
    let reference = Reference::start().await;
    reference.budget(ROOT, [1_000, 100, 70], json!({}));
    reference.budget("tenant:acme/app:sums", [100, 10, 0], json!({"remaining": 95}));
    reference.budget("tenant:acme/app:minus", [100, 0, -5], json!({}));
    reference.budget(BOT, [100, 0, 0], json!({"spent": "lots"}));
    reference.run("SET", ("budget:tenant:acme/app:text:TOKENS", "not a hash"));
    let held = reference.reservation(
        1,
        ROOT,
        50,
        json!({"budgeted_scopes": [ROOT, "tenant:acme/app:lost"]}),
    );
    reference.reservation(2, ROOT, 20, json!({"expires_at": "soon"}));
    reference.key("key_path", &SECRET.replace("agent", "paths"), json!({"scope_filter": [BOT]}));
    reference.run("SET", ("tenant:torn", "{"));
    reference.budget("tenant:torn", [1, 0, 0], json!({}));
    reference.set("policy:pol_1", json!({"scope_pattern": ROOT, "status": "ACTIVE"}));
    reference.run("SET", ("idempotency:fund:v2:whose", "1|2|1|2|0|0|false|0|0"));
    reference.run("LPUSH", ("evidence:pending", "{}"));

    for store in Store::of_each_kind().await {
        let refused =
            Process::refusal(&mut reference.import_into(&store), "--accept-problems").await;
        for words in [
            &["app:sums", "remaining is 95"][..],
            &["app:minus", "reserved -5"],
            &["agent:bot", "spent", "frozen"],
            &["app:text", "Redis type"],
            &["app:lost", "no ledger"],
            &["tenant:acme in", "reserved is 70", "hold 50"],
            &[&uuid(2), "expires_at"],
            &["key_path", "scope_filter"],
            &["tenant:torn is unreadable"],
            &["budget:tenant:torn", "left out"],
            &["pol_1", "whose policy it is not"],
            &["idempotency key whose"],
            &["evidence:pending"],
        ] {
            assert_finding(&refused.stdout(), "problem", words);
        }
        store.assert_untouched().await;

        Process::run(reference.import_into(&store).arg("--accept-problems")).await;
        store.check().await;
        let server = store.serve().await;
        let (admin, agent) = (&server.admin, server.admin.with_api_key(SECRET));
        assert_eq!(admin.ledger("tenant:acme/app:sums").await.remaining, 90);
        assert_eq!(admin.ledger("tenant:acme/app:minus").await.remaining, 100);
        agent.reserve(BOT, 0).await.refused(409, "BUDGET_FROZEN");
        agent.commit(&held, 50).await.ok();
        assert_eq!(admin.ledger(ROOT).await.remaining, 850);
    }
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn a_dry_run_keeps_nothing_and_an_import_needs_an_empty_store() {
    let reference = Reference::start().await;
    reference.budget("tenant:unregistered", [5, 0, 0], json!({}));
    for store in Store::of_each_kind().await {
        let output = Process::run(reference.import_into(&store).arg("--dry-run")).await;
        assert_eq!(compared(&output, "Tenants"), [1, 2]);
        assert_finding(&output, "repaired", &["tenant:unregistered is missing"]);
        store.assert_untouched().await;

        // A server that has only been started leaves it empty.
        store.serve().await.process.kill();
        Process::run(&mut reference.import_into(&store)).await;
        Process::refusal(&mut reference.import_into(&store), "is not empty").await;
        assert_eq!(store.serve().await.admin.ledger("tenant:unregistered").await.allocated, 5);
    }
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn a_deployment_that_is_still_running_is_only_rehearsed() {
    let reference = Reference::start().await;
    reference
        .run("EVAL", ("for i = 1, 20000 do redis.call('SET', 'reserve:body:' .. i, 1) end", 0));
    let store = Store::sqlite();
    let beside_writes = async |arguments: &[&str]| {
        let mut process = Process::spawn(reference.import_into(&store).args(arguments));
        let status = tokio::select! {
            status = process.exit() => status,
            _ = async { loop {
                reference.run("SET", ("cycles:maintenance:lease:expiry", 1));
                tokio::task::yield_now().await;
            } } => unreachable!(),
        };
        (status.success(), process.stdout() + &process.stderr())
    };

    let (succeeded, output) = beside_writes(&["--accept-problems"]).await;
    assert!(!succeeded && output.contains("Stop every Java service"), "{output}");
    store.assert_untouched().await;
    let (succeeded, output) = beside_writes(&["--dry-run"]).await;
    assert!(succeeded && output.contains("Read 100%"), "{output}");
    assert_finding(&output, "note", &["was written to"]);
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn a_wrong_redis_is_refused_without_showing_its_password() {
    let reference = Reference::start().await;
    let store = Store::sqlite();
    for (url, cause) in [
        (format!("{}?db=1", reference.url()), "holds no tenant"),
        (format!("{}?pass=hunter2", reference.url()), "cannot connect to Redis"),
        ("http://:hunter2@localhost".into(), "must be a URL"),
    ] {
        let refused = Process::refusal(store.cyclesd("import").env("REDIS_URL", url), cause).await;
        assert!(!refused.has_printed("hunter2"));
        store.assert_untouched().await;
    }
}
