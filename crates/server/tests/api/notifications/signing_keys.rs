//! The published keys, across rotations.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cyclesd_evidence::Notary;
use cyclesd_protocol::SigningKey;
use cyclesd_server::{EvidenceSettings, Server};

use super::evidence::{envelope, start_signing};
use super::*;

pub(super) const JWKS: &str = "/v1/.well-known/cycles-jwks.json";

/// Oldest first.
async fn published(app: &App) -> Vec<Value> {
    let answer = app.anonymous.get(JWKS).await;
    assert_eq!(answer.header("Cache-Control"), Some("max-age=300, public"));
    answer.ok()["keys"].as_array().unwrap().iter().rev().cloned().collect()
}

fn signer(seed: u8) -> String {
    Notary::new("", &[seed; 32]).signer_did().into()
}

fn retired(seed: u8, nbf_ms: i64, exp_ms: i64) -> SigningKey {
    SigningKey {
        signer_did: signer(seed),
        kid: format!("old-{nbf_ms}"),
        nbf_ms,
        exp_ms: Some(exp_ms),
    }
}

#[tokio::test]
async fn after_any_rotations_exactly_its_signer_covers_each_envelope() {
    let (mut app, acme) = start_signing().await;
    let mut envelopes = Vec::new();
    // Some come within one millisecond, and one returns to the first key.
    for (seed, ms) in [(1, 0), (2, 0), (3, 0), (3, 5_000), (1, 9_000)] {
        app.set_time(ms);
        app = app.restart_with(|settings| settings.engine.evidence = Some(signing(seed))).await;
        envelopes.push(envelope(&app, &acme.at(&app.admin).decide(BOT, 1).await.ok()).await);
    }
    // With evidence off.
    let keys = published(&app.restart().await).await;

    assert_eq!(each(&keys, "/status"), json!(["retired", "retired", "retired", "active"]));
    assert_eq!(keys[0]["kid"], signer(1)[..16]);
    assert_ne!(keys[0]["kid"], keys[3]["kid"]);
    for envelope in envelopes {
        let at = envelope["issued_at_ms"].as_i64();
        let covers = |key: &&Value| {
            key["cycles_nbf_ms"].as_i64() <= at
                && key["cycles_exp_ms"].as_i64().is_none_or(|end| at < Some(end))
        };
        let signers = keys
            .iter()
            .filter(covers)
            .map(|key| BASE64_URL_SAFE_NO_PAD.decode(text(&key["x"])).unwrap());
        assert_eq!(Value::from_iter(signers.map(hex::encode)), json!([envelope["signer_did"]]));
    }
}

#[tokio::test]
async fn keys_from_before_the_store_are_published_and_remembered() {
    let app = App::start().await;
    app.anonymous.get(JWKS).await.refused(404, "NOT_FOUND");

    let retired_keys = vec![retired(8, 100, 200), retired(9, 0, 100), retired(9, 200, 300)];
    let first =
        EvidenceSettings { retired_keys, kid: Some("own".into()), nbf_ms: 250, ..signing(1) };
    let app = app.restart_with(|settings| settings.engine.evidence = Some(first)).await;
    let keys =
        published(&app.restart_with(|settings| settings.engine.evidence = Some(signing(1))).await)
            .await;

    assert_eq!(each(&keys, "/kid"), json!(["old-0", "old-100", "old-200", "own"]));
    assert_eq!(each(&keys, "/cycles_nbf_ms"), json!([0, 100, 200, 300]));
    assert_eq!(each(&keys, "/cycles_exp_ms"), json!([100, 200, 300, null]));
}

#[tokio::test]
async fn settings_that_would_misstate_a_keys_time_stop_the_start() {
    let (app, acme) = start_signing().await;
    acme.decide(BOT, 1).await.ok();
    app.set_time(1_000);
    let before = published(&app).await;
    let with_history = |retired_keys| EvidenceSettings { retired_keys, ..signing(1) };
    for (evidence, cause) in [
        (EvidenceSettings { signer_did: Some(signer(2)), ..signing(1) }, "SIGNER_DID"),
        (EvidenceSettings { nbf_ms: T0 + 1_001, ..signing(1) }, "in the future"),
        (EvidenceSettings { nbf_ms: T0 + 1, ..signing(1) }, "envelopes that it has signed"),
        (with_history(vec![retired(9, 0, T0 + 1)]), "envelopes that it has signed"),
        (with_history(vec![retired(9, 0, T0 + 1_001)]), "in the future"),
        (with_history(vec![retired(9, 5, 5)]), "exp_ms after"),
        (with_history(vec![retired(8, 0, 9), retired(9, 8, 20)]), "overlaps"),
    ] {
        let mut settings = Settings::new(ADMIN_KEY.into(), [7; 32]);
        (settings.runtime_addr, settings.admin_addr) = ("127.0.0.1:0".into(), "127.0.0.1:0".into());
        settings.engine.evidence = Some(evidence);
        let refusal =
            Server::start(app.store.clone(), settings).await.err().expect(cause).to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(published(&app).await, before);

    let app = app
        .restart_with(|it| it.engine.evidence = Some(with_history(vec![retired(9, 0, T0)])))
        .await;
    assert_eq!(each(&published(&app).await, "/cycles_nbf_ms"), json!([0, T0]));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_whose_key_is_retired_signs_no_more() {
    let (old, acme) = start_signing().await;
    acme.reserve(BOT, 1).await.id();
    let new = App::start_on(old.storage.clone(), old.clock.clone(), |it| {
        it.engine.evidence = Some(signing(2))
    })
    .await;

    let reserve = acme.reserve(BOT, 1);
    reserve.send().await.refused(503, "INTERNAL_ERROR").naming("retired");
    assert_eq!(envelope(&old, &reserve.at(&new.admin).await.ok()).await["signer_did"], signer(2));
}
