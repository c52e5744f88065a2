use cyclesd_pricing::Endpoint::*;
use serde_json::json;

use crate::support::*;

#[test]
fn every_framing_gives_the_usage_and_the_id() {
    for (call, answer) in samples() {
        for end in ["\n", "\r\n", "\r"] {
            for answer in [
                answer.clone(),
                format!("\u{feff}\n{}", answer.replace("data: ", ": hi\nevent: e\ndata:")),
            ] {
                let answer = answer.replace('\n', end);
                assert_eq!(call.cost(&answer), usd("0.0045"), "{answer}");
                assert!(read(&call.quote(), [answer.as_bytes()]).1.id.is_some());
            }
        }
    }
}

#[test]
fn an_answer_cut_anywhere_costs_its_hold_or_its_true_cost() {
    for (call, answer) in samples() {
        let (quote, hold) = (call.quote(), call.hold());
        for length in 0..answer.len() {
            let bill = quote.bill(&hold, &read(&quote, [&answer.as_bytes()[..length]]).1);
            let expected = if bill.estimated { hold.microcents } else { usd("0.0045") };
            assert_eq!(bill.microcents, expected, "{length} bytes of {answer}");
        }
    }
}

#[test]
fn usage_that_is_not_final_or_not_credible_is_estimated() {
    let mut running = chat_text(Some("stop"));
    running["usage"] = json!({"prompt_tokens": 9, "completion_tokens": 1});
    let counts = json!({"input_tokens": 9, "output_tokens": 1});
    for (endpoint, fields, answer) in [
        (ChatCompletions, json!({}), chat_usage(0, 0).to_string()),
        (ChatCompletions, json!({}), json!({"usage": {"prompt_tokens": 9}}).to_string()),
        (
            ChatCompletions,
            json!({}),
            json!({"usage": {"prompt_tokens": 9, "completion_tokens": -1}}).to_string(),
        ),
        (
            ChatCompletions,
            json!({}),
            json!({"choices": [{"message": chat_usage(1, 1)}]}).to_string(),
        ),
        (ChatCompletions, json!({}), sse(&[chat_text(Some("stop"))]) + DONE),
        (ChatCompletions, json!({}), sse(&[chat_usage(9, 0), chat_text(None)])),
        (ChatCompletions, json!({"n": 2}), sse(&[running])),
        (Responses, json!({}), json!({"status": "queued", "usage": counts}).to_string()),
        (Responses, json!({}), sse(&[json!({"response": {"status": "failed", "usage": null}})])),
        (Messages, json!({}), sse(&[message_start(counts), json!({"type": "message_stop"})])),
        (
            StreamGenerateContent,
            json!({}),
            json!([gemini_chunk(1, None), {"error": {}}]).to_string(),
        ),
    ] {
        let call = call(endpoint, fields);
        let (bill, hold) = (call.bill(&answer), call.hold());
        assert_eq!(
            (bill.estimated, bill.microcents, bill.tokens),
            (true, hold.microcents, hold.tokens),
            "{answer}"
        );
    }
}

#[test]
fn an_answer_that_stops_early_has_final_usage() {
    let usage = json!({"input_tokens": 1000, "output_tokens": 0});
    let blocked = json!({"promptFeedback": {"blockReason": "OTHER"}, "usageMetadata": {"promptTokenCount": 1000}});
    for (endpoint, event) in [
        (Responses, json!({"response": {"status": "incomplete", "usage": usage}})),
        (Responses, json!({"response": {"status": "failed", "usage": usage}})),
        (StreamGenerateContent, blocked),
    ] {
        assert_eq!(call(endpoint, json!({})).cost(sse(&[event])), usd("0.003"));
    }
}

#[test]
fn only_the_chunk_with_nothing_but_usage_is_hidden() {
    let call = call(ChatCompletions, json!({"stream": true}));
    let (mut with_text, mut with_error) = (chat_text(Some("stop")), chat_usage(1, 1));
    with_text["usage"] = with_error["usage"].clone();
    with_error["error"] = json!({"message": "no"});
    let large = json!({"choices": [{"delta": {"content": "x".repeat(40_000)}}]});
    let before =
        ": hi\n\n".to_owned() + &sse(&[json!({"choices": []}), with_text, with_error, large]);
    let usage = format!(
        "id: 7\ndata: {}\n\n",
        format!("{:#}", chat_usage(1000, 100)).replace('\n', "\ndata: ")
    );
    for end in ["\n", "\r\n", "\r"] {
        let (seen, bill) =
            call.relay([&before, &usage, DONE, "data: cut"].concat().replace('\n', end));
        assert_eq!(seen, [&before, DONE, "data: cut"].concat().replace('\n', end).into_bytes());
        assert_eq!(bill.microcents, usd("0.0045"));
    }
}

#[test]
fn nothing_waits_longer_than_it_must() {
    let event = sse(&[chat_text(None)]).replace('\n', "\r\n");
    let (start, rest) = event.as_bytes().split_at(9);
    let mut passing = call(Messages, json!({"stream": true})).quote().reader();
    assert!(!passing.filters() && std::ptr::eq(passing.feed(start), start));

    let mut hiding = call(ChatCompletions, json!({"stream": true})).quote().reader();
    assert!(hiding.filters() && hiding.feed(start).is_empty());
    assert_eq!(hiding.feed(rest), event.as_bytes());
    let endless = [b'x'; 20_000];
    assert_eq!(hiding.feed(&endless), endless);
}

#[test]
fn usage_is_found_after_a_large_answer() {
    let output = json!([{"type": "message", "content": "\\\"".repeat(200_000)}]);
    let response = json!({"output": output, "usage": {"input_tokens": 1000, "output_tokens": 100}});
    assert_eq!(
        call(Responses, json!({})).cost(sse(&[json!({"response": response})])),
        usd("0.0045")
    );
    let vectors =
        json!({"data": [{"embedding": vec![0.5; 100_000]}], "usage": {"prompt_tokens": 50}});
    assert_eq!(call(Embeddings, json!({"model": "embed"})).cost(vectors), 100);
}
