use cyclesd_pricing::Bill;
use cyclesd_pricing::Endpoint::*;
use serde_json::json;

use crate::support::*;

/// Each line as its item, quantity and microcents.
fn lines(bill: &Bill) -> Vec<(&str, u64, i64)> {
    bill.lines.iter().map(|line| (line.item.name(), line.quantity, line.microcents)).collect()
}

#[test]
fn openais_details_are_inside_its_totals() {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 50,
                       "prompt_tokens_details": {"cached_tokens": 20, "audio_tokens": 10},
                       "completion_tokens_details": {"reasoning_tokens": 5, "audio_tokens": 15}});
    let bill = call(ChatCompletions, json!({"model": "media"})).bill(json!({"usage": usage}));
    let expected = [
        ("input", 70, 7000),
        ("cache_read", 20, 200),
        ("audio_input", 10, 32_000),
        ("output", 30, 30_000),
        ("reasoning", 5, 5500),
        ("audio_output", 15, 96_000),
    ];
    assert_eq!((lines(&bill), bill.tokens), (expected.into(), 150));

    let split = json!({"ttl_30m_tokens": 10, "ttl_12h_tokens": 20});
    let usage = json!({"input_tokens": 31, "output_tokens": 0,
                       "input_tokens_details": {"cache_write_tokens": 30, "cache_write_tokens_details": split}});
    let bill = call(Responses, json!({})).bill(json!({"usage": usage}));
    assert_eq!(
        lines(&bill),
        [("input", 1, 300), ("cache_write", 10, 3750), ("cache_write_long", 20, 12_000)]
    );
}

#[test]
fn geminis_cache_is_inside_its_prompt_and_the_rest_beside() {
    let audio = |count| json!([{"modality": "AUDIO", "tokenCount": count}, {"modality": "TEXT"}]);
    let usage = json!({"promptTokenCount": 100, "cachedContentTokenCount": 30, "toolUsePromptTokenCount": 7,
                       "promptTokensDetails": audio(25), "cacheTokensDetails": audio(10),
                       "candidatesTokenCount": 9, "thoughtsTokenCount": 2,
                       "candidatesTokensDetails": [{"modality": "IMAGE", "tokenCount": 8}]});
    let grounded = json!([{"groundingMetadata": {"webSearchQueries": ["a", "", "b"]}}]);
    let call = Call { path_model: Some("media"), ..call(GenerateContent, json!({})) };
    let expected = [
        ("input", 62, 6200),
        ("cache_read", 20, 200),
        ("audio_input", 15, 48_000),
        ("audio_cache_read", 10, 2000),
        ("output", 1, 1000),
        ("reasoning", 2, 2200),
        ("image_output", 8, 96_000),
        ("web_search", 2, usd("0.02")),
    ];
    assert_eq!(
        lines(&call.bill(json!({"candidates": grounded, "usageMetadata": usage}))),
        expected
    );
}

#[test]
fn compatible_servers_are_read_in_their_own_ways() {
    let call = call(ChatCompletions, json!({"stream": true}));
    let ending = |extra: &str, usage| {
        let mut event = chat_text(Some("stop"));
        event[extra] = usage;
        call.bill(sse(&[event]))
    };
    let deepseek =
        json!({"prompt_tokens": 9, "completion_tokens": 0, "prompt_cache_hit_tokens": 4});
    assert_eq!(lines(&ending("usage", deepseek)), [("input", 5, 1500), ("cache_read", 4, 120)]);
    let groq = json!({"usage": {"prompt_tokens": 1, "completion_tokens": 1}});
    assert_eq!(lines(&ending("x_groq", groq)), [("input", 1, 300), ("output", 1, 1500)]);
    let gemini = json!({"prompt_tokens": 35, "completion_tokens": 12, "total_tokens": 109});
    assert_eq!(lines(&ending("usage", gemini))[2], ("reasoning", 62, 93_000));
}

#[test]
fn only_openrouter_is_believed_about_the_cost() {
    let request = || call(ChatCompletions, json!({"model": "openai/m"}));
    let mut answer = chat_usage(1000, 100);
    answer["usage"]["cost"] = 0.0041.into();
    assert_eq!(request().cost(&answer), usd("0.0045"));
    assert_eq!(lines(&request().at("openrouter.ai").bill(&answer))[2], ("adjustment", 1, -40_000));
    answer["usage"]["is_byok"] = true.into();
    answer["usage"]["cost_details"] = json!({"upstream_inference_cost": 0.07});
    assert_eq!(request().at("openrouter.ai").cost(&answer), usd("0.0741"));
}

#[test]
fn unsplit_writes_cost_the_longest_time_asked_for() {
    let stream = sse(&[
        message_start(
            json!({"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 10,
                             "cache_creation": {"ephemeral_5m_input_tokens": 10}}),
        ),
        message_delta(json!({"output_tokens": 0, "cache_creation_input_tokens": 30})),
    ]);
    let asking = |ttl| call(Messages, json!({"cache_control": {"ttl": ttl}})).bill(&stream);
    assert_eq!(lines(&asking("5m")), [("cache_write", 30, 11_250)]);
    assert_eq!(lines(&asking("1h")), [("cache_write", 10, 3750), ("cache_write_long", 20, 12_000)]);
}

#[test]
fn the_answer_decides_the_tier_and_the_region() {
    for (asked, answered, dollars) in [
        ("priority", "default", "0.3"),
        ("auto", "priority", "0.6"),
        ("flex", "flex", "0.15"),
        ("priority", "auto", "0.6"),
    ] {
        let mut answer = chat_usage(100_000, 0);
        answer["service_tier"] = answered.into();
        let call = call(ChatCompletions, json!({"model": "tiered", "service_tier": asked}));
        assert_eq!(call.cost(answer), usd(dollars), "{asked}, {answered}");
    }
    let usage = json!({"input_tokens": 100_000, "output_tokens": 0, "speed": "fast", "inference_geo": "us"});
    assert_eq!(
        call(Messages, json!({"model": "tiered"})).cost(json!({"usage": usage})),
        usd("0.66")
    );
    assert!(
        call(Messages, json!({})).bill(json!({"usage": usage})).estimated,
        "`m` has no fast price"
    );
    let regional = call(ChatCompletions, json!({})).at("eu.api.openai.com");
    assert_eq!(regional.cost(chat_usage(100_000, 0)), usd("0.33"));
}

#[test]
fn long_context_begins_above_its_threshold_and_counts_the_cache() {
    let cost = |cached| {
        let usage =
            json!({"input_tokens": 100_000, "cache_read_input_tokens": cached, "output_tokens": 0});
        call(Messages, json!({"model": "tiered"})).cost(json!({"usage": usage}))
    };
    assert_eq!((cost(100_000), cost(100_001)), (usd("0.33"), usd("2.00001")));
}

#[test]
fn a_call_is_rounded_up_once() {
    // A token costs 0.4 microcents.
    let cost = |input, output| {
        call(ChatCompletions, json!({"model": "tiny"})).cost(chat_usage(input, output))
    };
    assert_eq!([cost(1, 0), cost(1, 1), cost(2, 1), cost(4, 1)], [1, 1, 2, 2]);
}

#[test]
fn an_advisor_costs_its_own_price() {
    let tools = json!([{"type": "advisor_20260301", "model": "dear"}]);
    let call = call(Messages, json!({"tools": tools})).admitting_tools("1");
    let advised_by = |model| {
        let advice = json!({"type": "advisor_message", "model": model, "input_tokens": 1, "output_tokens": 0});
        call.bill(json!({"usage": {"input_tokens": 1, "output_tokens": 0, "iterations": [advice]}}))
    };
    let bill = advised_by("dear-20270101");
    assert_eq!(
        (lines(&bill), &*bill.lines[1].model),
        (vec![("input", 1, 300), ("input", 1, 3000)], "dear")
    );
    assert!(advised_by("a-stranger").estimated);
}

#[test]
fn hosted_tools_cost_their_fees() {
    let call = call(Responses, json!({"tools": [{"type": "web_search"}]})).admitting_tools("1");
    let answer = |items: &[&str], billed: Option<u32>| {
        json!({"output": Vec::from_iter(items.iter().map(|item| json!({"type": item}))),
               "tool_usage": billed.map(|count| json!({"web_search": {"num_requests": count}})),
               "usage": {"input_tokens": 1000, "output_tokens": 100}})
    };
    let items = ["web_search_call", "web_search_call", "file_search_call"];
    assert_eq!(call.cost(answer(&items, None)), usd("0.027"));
    assert_eq!(call.cost(answer(&items, Some(1))), usd("0.017"));
    let bill = call.bill(answer(&["image_generation_call"], None));
    assert_eq!((bill.microcents, bill.estimated), (usd("1.0045"), true));
}

#[test]
fn an_overrun_is_billed_even_if_the_answer_is_cut() {
    let call = call(Messages, json!({"max_tokens": 1}));
    let bill =
        call.bill(sse(&[message_start(json!({"input_tokens": 1_000_000, "output_tokens": 0}))]));
    assert_eq!((bill.microcents, bill.tokens, bill.estimated), (usd("3"), 1_000_000, true));
}
