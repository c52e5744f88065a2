//! `cyclesd evidence verify`.

use std::process::Command;
use std::{env, fs};

use cyclesd_testkit::{Plane, Value, json};
use tempfile::{NamedTempFile, TempDir};

use crate::harness::{Process, Server};
use crate::serve_in;

fn verify(source: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cyclesd"));
    command.env_clear().args(["evidence", "verify"]).arg(source);
    command
}

fn file(content: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    file
}

async fn assert_only_the_original_verifies(original: &str) {
    let envelope: Value = serde_json::from_str(original).unwrap();
    let member = |name: &str| envelope[name].as_str().unwrap();
    let resaved = format!("\u{feff}{envelope:#}\n\n").replace('\n', "\r\n");
    for content in [original, &resaved] {
        let report = Process::run(&mut verify(file(content).path())).await;
        assert!(report.contains(member("evidence_id")) && report.contains(member("signer_did")));
    }

    let with = |name: &str, value: Value| {
        let mut copy = envelope.clone();
        copy[name] = value;
        copy.to_string()
    };
    let reversed = |name| with(name, member(name).chars().rev().collect::<String>().into());
    let request = r#""request":{"#;
    for (tampered, cause) in [
        (
            original.replacen(r#""idempotency_key":""#, r#""idempotency_key":"x"#, 1),
            "has been changed",
        ),
        (
            original.replacen(request, r#""request":{"idempotency_key":"x","#, 1),
            "two members of one name",
        ),
        (with("issued_at_ms", json!(1)), "has been changed"),
        (with("note", json!("added")), "has been changed"),
        (reversed("signer_did"), "has been changed"),
        (reversed("evidence_id"), "has been changed"),
        (reversed("signature"), "signature"),
        (reversed("artifact_type"), "artifact_type"),
        (reversed("schema_version"), "schema_version"),
        (original[..original.len() / 2].into(), "not an evidence envelope"),
    ] {
        let refused = Process::refusal(&mut verify(file(&tampered).path()), cause).await;
        assert_eq!(refused.stdout(), "");
    }
}

#[tokio::test]
async fn the_protocols_fixtures_verify_and_tampered_copies_do_not() {
    let Some(spec) = env::var_os("CYCLESD_SPEC_DIR").filter(|dir| !dir.is_empty()) else {
        return assert_eq!(
            env::var_os("CYCLESD_REQUIRE_SPEC"),
            None,
            "CYCLESD_SPEC_DIR is not set"
        );
    };
    let fixtures = fs::read_dir(std::path::Path::new(&spec).join("evidence-fixtures")).unwrap();
    let fixtures: Vec<_> =
        fixtures.map(|it| fs::read_to_string(it.unwrap().path()).unwrap()).collect();
    assert_eq!(fixtures.len(), 13);
    for fixture in fixtures {
        assert_only_the_original_verifies(&fixture).await;
    }
}

#[tokio::test]
async fn a_servers_envelope_verifies_from_its_url_and_from_a_file() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&mut serve_in(&data)).await;
    let answer = server.admin.provision("acme", 1_000).await.reserve("tenant:acme", 1).await.ok();
    let path =
        format!("/v1/evidence/{}", answer["cycles_evidence"]["evidence_id"].as_str().unwrap());
    let envelope = server.admin.get(&path).await.ok();
    let base = server.admin.url(Plane::Runtime);
    let url = format!("{base}{path}");

    let report =
        Process::run(verify(&url).args(["--signer", envelope["signer_did"].as_str().unwrap()]))
            .await;
    assert!(report.starts_with("Valid reserve evidence"), "{report}");
    Process::refusal(verify(&url).args(["--signer", &"0".repeat(64)]), "another key").await;
    Process::refusal(&mut verify(format!("{base}/v1/evidence/{}", "0".repeat(64))), "404").await;
    Process::refusal(&mut verify("absent.json"), "cannot read absent.json").await;
    assert_only_the_original_verifies(&envelope.to_string()).await;
}
