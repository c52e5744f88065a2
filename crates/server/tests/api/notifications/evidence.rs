//! Which answers get an envelope, what it says, and how it is served.

use super::*;

pub(super) async fn start_signing() -> (App, Client) {
    start_with(|settings| settings.engine.evidence = Some(signing(1))).await
}

fn fetch(app: &App, answer: &Value) -> Request {
    let reference = &answer["cycles_evidence"];
    let id = text(&reference["evidence_id"]);
    assert_eq!(reference["cycles_evidence_url"], format!("{SERVER_ID}/evidence/{id}"));
    app.anonymous.get(&format!("/v1/evidence/{id}"))
}

/// The envelope that an answer points to, verified.
pub(super) async fn envelope(app: &App, answer: &Value) -> Value {
    let envelope = fetch(app, answer).await.ok();
    let verified = cyclesd_evidence::verify(envelope.to_string().as_bytes()).unwrap();
    assert_eq!(answer["cycles_evidence"]["evidence_id"], verified.evidence_id);
    envelope
}

async fn stored(app: &App) -> usize {
    app.select("SELECT signer_did FROM evidence").await.len()
}

#[tokio::test]
async fn an_envelope_attests_the_request_and_its_answer() {
    let (app, acme) = start_signing().await;
    let hold = async || acme.reserve(BOT, 10).await.id();
    let (spent, freed, taken) = (hold().await, hold().await, hold().await);
    let reserving =
        |request: Request, dry_run: bool| request.set("grace_period_ms", 0).set("dry_run", dry_run);
    let metadata = json!({ "z": [0.1, null], "é\n": "😀" });
    let error = |endpoint: &str, status: u16, id: Option<&str>| json!({ "endpoint": format!("POST /v1/{endpoint}"), "http_status": status, "reservation_id": id });
    for (request, artifact, besides) in [
        (acme.decide(BOT, 1).set("metadata", metadata), "decide", json!({})),
        (acme.decide(BOT, 5_000), "decide", json!({})),
        (reserving(acme.reserve(BOT, 1), false), "reserve", json!({})),
        (reserving(acme.reserve(BOT, 5_000), true), "reserve", json!({})),
        (
            acme.commit(&spent, 4).set("metrics.latency_ms", 9),
            "commit",
            json!({ "reservation_id": spent }),
        ),
        (acme.release(&freed).set("reason", "done"), "release", json!({ "reservation_id": freed })),
        (app.admin.release(&taken), "release", json!({ "reservation_id": taken })),
        (reserving(acme.reserve(BOT, 5_000), false), "error", error("reservations", 409, None)),
        (acme.decide(BOT, 1).set("estimate.unit", "TOKENS"), "error", error("decide", 400, None)),
        (
            acme.commit(&freed, 1),
            "error",
            error("reservations/{reservation_id}/commit", 409, Some(&freed)),
        ),
        (
            acme.release(&spent),
            "error",
            error("reservations/{reservation_id}/release", 409, Some(&spent)),
        ),
    ] {
        let answer = request.send().await;
        let envelope = envelope(&app, &answer.body).await;
        assert_has(
            &envelope,
            json!({
                "artifact_type": artifact, "server_id": SERVER_ID, "issued_at_ms": T0,
                "trace_id": answer.header("X-Cycles-Trace-Id"),
            }),
        );
        let mut response = answer.body.as_object().unwrap().clone();
        response.retain(|name, _| name != "cycles_evidence" && name != "remaining_ttl_ms");
        let payload = &envelope["payload"][artifact];
        assert_eq!(
            [&payload["request"], &payload["response"]],
            [&request.body(), &json!(response)]
        );
        assert_has(payload, besides);
    }
}

#[tokio::test]
async fn retries_point_to_the_first_envelope_even_after_a_restart() {
    let (app, acme) = start_signing().await;
    let id = acme.reserve(BOT, 1).await.id();
    let mut firsts = Vec::new();
    for request in
        [acme.decide(BOT, 1), acme.dry_run(BOT, 1), acme.reserve(BOT, 1), acme.commit(&id, 1)]
    {
        let copies = at_once(vec![request.clone(); 8]).await;
        let first = copies[0].ok()["cycles_evidence"].take();
        assert!(copies.iter().all(|copy| copy.ok()["cycles_evidence"] == first));
        firsts.push((request, first));
    }
    let app = app.restart_with(|settings| settings.engine.evidence = Some(signing(1))).await;
    app.set_time(1_000);
    for (request, first) in firsts {
        assert_eq!(request.at(&app.admin).await.ok()["cycles_evidence"], first);
    }
    assert_eq!(stored(&app).await, 5);
}

#[tokio::test]
async fn other_answers_get_none() {
    let (app, acme) = start_signing().await;
    let id = acme.reserve(BOT, 1).await.id();
    for request in [
        acme.extend(&id, 1_000),
        acme.event(BOT, 1),
        acme.event(BOT, 5_000).set("overage_policy", "REJECT"),
        acme.reserve("tenant:other", 1),
        acme.reserve("agent:bot", 1),
        acme.reserve(BOT, -1),
        acme.commit("unknown", 1),
        app.anonymous.reserve(BOT, 1),
    ] {
        assert_eq!(request.send().await.body.get("cycles_evidence"), None, "{request}");
    }
    assert_eq!(stored(&app).await, 1);

    let (app, acme) = (app.restart().await, acme);
    assert_eq!(acme.at(&app.admin).reserve(BOT, 1).await.ok().get("cycles_evidence"), None);
}

#[tokio::test]
async fn repeated_errors_get_ten_envelopes_a_minute() {
    let (app, acme) = start_signing().await;
    let id = acme.reserve(BOT, 1).await.id();
    acme.release(&id).await.ok();
    for minute in 0..2 {
        app.set_time(minute * MINUTE);
        for repeat in 0..12 {
            for refused in [acme.reserve(BOT, 5_000), acme.commit(&id, 1)] {
                assert_eq!(refused.await.expect(409).get("cycles_evidence").is_some(), repeat < 10);
            }
        }
    }
    assert_eq!(stored(&app).await, 42);
}

#[tokio::test]
async fn a_change_whose_envelope_cannot_be_made_does_not_happen() {
    let (app, acme) = start_signing().await;
    let beyond_doubles =
        acme.reserve(ACME, 1).set("metadata.n", "N").body().to_string().replace(r#""N""#, "1e999");
    acme.reserve(ACME, 1).raw(beyond_doubles).await.invalid("metadata");
    app.sql("DROP TABLE evidence").await;
    acme.reserve(ACME, 1).await.expect(500);
    assert_eq!(app.figures(ACME).await, [1_000, 0, 0, 0]);
}

#[tokio::test]
async fn a_commit_whose_metadata_cannot_be_signed_as_it_is_still_counts() {
    let (app, acme) = start_signing().await;
    let commit = acme.commit(&acme.reserve(ACME, 1).await.id(), 1);
    let answer = with_literal(&commit, "metadata", r#"{"a":1e999,"b":2}"#).await.ok();
    let attested = &envelope(&app, &answer).await["payload"]["commit"]["request"];
    assert_eq!(attested["metadata"], json!({"a": null, "b": 2}));
    assert_eq!(app.figures(ACME).await, [999, 0, 1, 0]);
}

#[tokio::test]
async fn amounts_above_2_to_the_53_are_rounded_in_evidence_only() {
    let (app, _) = start_signing().await;
    let exact = (1 << 53) + 1;
    let answer =
        app.admin.provision("large", i64::MAX).await.reserve("tenant:large", exact).await.ok();
    assert_eq!(answer["reserved"], amount(exact));
    assert_eq!(
        envelope(&app, &answer).await["payload"]["reserve"]["response"]["reserved"],
        amount(exact - 1)
    );
}

#[tokio::test]
async fn a_reservation_lists_its_evidence_when_asked() {
    let (_app, acme) = start_signing().await;
    for settlement in ["commit", "release"] {
        let reserved = acme.reserve(BOT, 1).await;
        let id = reserved.id();
        let settled =
            if settlement == "commit" { acme.commit(&id, 1) } else { acme.release(&id) }.await;
        let expected = json!({ "reserve": reserved.body["cycles_evidence"], settlement: settled.ok()["cycles_evidence"] });

        assert_eq!(acme.reservation(&id).await.ok()["evidence"], expected);
        for (query, expected) in [("include=evidence", expected), ("", Value::Null)] {
            let rows = acme.reservations(query).rows("reservations").await;
            assert_eq!(
                rows.iter().find(|row| row["reservation_id"] == id).unwrap()["evidence"],
                expected
            );
        }
    }
}

#[tokio::test]
async fn an_envelope_is_cacheable_until_its_retention_ends() {
    let (app, acme) = start_signing().await;
    let read = fetch(&app, &acme.decide(BOT, 1).await.ok());
    app.sweep_at(400 * DAY).await;
    assert_eq!(
        read.send().await.header("Cache-Control"),
        Some("max-age=31536000, public, immutable")
    );

    app.sweep_at(400 * DAY + 1).await;
    assert_eq!(read.await.refused(404, "NOT_FOUND").header("Cache-Control"), None);
    for id in ["ab".into(), "A".repeat(64), "g".repeat(64)] {
        app.anonymous.get(&format!("/v1/evidence/{id}")).await.invalid("evidence_id");
    }
}

#[tokio::test]
async fn each_address_has_one_limit_for_envelopes_and_keys() {
    let (app, acme) = start_with(|settings| {
        settings.engine.evidence = Some(signing(1));
        settings.public_requests_per_minute = Some(2);
        settings.trusted_proxies = vec!["127.0.0.1/32".parse().unwrap()];
    })
    .await;
    let reads = [
        fetch(&app, &acme.decide(BOT, 1).await.ok()),
        app.anonymous.get(super::signing_keys::JWKS),
    ];
    app.set_time(15_000);
    for read in &reads {
        read.send().await.ok();
    }
    for read in &reads {
        assert_eq!(
            read.send().await.refused(429, "LIMIT_EXCEEDED").header("Retry-After"),
            Some("60")
        );
        read.clone().header("X-Forwarded-For", "192.0.2.1").await.ok();
    }
    acme.decide(BOT, 1).await.ok();
    app.set_time(15_000 + MINUTE);
    reads[0].send().await.ok();
}
