//! What one tenant does to the batches that it shares with others.

use std::sync::mpsc;

use cyclesd_store::Clock;
use tokio::sync::oneshot;

use crate::harness::*;

async fn runtime_metric(app: &App, name: &str, labels: &[&str]) -> usize {
    metric(app, Plane::Runtime, name, labels).await as usize
}

#[tokio::test]
async fn reserves_that_meet_many_allowances_are_few_to_a_batch() {
    let (app, acme) = App::with_acme().await;
    let rule = json!({"per": ["agent"], "unit": UNIT, "amount": 100});
    for number in 0..400 {
        let path = format!("/v1/x-cyclesd/tenants/acme/allowances/a{number}");
        app.admin.request("PUT", &path).on(Plane::Admin).json(rule.clone()).await.created();
    }

    let answers = at_once((0..16).map(|_| acme.reserve(BOT, 1))).await;
    assert!(answers.iter().all(|answer| answer.status == 200));
    let small = runtime_metric(&app, "cyclesd_batch_size_bucket", &[r#"le="4.0""#]).await;
    assert_eq!(small, runtime_metric(&app, "cyclesd_batch_size_count", &[]).await);
}

#[tokio::test]
async fn an_unreadable_row_costs_other_tenants_no_more_than_one_batch() {
    // Only SQLite has one writer to hold up.
    let storage = Storage::Sqlite(tempfile::TempDir::new().unwrap()).into();
    let app = App::start_on(storage, Clock::manual(T0), |_| {}).await;
    let (acme, globex) =
        (app.admin.provision("acme", 1_000).await, app.admin.provision("globex", 1_000).await);
    app.budget(BOT, 10).await;
    acme.reserve(BOT, 1).await.id();
    globex.reserve("tenant:globex", 1).await.id();
    app.sql(&format!("UPDATE budgets SET status = 'GARBLED' WHERE scope = '{BOT}'")).await;
    let batches_before = runtime_metric(&app, "cyclesd_batch_size_count", &[]).await;

    let ((began, has_begun), (end, ended)) = (oneshot::channel(), mpsc::channel::<()>());
    let store = app.store.clone();
    tokio::spawn(
        async move { store.write(async move |_| Ok((began.send(()), ended.recv()))).await },
    );
    has_begun.await.unwrap();
    let wait_for_depth = async |depth| {
        eventually(async {
            while runtime_metric(&app, "cyclesd_queue_depth", &[]).await < depth {}
        })
        .await;
    };
    let broken =
        tokio::spawn(at_once([acme.reserve(BOT, 1), acme.reserve(ACME, 1), acme.reserve(BOT, 1)]));
    let bystanders =
        tokio::spawn(at_once(Vec::from_iter((0..60).map(|_| globex.reserve("tenant:globex", 1)))));
    wait_for_depth(30).await;
    drop(end);

    let mut statuses: Vec<_> = broken.await.unwrap().iter().map(|it| it.status).collect();
    statuses.sort();
    assert_eq!(statuses, [200, 500, 500]);
    assert!(bystanders.await.unwrap().iter().all(|answer| answer.status == 200));
    let batches = runtime_metric(&app, "cyclesd_batch_size_count", &[]).await - batches_before;
    assert!(batches < 40, "{batches} batches");
}

#[tokio::test]
async fn a_flood_of_deliveries_is_queued_in_slices_and_each_once() {
    let app = App::start_with(|it| it.engine.webhooks.allow_private_networks = true).await;
    let acme = app.admin.provision("acme", 1_000).await;
    let security = json!({"allow_http": true, "blocked_cidr_ranges": []});
    app.admin.request("PUT", "/v1/admin/config/webhook-security").json(security).await.ok();
    // It never answers.
    let receiver = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", receiver.local_addr().unwrap());
    let rule = json!({"per": ["agent"], "unit": UNIT, "amount": 100});
    for number in 0..70 {
        let path = format!("/v1/x-cyclesd/tenants/acme/allowances/a{number}");
        app.admin.request("PUT", &path).on(Plane::Admin).json(rule.clone()).await.created();
        let hook = json!({"url": url, "event_types": ["budget.created"]});
        app.admin.post("/v1/admin/webhooks?tenant_id=acme", hook).await.created();
    }
    let queued = async || app.select("SELECT event_id || subscription_id FROM deliveries").await;

    acme.reserve(BOT, 1).await.id();
    assert!((1..70 * 70 / 2).contains(&queued().await.len()));
    app.sweep_at(0).await;
    let all = queued().await;
    assert_eq!([all.len(), std::collections::BTreeSet::from_iter(&all).len()], [70 * 70; 2]);
}
