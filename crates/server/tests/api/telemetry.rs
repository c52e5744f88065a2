//! Nothing that only describes a commit or a direct event costs it its booking.

use crate::harness::*;

/// What JavaScript sends for `"hi 😀".slice(0, 4)`.
const CUT_EMOJI: &str = r#""hi \ud83d""#;

fn nested(levels: usize, core: &str) -> String {
    format!("{}{core}{}", r#"{"a":"#.repeat(levels), "}".repeat(levels))
}

/// A field, what is sent in it, and the JSON that it is read as.
type Case = (&'static str, Vec<u8>, String);

fn case(field: &'static str, sent: impl AsRef<[u8]>, read: impl ToString) -> Case {
    (field, sent.as_ref().into(), read.to_string())
}

fn flawed_text(field: &'static str) -> Vec<Case> {
    vec![
        case(field, CUT_EMOJI, r#""hi �""#),
        case(field, r#""\ude00\ud83d\ud83d\ude00\ud83d\n""#, r#""��😀�\n""#),
        case(field, r#""a\u0000\\u0000\"""#, r#""a�\\u0000\"""#),
        case(field, b"\"caf\xe9 \0\t\xf0\x9f\"", r#""caf� �\t�""#),
    ]
}

fn flawed_numbers(field: &'static str) -> Vec<Case> {
    let read = [("12.5", 13), ("12.0", 12), ("1e3", 1_000), (r#""12""#, 12), ("-0.2", 0)];
    let dropped =
        ["-1", "9223372036854775808", "1e400", "NaN", "-Infinity", r#""n/a""#, "[1]", "{}"];
    let read = read.map(|(sent, read)| case(field, sent, read));
    read.into_iter().chain(dropped.map(|sent| case(field, sent, "null"))).collect()
}

fn flawed_objects(field: &'static str) -> Vec<Case> {
    vec![
        case(field, r#"{"\ud800":1,"\u0000":2,"b":["\udfff"]}"#, r#"{"b":["�"],"�":2}"#),
        case(field, r#"{"a":[NaN,-Infinity,1.10,"NaN"]}"#, r#"{"a":[null,null,1.10,"NaN"]}"#),
        case(field, r#"{"a":"C:\data","b":1}"#, r#"{"a":null,"b":1}"#),
        case(field, nested(33, "1"), nested(32, "null")),
        case(field, nested(50_000, "[1,2]"), nested(32, "null")),
        case(field, [&br#"{"a":""#[..], &vec![0xff; 500_000], br#""}"#].concat(), "null"),
        case(field, "[1]", "null"),
        case(field, r#""text""#, "null"),
    ]
}

fn flawed_telemetry() -> Vec<Case> {
    let long = |length| json!("é".repeat(length));
    let others = vec![
        case("metrics.model_version", long(129).to_string(), long(128)),
        case("metrics.model_version", "4", "null"),
        case("metrics", r#"{"cost":1,"latency_ms":2,"latency_ms":3}"#, r#"{"latency_ms":2}"#),
        case(
            "metrics",
            r#"{"cost":1,"tokens_input":9223372036854775807}"#,
            json!({"tokens_input": i64::MAX}),
        ),
        case("metrics", "[]", "null"),
        case("metrics", "NaN", "null"),
    ];
    let texts = ["metadata.note", "metrics.custom.note", "metrics.model_version"].map(flawed_text);
    let numbers = ["metrics.latency_ms", "metrics.tokens_input", "metrics.tokens_output"];
    let objects = ["metadata", "metrics.custom"].map(flawed_objects);
    [texts.concat(), numbers.map(flawed_numbers).concat(), objects.concat(), others].concat()
}

/// Only a request with the same fingerprint replays, which shows how the flawed one was read.
async fn assert_read_as(request: Request, (field, sent, read): &Case, status: u16) {
    let flawed = with_literal(&request, field, sent);
    let first = flawed.send().await.expect(status);
    assert_eq!(flawed.await.expect(status), first);
    assert_eq!(with_literal(&request, field, read).await.expect(status), first);
}

#[tokio::test]
async fn a_commit_and_an_event_are_booked_once_whatever_their_telemetry() {
    let (app, acme) = App::with_acme().await;
    let cases = flawed_telemetry();
    for case in &cases {
        assert_read_as(acme.commit(&acme.reserve(ACME, 2).await.id(), 1), case, 200).await;
        assert_read_as(acme.event(ACME, 1), case, 201).await;
    }
    let spent = 2 * cases.len() as i64;
    assert_eq!(app.figures(ACME).await, [1_000 - spent, 0, spent, 0]);
}

#[tokio::test]
async fn so_is_an_event_whatever_its_time_and_tags() {
    let (app, acme) = App::with_acme().await;
    let mut cases = flawed_numbers("client_time_ms");
    cases.extend([
        case("client_time_ms", "1800000000000.25", T0),
        case("action.tags", r#"["a\u0000",5,null,["b"],"c"]"#, r#"["a�","c"]"#),
        case(
            "action.tags",
            json!(vec!["a".repeat(65); 11]).to_string(),
            json!(vec!["a".repeat(64); 10]),
        ),
        case("action.tags", r#""prod""#, "null"),
        case("action.policy_keys", "[]", "null"),
    ]);
    for case in &cases {
        assert_read_as(acme.event(ACME, 1), case, 201).await;
    }
    assert_eq!(app.figures(ACME).await[2], cases.len() as i64);
}

#[tokio::test]
async fn every_request_reads_flawed_text_alike() {
    let (_app, acme) = App::with_acme().await;
    let fields = ["action.kind", "action.name", "subject.dimensions.user", "metadata.note"];
    let mut cases = fields.map(flawed_text).concat();
    cases.push(case("subject.dimensions", r#"{"\u0000":"a"}"#, r#"{"�":"a"}"#));
    cases.push(case("action.tags", r#"["\u0000"]"#, r#"["�"]"#));
    for case in &cases {
        assert_read_as(acme.reserve(ACME, 1), case, 200).await;
        assert_read_as(acme.decide(ACME, 1), case, 200).await;
        assert_read_as(acme.event(ACME, 1), case, 201).await;
    }
    for case in flawed_text("metadata.note") {
        assert_read_as(acme.extend(&acme.reserve(ACME, 1).await.id(), 1), &case, 200).await;
    }
}

#[tokio::test]
async fn a_hold_is_released_whatever_the_reason() {
    let (app, acme) = App::with_acme().await;
    let mut cases = flawed_text("reason");
    cases.push(case("reason", json!("é".repeat(257)).to_string(), json!("é".repeat(256))));
    cases.push(case("reason", r#"{"error":"timeout"}"#, "null"));
    for case in &cases {
        assert_read_as(acme.release(&acme.reserve(ACME, 1).await.id()), case, 200).await;
    }
    assert_eq!(app.figures(ACME).await, [1_000, 0, 0, 0]);
}

#[tokio::test]
async fn the_mended_text_is_what_is_kept() {
    let (_app, acme) = App::with_acme().await;
    let held = acme.reserve(ACME, 1).await.id();
    with_literal(&acme.commit(&held, 1), "metadata.note", CUT_EMOJI).await.ok();
    assert_eq!(acme.reservation(&held).await.ok()["committed_metadata"], json!({"note": "hi �"}));
}

#[tokio::test]
async fn what_decides_the_booking_stays_strict_beside_mended_telemetry() {
    let (app, acme) = App::with_acme().await;
    let event = acme.event(ACME, 1).set("metrics.latency_ms", 12.5);
    for (field, sent) in [
        ("actual.amount", "12.5"),
        ("actual.amount", "NaN"),
        ("actual.amount", r#""12""#),
        ("idempotency_key", CUT_EMOJI),
        ("idempotency_key", r#""a\u0000""#),
        ("subject.agent", "NaN"),
        ("subject.agent", CUT_EMOJI),
        ("subject.dimensions.user", "5"),
        ("overage_policy", "NaN"),
        ("surprise", "1"),
    ] {
        with_literal(&event, field, sent).await.invalid(field);
    }
    for broken in [r#"{} "overage_policy":"REJECT""#, "{}}{", r#"{"a":1"#] {
        with_literal(&event, "metadata", broken).await.refused(400, "INVALID_REQUEST");
    }
    let tripling = [&b"\""[..], &vec![0xff; 500_000], b"\""].concat();
    with_literal(&acme.reserve(ACME, 1), "metadata.note", tripling).await.invalid("metadata");
    with_literal(&event, "actual.amount", "1 2").await.expect(400);
    with_literal(&event, "idempotency_key", b"\"\xff\"").await.invalid("idempotency_key");
    with_literal(&event, "subject", r#"{"tenant":"acme"},"subject":{}"#).await.invalid("subject");
    assert_eq!(app.figures(ACME).await, [1_000, 0, 0, 0]);
}
