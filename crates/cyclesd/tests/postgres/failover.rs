//! URLs with several hosts, standbys, and a change of primary.

use std::net::{SocketAddr, TcpListener};
use std::process::Command;

use cyclesd_testkit::Client;

use crate::cluster::{self, Cluster};
use crate::harness::{Load, Process, assert_unavailable, eventually, once_available};
use crate::proxy::Proxy;
use crate::{READINESS, assert_connects, assert_refused, replica};

fn url_of(first: SocketAddr, second: SocketAddr) -> String {
    cluster::url(format!("{first},{second}"), "sslmode=disable")
}

async fn primary_and_standby() -> (Cluster, Cluster) {
    let primary = Cluster::start();
    let standby = primary.start_standby();
    let state = || primary.sql("SELECT sync_state FROM pg_stat_replication");
    eventually("the standby to be synchronous", async || state() == "sync").await;
    (primary, standby)
}

async fn until_not_ready(client: &Client) {
    eventually("readiness to go down", async || client.get(READINESS).await.status == 503).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_silent_first_host_is_passed_over() {
    let cluster = Cluster::start();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = listener.local_addr().unwrap();
    let url = url_of(silent, cluster.addr);

    assert_connects(&url).await;

    cluster.stop();
    assert_refused(&url, &format!("port {}: it did not answer in time", silent.port())).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_standby_is_read_by_a_backup_and_passed_over_by_a_server() {
    let (primary, standby) = primary_and_standby().await;
    assert_refused(&standby.url(), "is a standby").await;
    let server = replica(&url_of(standby.addr, primary.addr)).await;
    server.admin.provision("acme", 1_000).await.reserve("tenant:acme", 1).await.id();
    let written = primary.sql("SELECT pg_current_wal_lsn()");
    let caught_up = format!("SELECT pg_last_wal_replay_lsn() >= '{written}'");
    eventually("the standby to catch up", async || standby.sql(&caught_up) == "t").await;

    let backup = |url: String| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cyclesd"));
        command.env_clear().env("DATABASE_URL", url);
        command.args(["backup", "file", "--keep-free-mb", "1"]);
        command
    };
    Process::run(&mut backup(standby.url())).await;
    let only = |role| format!("&target_session_attrs={role}");
    Process::refusal(&mut backup(standby.url() + &only("primary")), "is a standby").await;
    Process::refusal(&mut backup(primary.url() + &only("standby")), "not a standby").await;
    assert_refused(&(standby.url() + &only("standby")), "rules out the primary").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_is_not_ready_between_a_demotion_and_a_promotion() {
    let (old, new) = primary_and_standby().await;
    let server = replica(&url_of(old.addr, new.addr)).await;
    let acme = server.admin.provision("acme", 1_000).await;
    let event = acme.event("tenant:acme", 7);

    old.demote();
    // The first may meet a connection that the restart has cut.
    for _ in 0..3 {
        assert_eq!(acme.get(READINESS).await.expect(503)["status"], "DOWN");
    }
    assert_unavailable(&event.send().await);

    new.promote();
    once_available(&acme.get(READINESS)).await.ok();
    once_available(&event).await.created();
    assert_eq!(new.sql("SELECT spent FROM budgets"), "7");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_server_that_stops_taking_writes_is_left_though_its_connections_stay_open() {
    let (old, new) = primary_and_standby().await;
    let server = replica(&url_of(old.addr, new.addr)).await;
    let acme = server.admin.provision("acme", 1_000).await;

    old.set("default_transaction_read_only", "on");
    until_not_ready(&acme).await;
    assert_unavailable(&acme.balances("tenant=acme").await);

    new.promote();
    once_available(&acme.event("tenant:acme", 7)).await.created();
    assert_eq!(server.admin.ledger("tenant:acme").await.spent, 7);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nothing_is_acknowledged_that_the_synchronous_standby_lacks() {
    let (primary, standby) = primary_and_standby().await;
    let server = replica(&primary.url()).await;
    let event = server.admin.provision("acme", 1_000).await.event("tenant:acme", 7);

    standby.stop();
    assert_unavailable(&event.send().await);
    assert_unavailable(&event.send().await);

    standby.resume();
    once_available(&event).await.created();
    assert_eq!(primary.sql("SELECT spent FROM budgets"), "7");
}

/// The primary is reached through a proxy, which can leave its connections open and silent.
async fn assert_fails_over(silently: bool) {
    let (primary, standby) = primary_and_standby().await;
    let proxy = Proxy::start(&primary);
    let url = url_of(proxy.addr, standby.addr);
    let (one, other) = tokio::join!(replica(&url), replica(&url));
    let load = Load::new(&[&one, &other]).await;

    let fail_over = async {
        proxy.set_black_hole(silently);
        primary.crash();
        load.next_retry().await;
        standby.promote();
    };
    assert!(load.round(fail_over).await > 0);
    load.round(async {}).await;

    for server in [&one, &other] {
        once_available(&server.admin.get(READINESS)).await.ok();
    }
    load.audit().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn every_acknowledged_commit_outlives_a_primary_that_crashes() {
    assert_fails_over(false).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn every_acknowledged_commit_outlives_a_primary_that_vanishes() {
    assert_fails_over(true).await;
}
