use cyclesd_pricing::Endpoint::*;
use cyclesd_pricing::{Limits, Refusal, Tier};
use serde_json::{Value, json};

use crate::support::*;

const WINDOW: i64 = 1_000_000;

fn left(microcents: i64) -> Limits {
    Limits { microcents: Some(microcents), tokens: None }
}

#[test]
fn text_is_held_by_its_bytes_at_the_dearest_prices() {
    let long = json!([{"content": [{"type": "text", "cache_control": {"ttl": "1h"}}]}]);
    // Prices are in microcents for a token.
    for (endpoint, fields, input_price, output_price, output) in [
        (ChatCompletions, json!({}), 375, 1500, 64_000),
        (
            ChatCompletions,
            json!({"max_tokens": 10, "max_completion_tokens": 20, "n": 3}),
            375,
            1500,
            60,
        ),
        (ChatCompletions, json!({"model": "tiered", "service_tier": "fast"}), 600, 3000, 64_000),
        (ChatCompletions, json!({"model": "tiered", "service_tier": "flex"}), 375, 1500, 64_000),
        (ChatCompletions, json!({"model": "media"}), 100, 12_000, 64_000),
        (Responses, json!({"prompt_cache_options": {"ttl": "12h"}}), 600, 1500, 64_000),
        (Messages, json!({"max_tokens": 0, "messages": long}), 600, 1500, 0),
        (Messages, json!({"model": "dear", "inference_geo": "us"}), 3300, 16_500, 64_000),
        (
            GenerateContent,
            json!({"generationConfig": {"maxOutputTokens": 7, "candidate_count": 2}}),
            375,
            1500,
            14,
        ),
        (Embeddings, json!({"model": "embed", "input": [[1, 2], [3]]}), 2, 0, 0),
    ] {
        let call = call(endpoint, fields);
        let (hold, input) = (call.hold(), call.body.len() as i64 + 1024);
        let expected = (input + output, input * input_price + output * output_price);
        assert_eq!((hold.tokens, hold.microcents), expected, "{}", call.body);
    }
}

#[test]
fn an_accounts_own_tier_is_held_when_the_request_names_none() {
    let mut call = call(Responses, json!({"model": "tiered", "service_tier": "auto"}));
    call.upstream.default_tier = Tier::Priority;
    assert_eq!(call.hold().microcents, call.input_bound() * 600 + 64_000 * 3000);
}

#[test]
fn what_the_body_does_not_show_is_held_as_a_whole_window() {
    let block = |block: Value| json!({"messages": [{"role": "user", "content": [block]}]});
    let part = |part: Value| json!({"contents": [{"parts": [part]}]});
    for (endpoint, fields, cause) in [
        (ChatCompletions, block(json!({"type": "input_audio"})), "input_audio"),
        (
            ChatCompletions,
            json!({"messages": [{"role": "assistant", "audio": {"id": "a"}}]}),
            "audio",
        ),
        (Responses, json!({"previous_response_id": "r"}), "previous_response_id"),
        (Responses, json!({"input": [{"id": "msg_1"}]}), "item_reference"),
        (Responses, json!({"input": [{"type": "reasoning", "id": "rs_1"}]}), "reasoning"),
        (
            Responses,
            json!({"input": [{"type": "reasoning", "encrypted_content": "a handle"}]}),
            "reasoning",
        ),
        (
            Responses,
            json!({"input": [{"type": "function_call_output", "output": [{"type": "input_file"}]}]}),
            "input_file",
        ),
        (Messages, block(json!({"type": "document", "source": {"type": "base64"}})), "document"),
        (Messages, block(json!({"type": "hologram"})), "hologram"),
        (Messages, json!({"thread": {"type": "continue"}}), "thread"),
        (Messages, json!({"resumption": {"token": "t"}}), "resumption"),
        (GenerateContent, json!({"cached_content": "c"}), "cached_content"),
        (GenerateContent, part(json!({"inlineData": {"mimeType": "audio/wav"}})), "inlineData"),
        (
            GenerateContent,
            part(json!({"functionResponse": {"parts": [{"fileData": {}}]}})),
            "fileData",
        ),
    ] {
        let call = call(endpoint, fields);
        assert_eq!((call.input_bound(), call.quote().holds_window_for()), (WINDOW, Some(cause)));
    }
    let audio =
        call(Responses, json!({"model": "media", "conversation": "c", "max_output_tokens": 1}));
    assert_eq!(audio.hold().microcents, usd("32.00012"));
    assert_eq!(call(Responses, json!({"input": "x".repeat(2_000_000)})).input_bound(), WINDOW);
}

#[test]
fn a_coding_agents_later_turns_are_held_by_their_bytes() {
    let reasoning =
        json!({"type": "reasoning", "id": "rs_1", "encrypted_content": "x".repeat(900)});
    let result = json!({"type": "tool_result", "content": [{"type": "text", "text": "x"}]});
    for call in [
        call(Responses, json!({"input": [reasoning, {"type": "function_call", "id": "fc_1"}]})),
        call(
            Messages,
            json!({"messages": [{"content": [{"type": "thinking"}, result]}],
                              "context_management": {"edits": [{"type": "clear_thinking_20251015"}]}}),
        ),
    ] {
        assert_eq!(call.input_bound(), call.body.len() as i64 + 1024);
    }
}

#[test]
fn an_image_is_held_at_its_most_tokens_whatever_its_bytes() {
    let data = "A".repeat(2_000_000);
    let block = |block: Value| json!([{"content": [block]}]);
    let image = block(json!({"type": "image", "source": {"data": data}}));
    let inline = json!({"inline_data": {"mime_type": "image/png", "data": data}});
    for (endpoint, fields, tokens) in [
        (Messages, json!({"model": "claude-m", "messages": image}), 4784),
        (
            ChatCompletions,
            json!({"messages": block(json!({"type": "image_url", "image_url": {"url": data}}))}),
            48_169,
        ),
        (
            Responses,
            json!({"input": block(json!({"type": "input_image", "file_id": "f"}))}),
            48_169,
        ),
        (GenerateContent, json!({"contents": {"parts": inline}}), 48_169),
        (Embeddings, json!({"input": block(json!({"image_url": data}))}), 48_169),
    ] {
        let text = call(endpoint, fields).input_bound() - tokens - 1024;
        assert!((0..200).contains(&text), "{text}");
    }
    // Text cannot pass itself off as an image's bytes.
    let text = block(json!({"type": "document", "source": {"type": "text", "data": data}}));
    assert_eq!(call(Messages, json!({"messages": text})).input_bound(), WINDOW);
}

#[test]
fn tools_that_the_provider_expands_are_held() {
    let beyond_bytes = |call: Call| call.input_bound() - call.body.len() as i64 - 1024;
    assert_eq!(beyond_bytes(call(Messages, json!({"tools": [{"type": "memory_20250818"}]}))), 2048);
    let (tool, reference) = (json!({"name": "a"}), json!({"type": "tool_reference"}));
    let fields = json!({"tools": [tool], "messages": [{"content": [reference, reference]}]});
    assert_eq!(beyond_bytes(call(Messages, fields)), 2 * tool.to_string().len() as i64);
}

#[test]
fn each_further_pass_is_held_at_its_own_price() {
    let falling_back = call(Messages, json!({"max_tokens": 100, "fallbacks": [{"model": "dear"}]}));
    let input = falling_back.body.len() as i64 + 1024;
    let passes = (input * 375 + 100 * 1500) + ((input + 100) * 3000 + 100 * 15_000);
    assert_eq!(falling_back.hold().microcents, passes);

    let edits = json!({"edits": [{"type": "compact_20260112"}]});
    let compacting = call(Messages, json!({"max_tokens": 100, "context_management": edits}));
    let input = compacting.body.len() as i64 + 1024;
    assert_eq!(compacting.hold().tokens, (input + 64_000) + (input + 64_000 + 100));
}

#[test]
fn admitted_tools_add_the_operators_hold() {
    let with = |kind| call(Responses, json!({"tools": [{"type": kind}]})).admitting_tools("3");
    assert_eq!(with("teleport").try_quote().err(), Some(Refusal::UnknownTool("teleport".into())));
    let (own, hosted) = (with("custom").hold(), with("mcp").hold());
    let shorter = ("custom".len() - "mcp".len()) as i64;
    assert_eq!(hosted.microcents - own.microcents, usd("3") - shorter * 375);
    assert_eq!(hosted.tokens - own.tokens, 1_000_000 - shorter);
}

#[test]
fn a_limit_that_the_hold_needs_must_be_known() {
    let own =
        |fields| call(Responses, fields).with_models(json!({"own": {"input": "1", "output": "1"}}));
    let lacking = |what| Some(Refusal::Incomplete { model: "own".into(), what });
    assert_eq!(own(json!({"model": "own", "max_output_tokens": 9})).try_quote().err(), None);
    assert_eq!(own(json!({"model": "own"})).try_quote().err(), lacking("max_output_tokens"));
    let stored = json!({"model": "own", "max_output_tokens": 9, "conversation": "c"});
    assert_eq!(own(stored).try_quote().err(), lacking("context_window"));
}

#[test]
fn the_cap_is_lowered_to_the_largest_that_fits() {
    let call = call(ChatCompletions, json!({"n": 2, "max_tokens": 5000}));
    let (quote, input) = (call.quote(), call.body.len() as i64 + 1024);
    let cost = |cap: i64| input * 375 + 2 * cap * 1500;
    let fitted = |limits| quote.fit(limits).map(|hold| (hold.cap.unwrap(), hold.lowered));
    assert_eq!(fitted(Limits::default()), Ok((5000, false)));
    assert_eq!(fitted(left(cost(5000))), Ok((5000, false)));
    assert_eq!(fitted(left(cost(5000) - 1)), Ok((4999, true)));
    assert_eq!(fitted(left(cost(1024))), Ok((1024, true)));
    assert_eq!(fitted(left(cost(1024) - 1)).unwrap_err().microcents, cost(1024));
    assert_eq!(fitted(Limits { tokens: Some(input + 4001), ..left(cost(3000)) }), Ok((2000, true)));
}

#[test]
fn the_cap_stays_above_a_thinking_budget_and_a_small_one_stays() {
    let thinking =
        json!({"max_tokens": 9000, "thinking": {"type": "enabled", "budget_tokens": 4000}});
    let gemini =
        |budget| json!({"generationConfig": {"thinkingConfig": {"thinking_budget": budget}}});
    for (endpoint, fields, least) in [
        (Messages, thinking.clone(), Some(4001)),
        (Messages, json!({"max_tokens": 100}), Some(100)),
        (GenerateContent, gemini(2000), Some(2001)),
        (GenerateContent, gemini(-1), Some(1024)),
        (Embeddings, json!({"model": "embed"}), None),
    ] {
        assert_eq!(call(endpoint, fields).quote().fit(left(0)).unwrap_err().cap, least);
    }
    let refusal = call(Messages, thinking).quote().limit_output(4000);
    assert_eq!(refusal, Err(Refusal::ThinkingBudget { limit: 4000, budget: 4000 }));
}

#[test]
fn the_largest_request_does_not_overflow() {
    let fields =
        json!({"model": "own", "n": u32::MAX, "max_tokens": u32::MAX, "models": ["own", "own"]});
    let own = json!({"own": {"input": "1000000", "output": "1000000"}});
    let hold = call(ChatCompletions, fields).with_models(own).hold();
    assert_eq!((hold.microcents, hold.tokens), (i64::MAX, i64::MAX));
}
