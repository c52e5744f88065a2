//! The real binary on PostgreSQL clusters that the tests start, stop and crash.
//!
//! `scripts/test-postgres` runs these; plain `cargo test` ignores them.

#![cfg(unix)]

#[path = "../harness/mod.rs"]
mod harness;

mod cluster;
mod proxy;

mod edits;
mod failover;
mod faults;
mod outage;
mod recipes;
mod replicas;
mod startup;
mod tls;

use std::process::Command;

use harness::{Process, Server};

fn serve_on(url: &str) -> Command {
    let mut command = harness::serve();
    command.env("DATABASE_URL", url);
    command
}

/// Spawns at once; the future ends when the replica listens.
fn replica(url: &str) -> impl Future<Output = Server> + use<> {
    Server::start(&mut serve_on(url))
}

const READINESS: &str = "/actuator/health/readiness";

async fn assert_connects(url: &str) {
    eprintln!("connecting to {url}");
    let server = replica(url).await;
    server.admin.get(READINESS).await.ok();
    assert_keeps_the_password(&server.process);
}

async fn assert_refused(url: &str, cause: &str) {
    assert_keeps_the_password(&Process::refusal(&mut serve_on(url), cause).await);
}

#[track_caller]
fn assert_keeps_the_password(process: &Process) {
    assert!(!process.has_printed(cluster::PASSWORD), "the database password was printed");
}
