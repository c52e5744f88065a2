//! Damaged requests and answers. `PROPTEST_CASES` sets the number of cases.

use cyclesd_pricing::Endpoint::*;
use cyclesd_pricing::{Edit, Limits, Refusal};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use crate::support::*;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "", "", " ", "\"", "\\", "\\\"", "{", "}", "[", "]", ",", ":", "\n", "\r", "\n\n", "0", "9", "-", "null", "é",
    "4294967295", "data:", "[DONE]", r#""usage":{"prompt_tokens":1,"completion_tokens":1},"#, r#""n":2,"#,
    r#""max_tokens":0,"#, r#""stream_options":null,"#, r#""generation_config":{},"#,
];

#[rustfmt::skip]
const REQUESTS: &[(cyclesd_pricing::Endpoint, &str)] = &[
    (ChatCompletions, r#"{"model":"m","stream":true,"messages":[{"role":"user","content":"a\"b\\"}]}"#),
    (ChatCompletions, r#"{"model":"deep","max_completion_tokens":9000,"stream":true,"stream_options":{}}"#),
    (Responses, r#"{"model":"tiered","input":[{"type":"input_image","image_url":"x"}],"tools":[{"name":"a"}]}"#),
    (Messages, r#"{"model":"m","max_tokens":9000,"thinking":{"budget_tokens":2000},"system":[]}"#),
    (GenerateContent, r#"{"contents":[{"parts":[{"text":"a"}]}],"generationConfig":{"candidateCount":2}}"#),
];

type Damage = Vec<(Index, usize, &'static str)>;

fn damage(most: usize) -> impl Strategy<Value = Damage> {
    vec((any::<Index>(), 0..3_usize, select(PIECES)), 0..=most)
}

fn damaged(text: &str, damage: Damage) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (place, removed, piece) in damage {
        let start = place.index(bytes.len() + 1);
        bytes.splice(start..bytes.len().min(start + removed), piece.bytes());
    }
    bytes
}

/// Without what the edits may change.
fn remainder(mut body: Value) -> Value {
    let edited = ["max_tokens", "max_completion_tokens", "max_output_tokens", "stream_options"];
    let is_kept = |key: &str| !edited.contains(&key) && !key.starts_with("generation");
    body.as_object_mut().unwrap().retain(|key, _| is_kept(key));
    body
}

proptest! {
    #![proptest_config(Config {
        cases: 3_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn an_answer_reads_the_same_however_it_is_split(
        sample in any::<Index>(),
        damage in damage(4),
        cuts in vec(any::<Index>(), 0..8),
    ) {
        let (call, answer) = &samples()[sample.index(samples().len())];
        let (quote, answer) = (call.quote(), damaged(answer, damage));
        let mut cuts: Vec<_> = cuts.iter().map(|cut| cut.index(answer.len() + 1)).collect();
        cuts.extend([0, answer.len()]);
        cuts.sort();
        let whole = read(&quote, [&answer[..]]);
        prop_assert_eq!(&whole, &read(&quote, cuts.windows(2).map(|cut| &answer[cut[0]..cut[1]])));
        if quote.reader().filters() {
            let mut given = answer.iter();
            prop_assert!(whole.0.iter().all(|byte| given.any(|other| other == byte)));
        } else {
            prop_assert_eq!(&whole.0, &answer);
        }
        let bill = quote.bill(&quote.hold(), &whole.1);
        prop_assert!(bill.microcents > 0);
        prop_assert_eq!(bill.microcents, bill.lines.iter().map(|line| line.microcents).sum::<i64>());
    }

    #[test]
    fn a_forwarded_request_needs_no_more_than_its_hold(
        (endpoint, body) in select(REQUESTS),
        damage in damage(2),
        left in 0..100_000_000_i64,
    ) {
        let call = raw(endpoint, &String::from_utf8_lossy(&damaged(body, damage)));
        let parsed = serde_json::from_str::<Value>(&call.body).ok().filter(Value::is_object);
        let quote = call.try_quote();
        if parsed.is_some() {
            prop_assert!(!matches!(quote, Err(Refusal::Malformed { .. })), "{:?}", quote);
        }
        let Ok(quote) = quote else { return Ok(()) };
        let Ok(hold) = quote.fit(Limits { microcents: Some(left), tokens: None }) else { return Ok(()) };
        prop_assert!(hold.microcents <= left);

        let edited = Edit::apply(&call.request().unwrap().edits(&quote, &hold), call.body.as_bytes());
        let forwarded = raw(endpoint, str::from_utf8(&edited).unwrap());
        prop_assert_eq!(forwarded.hold().cap, hold.cap);
        prop_assert_eq!(&forwarded.forwarded(None), &forwarded.body);
        if let Some(parsed) = parsed {
            prop_assert_eq!(remainder(serde_json::from_slice(&edited).unwrap()), remainder(parsed));
        }
    }
}
