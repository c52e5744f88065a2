use cyclesd_testkit::{Ledger, Request};
use futures_util::future::join_all;

use crate::cluster::Cluster;
use crate::harness::{assert_unavailable, once_available};
use crate::proxy::Proxy;
use crate::{READINESS, assert_keeps_the_password, replica};

async fn assert_rides_out(url: &str, leave: impl FnOnce(), come_back: impl FnOnce()) {
    let server = replica(url).await;
    let admin = &server.admin;
    let acme = admin.provision("acme", 1_000).await;
    let unused_key = admin.holder_of(&admin.create_key("acme").await.created());
    let reserve = || acme.reserve("tenant:acme", 100).set("ttl_ms", 3_600_000);
    let id = reserve().await.id();

    leave();
    let requests = [
        reserve(),
        acme.commit(&id, 40),
        acme.decide("tenant:acme", 1),
        acme.reservation(&id),
        acme.balances("tenant=acme"),
        unused_key.event("tenant:acme", 2),
        unused_key.balances("tenant=acme"),
        admin.lookup_budget("tenant:acme"),
        admin.create_budget("tenant:acme/agent:bot", 10),
    ];
    let (responses, readiness) =
        tokio::join!(join_all(requests.iter().map(Request::send)), acme.get(READINESS));
    responses.iter().for_each(assert_unavailable);
    assert_eq!(readiness.expect(503)["status"], "DOWN");
    acme.get("/actuator/health/liveness").await.ok();

    come_back();
    once_available(&acme.get(READINESS)).await.ok();
    for response in join_all(requests.iter().map(once_available)).await {
        assert!(response.status < 300, "{response}");
    }
    let ledger = Ledger::from_json(&once_available(&admin.lookup_budget("tenant:acme")).await.ok());
    assert_eq!((ledger.spent, ledger.reserved), (42, 100));
    assert_keeps_the_password(&server.process);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_rides_out_a_stopped_database() {
    let cluster = Cluster::start();
    assert_rides_out(&cluster.url(), || cluster.stop(), || cluster.resume()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_rides_out_a_silent_database() {
    let cluster = Cluster::start();
    let proxy = Proxy::start(&cluster);
    let (leave, come_back) = (|| proxy.set_black_hole(true), || proxy.set_black_hole(false));
    assert_rides_out(&proxy.url(), leave, come_back).await;
}
