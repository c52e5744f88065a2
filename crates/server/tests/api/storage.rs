//! What one tenant can make the server store.

use crate::harness::*;

const BOUND: i64 = 30_000;

async fn bounded() -> (App, Client) {
    let app = App::start_with(|settings| {
        settings.engine.stored_bytes_per_hour = Some(BOUND);
        settings.engine.evidence = Some(signing(1));
    });
    let app = app.await;
    let acme = app.admin.provision("acme", 1_000).await;
    (app, acme)
}

fn bulky(request: Request) -> Request {
    request.set("metadata", json!({"dump": "x".repeat(20_000), "run": "r1"}))
}

#[tokio::test]
async fn past_the_bound_new_spend_waits_and_spent_money_is_booked_with_a_marker() {
    let (app, acme) = bounded().await;
    let early = bulky(acme.reserve(ACME, 100));
    let held = early.send().await.id();
    bulky(acme.event(ACME, 0)).await.created();
    let app =
        app.restart_with(|settings| settings.engine.stored_bytes_per_hour = Some(BOUND)).await;
    let (acme, early) = (acme.at(&app.anonymous), early.at(&app.anonymous));

    for request in [acme.reserve(ACME, 1), acme.dry_run(ACME, 1), acme.decide(ACME, 1)] {
        let refusal = bulky(request).await;
        refusal.refused(429, "LIMIT_EXCEEDED").naming("metadata");
        assert_eq!(refusal.header("retry-after"), Some("3600"));
    }
    assert_eq!(early.await.id(), held);
    acme.release(&acme.reserve(ACME, 1).await.id()).await.ok();
    bulky(app.admin.provision("globex", 9).await.reserve("tenant:globex", 1)).await.id();

    let commit = bulky(acme.commit(&held, 40));
    assert_eq!(commit.send().await.ok(), commit.await.ok());
    let kept = json!({"cyclesd_omitted_bytes": 20_010, "run": "r1"});
    assert_eq!(acme.reservation(&held).await.ok()["committed_metadata"], kept);
    let long_key = format!("subject.dimensions.{}", "k".repeat(20_000));
    let event =
        acme.event(ACME, 2).set(&long_key, "v").set("metrics.custom.dump", "x".repeat(20_000));
    bulky(event).await.created();
    let stored =
        app.select("SELECT subject || metrics || metadata FROM direct_events WHERE actual = 2");
    assert!(stored.await[0].len() < 200);
    assert_eq!(app.figures(ACME).await, [958, 0, 42, 0]);
    let told = metric(&app, Plane::Runtime, "cyclesd_storage_limited_total", &[r#"tenant="acme""#]);
    assert_eq!(told.await, 5.0);

    app.set_time(HOUR);
    bulky(acme.reserve(ACME, 1)).await.id();
}

#[tokio::test]
async fn a_loop_of_decides_is_answered_and_stores_no_more_than_the_bound() {
    let (app, acme) = bounded().await;
    for answer in at_once((0..200).map(|_| acme.decide(ACME, 1))).await {
        assert_eq!(answer.ok()["decision"], "ALLOW");
    }
    let answers = app.select("SELECT body FROM answers").await.len();
    assert!((10..50).contains(&answers), "{answers}");
    assert_eq!(app.select("SELECT signer_did FROM evidence").await.len(), answers);
    bulky(acme.reserve(ACME, 1)).await.id();
}

#[tokio::test]
async fn a_tenants_policies_have_a_bounded_size() {
    let (app, _) = App::with_acme().await;
    let author = app.key(json!({"permissions": ["policies:write"]})).await;
    let tools = vec!["😀".repeat(256); 256];
    let caps = json!({"tool_allowlist": tools, "tool_denylist": tools});
    let create = |number: usize| {
        let policy = json!({"name": number.to_string(), "scope_pattern": ACME, "caps": caps});
        author.post("/v1/admin/policies", policy)
    };
    for number in 0..31 {
        create(number).await.created();
    }
    create(31).await.refused(400, "LIMIT_EXCEEDED").naming("16 MiB");
}
