//! Edits of rows that are also written without their tenant's lock.

use cyclesd_testkit::{Client, Plane, Request, Response, json};

use crate::cluster::Cluster;
use crate::harness::{Server, eventually};
use crate::replica;

/// Later than any use that the server could note.
const NOTE_A_USE: &str = "UPDATE api_keys SET last_used_at = 32503680000000";

/// Sends the request while `statement` is uncommitted, and commits once the request waits for it.
async fn overtaken_by(cluster: &Cluster, statement: &str, request: Request) -> Response {
    let other = cluster.connect().await;
    other.batch_execute(&format!("BEGIN; {statement}")).await.unwrap();
    let commit = async {
        let waiters = "SELECT FROM pg_locks WHERE NOT granted";
        let waits = async || !other.query(waiters, &[]).await.unwrap().is_empty();
        eventually("the request to wait", waits).await;
        other.batch_execute("COMMIT").await.unwrap();
    };
    tokio::join!(request.send(), commit).0
}

/// A server, the id of a key of `acme`, and its holder.
async fn with_key(cluster: &Cluster) -> (Server, String, Client) {
    let server = replica(&cluster.url()).await;
    server.admin.create_tenant("acme").await.created();
    server.admin.create_budget("tenant:acme", 1_000).await.created();
    let key = server.admin.create_key("acme").await.created();
    let holder = server.admin.holder_of(&key);
    holder.reserve("tenant:acme", 1).await.id();
    (server, key["key_id"].as_str().unwrap().into(), holder)
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_key_is_revoked_while_its_use_is_noted() {
    let cluster = Cluster::start();
    let (server, id, holder) = with_key(&cluster).await;

    overtaken_by(&cluster, NOTE_A_USE, server.admin.revoke_key(&id)).await.ok();

    holder.reserve("tenant:acme", 1).await.refused(401, "UNAUTHORIZED").naming("KEY_REVOKED");
    assert_eq!(cluster.sql("SELECT last_used_at FROM api_keys"), "32503680000000");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_key_is_narrowed_while_its_use_is_noted() {
    let cluster = Cluster::start();
    let (server, id, holder) = with_key(&cluster).await;
    let narrow = json!({"permissions": ["balances:read"]});

    let request = server.admin.patch(&format!("/v1/admin/api-keys/{id}"), narrow);
    overtaken_by(&cluster, NOTE_A_USE, request).await.ok();

    holder.reserve("tenant:acme", 1).await.expect(403);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_key_is_rotated_while_its_use_is_noted() {
    let cluster = Cluster::start();
    let (server, id, holder) = with_key(&cluster).await;
    let path = format!("/v1/x-cyclesd/api-keys/{id}/rotate");

    let request = server.admin.post(&path, json!({"overlap_ms": 0})).on(Plane::Admin);
    let successor = overtaken_by(&cluster, NOTE_A_USE, request).await.created();

    server.admin.holder_of(&successor).reserve("tenant:acme", 1).await.id();
    holder.reserve("tenant:acme", 1).await.refused(401, "UNAUTHORIZED").naming("KEY_EXPIRED");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_tenant_is_closed_while_its_key_s_use_is_noted() {
    let cluster = Cluster::start();
    let (server, _, _) = with_key(&cluster).await;

    let close = server.admin.patch("/v1/admin/tenants/acme", json!({"status": "CLOSED"}));
    overtaken_by(&cluster, NOTE_A_USE, close).await.ok();

    assert_eq!(cluster.sql("SELECT status FROM api_keys"), "REVOKED");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_ledger_edited_without_its_tenant_s_lock_loses_no_acknowledged_spend() {
    let cluster = Cluster::start();
    let (server, _, holder) = with_key(&cluster).await;
    let event = holder.event("tenant:acme", 7);

    overtaken_by(&cluster, "UPDATE budgets SET updated_at = 1", event.clone()).await;

    event.await.created();
    assert_eq!(server.admin.ledger("tenant:acme").await.spent, 7);
}
