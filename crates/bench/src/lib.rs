//! A load generator for any Cycles Protocol server, using only the standard API.
//!
//! A run provisions its own tenants, sends reserve+commit pairs, checks that the server's balances
//! equal what it acknowledged, and revokes its keys.

mod check;
mod connection;
mod endpoint;
mod options;
mod provision;
mod report;
mod response;
mod schedule;
mod tally;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use tokio::signal::ctrl_c;
use tokio::task::JoinSet;

use crate::connection::Connection;
pub use crate::options::Options;
use crate::provision::{Provisioner, Tenant};
use crate::report::Report;
use crate::schedule::Schedule;
use crate::tally::Tally;
use crate::worker::Worker;

/// Runs the benchmark, with progress on standard error and the report on standard output.
///
/// Fails, after printing the report, if the balances are wrong or no pair succeeded.
pub async fn run(options: Options) -> anyhow::Result<()> {
    let mut provisioner = Provisioner::new(&options.admin_url, options.admin_key()?);
    let outcome = tokio::select! {
        outcome = benchmark(&options, &mut provisioner) => outcome,
        Ok(()) = ctrl_c() => Err(anyhow!("interrupted")),
    };
    let revoked = tokio::select! {
        revoked = provisioner.revoke_keys() => revoked,
        Ok(()) = ctrl_c() => Err(anyhow!("interrupted")),
    };
    if let Err(error) = revoked {
        eprintln!("warning: some of the benchmark's API keys may still be active: {error:#}");
    }
    outcome
}

async fn benchmark(options: &Options, provisioner: &mut Provisioner) -> anyhow::Result<()> {
    eprintln!("Provisioning {} tenant(s)", options.tenants);
    let tenants: Arc<[Tenant]> = provisioner.create_tenants(options.tenants).await?.into();
    // A key's first use can be slow (the Java server runs bcrypt), so it happens before the load.
    for url in &options.url {
        let mut connection = Connection::new(url);
        for tenant in tenants.iter() {
            check::read_balances(&mut connection, tenant).await?;
        }
    }

    eprintln!("Warming up for {} s, then measuring for {} s", options.warmup, options.duration);
    let (tally, unsent_pairs) = apply_load(options, &tenants).await?;

    let problems = check::verify(&options.url[0], &tenants, &tally.acknowledged).await;
    let report = Report::new(options, tally, unsent_pairs, problems);
    if options.json {
        println!("{}", serde_json::to_string_pretty(&report)?);
    } else {
        print!("{report}");
    }
    report.verdict()
}

/// Returns what all workers saw, and how many scheduled pairs they never sent.
async fn apply_load(options: &Options, tenants: &Arc<[Tenant]>) -> anyhow::Result<(Tally, u64)> {
    let mut connections = Vec::new();
    for url in options.url.iter().cycle().take(options.connections as usize) {
        let mut connection = Connection::new(url);
        connection.open().await.with_context(|| format!("cannot connect to {url}"))?;
        connections.push(connection);
    }

    let [warmup, duration] =
        [options.warmup, options.duration].map(|seconds| Duration::from_secs(seconds.into()));
    let schedule = Schedule::start(warmup + duration, options.rate);
    let tally = Tally::new(schedule.started + warmup, options.duration as usize, tenants.len());
    let tally = Arc::new(parking_lot::Mutex::new(tally));
    let mut workers = JoinSet::new();
    for connection in connections {
        workers
            .spawn(Worker::new(connection, tally.clone()).run(schedule.clone(), tenants.clone()));
    }
    workers.join_all().await;
    let tally = Arc::into_inner(tally).expect("every worker has finished").into_inner();
    Ok((tally, schedule.unsent()))
}
