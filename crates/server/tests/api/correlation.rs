//! Request and trace ids. That every response has both is checked by the test client.

use std::collections::BTreeSet;

use crate::harness::*;

const W3C: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const FLAT: &str = "0af7651916cd43dd8448eb211c80319c";
const ZERO: &str = "00000000000000000000000000000000";
const SPAN: &str = "00f067aa0ba902b7";

#[tokio::test]
async fn the_trace_id_comes_from_traceparent_else_the_flat_header_else_the_server() {
    let (app, acme) = App::with_acme().await;
    let valid = format!("00-{W3C}-{SPAN}-01");
    let upper = FLAT.to_uppercase();
    let mut generated = BTreeSet::from([W3C, FLAT, ZERO].map(String::from));

    for (traceparent, flat, expected) in [
        (valid.as_str(), "", Some(W3C)),
        (&valid, FLAT, Some(W3C)),
        (&format!("00-{W3C}-{SPAN}-00"), "nonsense", Some(W3C)),
        ("", FLAT, Some(FLAT)),
        ("nonsense", FLAT, Some(FLAT)),
        (&format!("01-{W3C}-{SPAN}-01"), FLAT, Some(FLAT)),
        (&format!("00-{ZERO}-{SPAN}-01"), FLAT, Some(FLAT)),
        (&format!("00-{W3C}-0000000000000000-01"), FLAT, Some(FLAT)),
        (&format!("00-{W3C}-{SPAN}-zz"), FLAT, Some(FLAT)),
        (&format!("{valid}-extra"), FLAT, Some(FLAT)),
        (&valid.to_uppercase(), FLAT, Some(FLAT)),
        ("", "", None),
        ("", ZERO, None),
        ("", &upper, None),
        ("", &FLAT[1..], None),
        ("é", &"é".repeat(16), None),
    ] {
        for (request, status) in [
            (acme.decide(ACME, 1), 200),
            (app.anonymous.decide(ACME, 1), 401),
            (app.admin.get("/v1/admin/nothing"), 404),
        ] {
            let request = request.header("traceparent", traceparent);
            let answer = request.header("X-Cycles-Trace-Id", flat).await;
            answer.expect(status);
            let id = answer.header("X-Cycles-Trace-Id").unwrap();
            if let Some(expected) = expected {
                assert_eq!(id, expected, "{traceparent} and {flat}");
            } else {
                assert_eq!(format!("{:032x}", u128::from_str_radix(id, 16).unwrap()), id);
                assert!(generated.insert(id.into()), "{id} is not new");
            }
        }
    }
}

#[tokio::test]
async fn every_request_has_its_own_id_and_a_replay_is_a_request() {
    let (_app, acme) = App::with_acme().await;
    let answers = at_once(vec![acme.reserve(ACME, 1); 3]).await;
    let ids: BTreeSet<_> = answers.iter().map(|answer| answer.header("X-Request-Id")).collect();
    assert_eq!(ids.len(), 3);
}
