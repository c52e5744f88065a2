//! Faults that other gateways have had, as far as they concern pricing. Prices are $3 in, $15 out
//! and $3.75 for a cache write.

use cyclesd_pricing::Endpoint::*;
use cyclesd_pricing::{Api, Failure, Limits, Refusal, Route};
use serde_json::json;

use crate::support::*;

#[test]
fn holds_that_are_taken_in_turn_never_pass_the_budget() {
    for (each, budget, forwarded) in [("100", "1", 10), ("60", "0.1", 1)] {
        let models = json!({"own": {"input": "0", "output": each}});
        let quote =
            call(Messages, json!({"model": "own", "max_tokens": 1000})).with_models(models).quote();
        let mut left = usd(budget);
        let holds = (0..50).filter_map(|_| {
            let hold = quote.fit(Limits { microcents: Some(left), tokens: None }).ok()?;
            left -= hold.microcents;
            Some(hold)
        });
        assert_eq!(holds.count(), forwarded);
    }
}

#[test]
fn the_hold_knows_of_long_context() {
    let request = json!({"model": "tiered", "max_tokens": 1000, "messages": "x".repeat(300_000)});
    assert!(call(Messages, request).hold().microcents >= usd("3.045"));
}

#[test]
fn a_long_write_and_long_context_stack() {
    let usage = json!({"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 250_000,
                       "cache_creation": {"ephemeral_1h_input_tokens": 250_000}});
    assert_eq!(call(Messages, json!({"model": "tiered"})).cost(json!({"usage": usage})), usd("3"));
}

#[test]
fn a_response_cannot_be_polled_and_billed_again() {
    let background = call(Responses, json!({"background": true}));
    assert_eq!(background.try_quote().err(), Some(Refusal::Background));
    assert!(Route::of(Api::OpenAi, "GET", "/v1/responses/resp_1").is_err());
}

#[test]
fn a_websocket_is_not_served() {
    assert!(Route::of(Api::OpenAi, "GET", "/v1/responses").is_err());
    assert_eq!(Failure::WebSocket.reply(Api::OpenAi, "", None).status, 426);
}

#[test]
fn reading_on_after_the_client_left_finds_the_usage() {
    let stream = sse(&[chat_text(None), chat_text(Some("stop")), chat_usage(1000, 2000)]);
    assert_eq!(call(ChatCompletions, json!({"stream": true})).cost(stream), usd("0.033"));
}

#[test]
fn opening_usage_is_not_final() {
    let call = call(Messages, json!({"stream": true, "max_tokens": 4000}));
    let bill = call.bill(sse(&[message_start(json!({"input_tokens": 1000, "output_tokens": 1}))]));
    assert!(bill.estimated && bill.microcents >= usd("0.063"));
    assert_eq!(bill.microcents, call.hold().microcents);
}

#[test]
fn usage_that_the_client_declined_is_asked_for_and_hidden() {
    let call =
        call(ChatCompletions, json!({"stream": true, "stream_options": {"include_usage": false}}));
    assert!(call.forwarded(None).contains(r#""include_usage":true"#));
    let text = sse(&[chat_text(Some("stop"))]);
    let (seen, bill) = call.relay([&text, &sse(&[chat_usage(1000, 100)]), DONE].concat());
    assert_eq!((seen, bill.microcents), ((text + DONE).into_bytes(), usd("0.0045")));
}

#[test]
fn a_compressed_answer_is_not_free() {
    let call = call(ChatCompletions, json!({"stream": true}));
    let gzip = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x03\0\0\0\0\0\0\0\0\0";
    let (seen, bill) = call.relay(gzip);
    assert_eq!(
        (&seen[..], bill.microcents, bill.estimated),
        (&gzip[..], call.hold().microcents, true)
    );
}

#[test]
fn running_totals_are_not_added() {
    let stream = sse(&[
        message_start(json!({"input_tokens": 0, "output_tokens": 1})),
        message_delta(json!({"output_tokens": 15})),
    ]);
    assert_eq!(call(Messages, json!({})).bill(stream).tokens, 15);
}

#[test]
fn input_in_the_delta_counts() {
    let stream = sse(&[
        message_start(json!({"input_tokens": 9, "output_tokens": 1})),
        message_delta(
            json!({"input_tokens": 4522, "cache_creation_input_tokens": 4511, "output_tokens": 5}),
        ),
    ]);
    assert_eq!(call(Messages, json!({})).cost(stream), usd("0.03055725"));
}

#[test]
fn compaction_counts() {
    let compaction = json!({"type": "compaction", "input_tokens": 55_196, "output_tokens": 125});
    let message = json!({"type": "message", "input_tokens": 220, "output_tokens": 8});
    for iterations in [json!([compaction]), json!([compaction, message])] {
        let usage = json!({"input_tokens": 220, "output_tokens": 8, "iterations": iterations});
        assert_eq!(call(Messages, json!({})).cost(json!({"usage": usage})), usd("0.168243"));
    }
}

#[test]
fn geminis_thoughts_count() {
    let usage =
        json!({"promptTokenCount": 55_021, "candidatesTokenCount": 923, "thoughtsTokenCount": 785});
    assert_eq!(
        call(GenerateContent, json!({})).cost(json!({"usageMetadata": usage})),
        usd("0.190683")
    );
}
