//! Two servers on one PostgreSQL database.

use cyclesd_store::Clock;
use futures_util::future::join_all;

use crate::concurrency::assert_copies_take_effect_once;
use crate::harness::*;
use crate::routes::tenant_routes;

/// Servers that start together on an empty database, and share a clock.
async fn replicas<const N: usize>() -> [App; N] {
    let (storage, clock) = (Storage::create().await, Clock::manual(T0));
    let starts = (0..N).map(|_| App::start_on(storage.clone(), clock.clone(), |_| {}));
    join_all(starts).await.try_into().ok().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn replicas_that_start_together_migrate_once() {
    let apps = replicas::<4>().await;
    let acme = apps[0].admin.provision("acme", 1_000).await;
    for app in &apps {
        acme.at(&app.admin).reserve(ACME, 1).await.id();
    }
    assert_eq!(apps[3].figures(ACME).await, [996, 4, 0, 0]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_change_through_one_replica_binds_the_next_request_on_the_other() {
    let [one, other] = replicas().await;
    let acme = one.admin.provision("acme", 1_000).await.at(&other.admin);
    acme.reserve(BOT, 1).await.id();

    for (change, status) in [
        (one.admin.freeze(ACME), 409),
        (one.admin.unfreeze(ACME), 200),
        (one.admin.create_budget(BOT, 0), 409),
        (one.admin.fund(BOT, "CREDIT", 1), 200),
    ] {
        assert!(change.await.status < 300);
        acme.reserve(BOT, 1).await.expect(status);
    }

    let key = one.admin.create_key("acme").await.created();
    let holder = other.admin.holder_of(&key);
    let routes = tenant_routes(&holder, &holder, ACME).await;
    one.admin.revoke_key(key["key_id"].as_str().unwrap()).await.ok();
    for route in routes {
        route.request.await.refused(401, "UNAUTHORIZED").naming("KEY_REVOKED");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_retry_replays_on_whichever_replica_it_reaches() {
    let [one, other] = replicas().await;
    let acme = one.admin.provision("acme", 1_000).await;
    assert_copies_take_effect_once(&acme, &[&one, &other]).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn replicas_together_grant_no_more_than_the_budget_holds() {
    let [one, other] = replicas().await;
    let acme = one.admin.provision("acme", 1_000).await;
    let callers = [acme.at(&other.admin), acme];

    let reserves = callers.iter().cycle().take(200).map(|caller| caller.reserve(ACME, 10));
    let holds = granted(at_once(reserves).await, 409, "BUDGET_EXCEEDED");
    assert_eq!(holds.len(), 100);

    let commits = holds.iter().flat_map(|hold| callers.each_ref().map(|c| c.commit(&hold.id(), 3)));
    assert_eq!(granted(at_once(commits).await, 409, "RESERVATION_FINALIZED").len(), 100);
    assert_eq!(one.figures(ACME).await, [700, 0, 300, 0]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn sweeps_on_both_replicas_refund_each_hold_once() {
    let [one, other] = replicas().await;
    let acme = one.admin.provision("acme", 1_000).await;
    at_once((0..200).map(|_| acme.reserve(ACME, 1))).await;
    acme.reserve(ACME, 500).set("ttl_ms", HOUR).await.id();

    tokio::join!(one.sweep_at(2 * TTL), other.sweep_at(2 * TTL));
    assert_eq!(other.figures(ACME).await, [500, 500, 0, 0]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_tenant_locked_elsewhere_waits_and_stalls_no_other() {
    let [app] = replicas().await;
    let Storage::Postgres { database, .. } = &*app.storage else { unreachable!() };
    let acme = app.admin.provision("acme", 1_000).await;
    // Enough neighbours that some share a writer with the locked tenant.
    let neighbours = join_all((0..16).map(async |n| {
        let tenant = format!("neighbour-{n}");
        app.admin.provision(&tenant, 1).await.reserve(&format!("tenant:{tenant}"), 1)
    }))
    .await;

    let elsewhere = database.connect().await;
    let lock = "BEGIN; SELECT FROM tenants WHERE tenant_id = 'acme' FOR NO KEY UPDATE";
    elsewhere.batch_execute(lock).await.unwrap();
    let waiting = tokio::spawn(acme.reserve(ACME, 1).into_future());
    assert_eq!(app.figures(ACME).await, [1_000, 0, 0, 0]);
    for answer in at_once(neighbours).await {
        answer.id();
    }
    assert!(!waiting.is_finished());

    elsewhere.batch_execute("COMMIT").await.unwrap();
    waiting.await.unwrap().id();
}
