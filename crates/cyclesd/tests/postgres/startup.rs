use futures_util::future::join_all;

use crate::cluster::{self, Cluster};
use crate::{assert_connects, assert_keeps_the_password, assert_refused, replica};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_that_start_together_migrate_once() {
    let cluster = Cluster::start_with(&["log_statement = ddl"], &[]);

    let replicas = join_all((0..4).map(|_| replica(&cluster.url()))).await;

    let acme = replicas[0].admin.provision("acme", 1_000).await;
    for replica in &replicas {
        acme.at(&replica.admin).reserve("tenant:acme", 250).await.id();
        assert_keeps_the_password(&replica.process);
    }
    assert_eq!(cluster.log().matches("CREATE TABLE reservations ").count(), 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn asynchronous_commit_is_refused() {
    let cluster = Cluster::start_with(&["synchronous_commit = off"], &[]);
    assert_refused(&cluster.url(), "synchronous_commit").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_schema_from_a_newer_release_is_refused() {
    let cluster = Cluster::start();
    replica(&cluster.url()).await.process.terminate().await;
    cluster.sql("UPDATE schema_version SET version = version + 9000");

    assert_refused(&cluster.url(), "newer").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_unusable_url_is_refused_without_showing_its_password() {
    let cluster = Cluster::start();
    let url = cluster.url();

    assert_refused(&url.replace("//cyclesd:", "//stranger:"), "authentication failed").await;
    assert_refused(&url.replace("/postgres?", "/absent?"), "absent").await;
    assert_refused(&cluster::url(cluster.addr, "sslmode=sometimes"), "sslmode").await;
    assert_refused(&cluster::url("127.0.0.1:port", ""), "port").await;
    cluster.stop();
    assert_refused(&url, "refused").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_url_may_have_libpq_s_usual_parameters() {
    let cluster = Cluster::start();
    let options =
        "target_session_attrs=primary&gssencmode=disable&client_encoding=UTF8&keepalives_count=3";

    assert_connects(&cluster::url(cluster.addr, options)).await;
}
