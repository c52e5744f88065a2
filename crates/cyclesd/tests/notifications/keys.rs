//! The encryption key and the evidence seed, given or generated.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use cyclesd_testkit::json;
use tempfile::TempDir;

use crate::harness::{Process, Server};
use crate::{ENCRYPTION_KEY, serve_in, subscribe};

#[tokio::test]
async fn a_store_starts_only_with_the_encryption_key_that_it_began_with() {
    let data = TempDir::new().unwrap();
    let mut first = Server::start(serve_in(&data).env_remove(ENCRYPTION_KEY)).await;
    let (receiver, created) = subscribe(&first.admin).await;
    first.process.terminate().await;
    let file = data.path().join("webhook-encryption-key");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    let key = fs::read_to_string(&file).unwrap();
    fs::remove_file(&file).unwrap();

    for (given, cause) in [
        ("", "encryption key is missing"),
        ("QkJCQkJCQkJCQkJCQkJCQkJCQkJCQkJCQkJCQkJCQkI=", "the original key"),
        ("dG9vIHNob3J0", "32 bytes in base64"),
    ] {
        let refused = Process::refusal(serve_in(&data).env(ENCRYPTION_KEY, given), cause).await;
        assert!(refused.has_printed(ENCRYPTION_KEY));
        assert!(given.is_empty() || !refused.has_printed(given));
        assert!(!file.exists());
    }

    let server = Server::start(serve_in(&data).env(ENCRYPTION_KEY, key)).await;
    let id = created["subscription"]["subscription_id"].as_str().unwrap();
    server.admin.post(&format!("/v1/admin/webhooks/{id}/test"), json!({})).await.ok();
    assert!(receiver.received()[0].is_signed_with(created["signing_secret"].as_str().unwrap()));
}

#[tokio::test]
async fn a_generated_seed_is_kept_and_stays_published_when_it_is_replaced() {
    let data = TempDir::new().unwrap();
    let mut published = Vec::new();
    for seed in ["", "", &"01".repeat(32)] {
        let mut server =
            Server::start(serve_in(&data).env("EVIDENCE_SIGNING_PRIVATE_KEY_HEX", seed)).await;
        published
            .push(server.admin.get("/v1/.well-known/cycles-jwks.json").await.ok()["keys"].take());
        server.process.terminate().await;
    }
    assert_eq!(published[0], published[1]);
    assert_eq!(
        (&published[2][1]["x"], &published[2][1]["status"]),
        (&published[0][0]["x"], &json!("retired"))
    );
}

#[tokio::test]
async fn a_malformed_evidence_setting_is_named() {
    let data = TempDir::new().unwrap();
    for (variable, value) in [
        ("EVIDENCE_SERVER_ID", "cycles.example.com"),
        ("EVIDENCE_SIGNING_PRIVATE_KEY_HEX", "abc"),
        ("EVIDENCE_SIGNING_SIGNER_DID", "abc"),
        ("EVIDENCE_SIGNING_RETIRED_KEYS", "[{"),
    ] {
        Process::refusal(serve_in(&data).env(variable, value), variable).await;
    }
}
