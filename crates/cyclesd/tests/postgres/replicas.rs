use crate::cluster::Cluster;
use crate::harness::{assert_unavailable, once_available};
use crate::proxy::{Fault, Proxy};
use crate::replica;

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_cut_commit_answers_503_and_its_retry_finds_the_truth() {
    let cluster = Cluster::start();
    let proxy = Proxy::start(&cluster);
    let (cut, other) = tokio::join!(replica(&proxy.url()), replica(&cluster.url()));

    for (fault, tenant, stored) in [(Fault::CutBefore, "lost", 0), (Fault::CutAfter, "kept", 600)] {
        let scope = format!("tenant:{tenant}");
        let holder = cut.admin.provision(tenant, 1_000).await;
        let request = holder.reserve(&scope, 600);

        let ((), response) = tokio::join!(proxy.strike(fault), request.send());

        assert_unavailable(&response);
        assert_eq!(other.admin.ledger(&scope).await.reserved, stored);
        let id = once_available(&request).await.id();
        assert_eq!(request.at(&other.admin).await.id(), id);
        holder.reserve(&scope, 600).await.refused(409, "BUDGET_EXCEEDED");
        assert_eq!(other.admin.ledger(&scope).await.reserved, 600);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_frozen_in_mid_transaction_loses_its_lock() {
    let cluster = Cluster::start();
    let proxy = Proxy::start(&cluster);
    let (frozen, other) = tokio::join!(replica(&proxy.url()), replica(&cluster.url()));
    let acme = other.admin.provision("acme", 1_000).await;

    let stuck = acme.reserve("tenant:acme", 700).at(&frozen.admin);
    let withheld = proxy.strike(Fault::Withhold);
    let overtake = async {
        withheld.await;
        frozen.process.signal("STOP");
        once_available(&acme.reserve("tenant:acme", 600)).await.id();
        frozen.process.signal("CONT");
    };
    let (response, ()) = tokio::join!(stuck.send(), overtake);

    assert_unavailable(&response);
    assert!(cluster.log().contains("idle-in-transaction timeout"), "{}", cluster.log());
    once_available(&stuck).await.refused(409, "BUDGET_EXCEEDED");
    assert_eq!(other.admin.ledger("tenant:acme").await.reserved, 600);
}
