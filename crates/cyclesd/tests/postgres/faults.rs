use futures_util::future::join_all;

use crate::cluster::Cluster;
use crate::harness::{Load, Server};
use crate::proxy::{Fault, Proxy};
use crate::{assert_keeps_the_password, replica};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn three_replicas_keep_one_budget_exact_through_every_fault() {
    let cluster = Cluster::start();
    let proxy = Proxy::start(&cluster);
    let start = async || replica(&proxy.url()).await;
    let mut replicas = join_all([start(), start(), start()]).await;
    let load = Load::new(&replicas.iter().collect::<Vec<_>>()).await;

    let mut retries_after_kills = 0;
    for victim in &mut replicas {
        retries_after_kills += load.round(load.kill_and_replace(victim, start)).await;

        for fault in [Fault::CutBefore, Fault::CutAfter] {
            let cut = async { proxy.strike(fault).await };
            assert!(load.round(cut).await > 0, "no client noticed {fault:?}");
        }
    }
    assert!(retries_after_kills > 0, "no kill met a request in flight");

    for Server { process, .. } in &replicas[..2] {
        // It wakes with requests that their clients have taken elsewhere.
        let pause = async {
            process.signal("STOP");
            load.next_retry().await;
            process.signal("CONT");
        };
        load.round(pause).await;

        let crash = async {
            cluster.crash();
            load.next_retry().await;
            cluster.resume();
        };
        load.round(crash).await;
    }
    assert_eq!(cluster.log().matches("automatic recovery in progress").count(), 2);

    load.audit().await;
    replicas.iter().for_each(|replica| assert_keeps_the_password(&replica.process));
}
