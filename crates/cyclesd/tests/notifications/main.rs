//! The real binary: webhooks across a crash, the keys that it keeps, and `cyclesd evidence verify`.

#![cfg(unix)]

#[path = "../harness/mod.rs"]
mod harness;
#[allow(dead_code, reason = "the API tests use the rest")]
#[path = "../../../server/tests/api/notifications/receiver.rs"]
mod receiver;

mod crash;
mod keys;
mod verify;

use std::process::Command;

use cyclesd_testkit::{Client, Value, json};
use tempfile::TempDir;

use self::receiver::Receiver;

const ENCRYPTION_KEY: &str = "WEBHOOK_SECRET_ENCRYPTION_KEY";

/// A server that signs evidence and may send to loopback.
fn serve_in(data: &TempDir) -> Command {
    let mut command = harness::serve();
    command
        .env("CYCLES_DATA_DIR", data.path())
        .env("EVIDENCE_SERVER_ID", "https://cycles.example.com/v1")
        .env("WEBHOOK_URL_GUARD_ALLOW_PRIVATE_NETWORKS", "true");
    command
}

/// A receiver of every commit overage, and the answer that created its subscription.
async fn subscribe(admin: &Client) -> (Receiver, Value) {
    let security = json!({ "blocked_cidr_ranges": [], "allow_http": true });
    admin.request("PUT", "/v1/admin/config/webhook-security").json(security).await.ok();
    let receiver = Receiver::start().await;
    let body = json!({ "url": receiver.url, "event_types": ["reservation.commit_overage"] });
    let created = admin.post("/v1/admin/webhooks", body).await.created();
    (receiver, created)
}
