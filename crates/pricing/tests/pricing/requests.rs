use cyclesd_pricing::Endpoint::*;
use cyclesd_pricing::{Api, Refusal, Request, Route, forwarded_query};
use serde_json::json;

use crate::support::*;

#[test]
fn only_the_listed_paths_are_served() {
    let billed = |endpoint, model| Some(Route::Billed { endpoint, model });
    let free = Some(Route::Free);
    for (api, line, route) in [
        (Api::OpenAi, "POST /v1/chat/completions", billed(ChatCompletions, None)),
        (Api::OpenAi, "POST /v1beta/openai/chat/completions", billed(ChatCompletions, None)),
        (Api::OpenAi, "POST /responses", billed(Responses, None)),
        (Api::OpenAi, "POST /openai/deployments/d-1/embeddings", billed(Embeddings, Some("d-1"))),
        (Api::OpenAi, "POST /v1/responses/input_tokens", free),
        (Api::OpenAi, "GET /api/v1/models", free),
        (Api::OpenAi, "GET /v1/models/gpt-5.5", free),
        (Api::OpenAi, "DELETE /v1/models/gpt-5.5", None),
        (Api::OpenAi, "GET /v1/chat/completions", None),
        (Api::OpenAi, "POST /v1/responses/compact", None),
        (Api::OpenAi, "POST /v1/messages", None),
        (Api::OpenAi, "GET /v1/models/..", None),
        (Api::OpenAi, "GET /v1/models/a%2f..%2f..%2ffiles", None),
        (Api::OpenAi, "POST /openai/deployments/../chat/completions", None),
        (Api::Anthropic, "POST /v1/messages", billed(Messages, None)),
        (Api::Anthropic, "POST /v1/messages/count_tokens", free),
        (Api::Anthropic, "POST /v1/messages/batches", None),
        (
            Api::Gemini,
            "POST /v1beta/models/g-2.5:generateContent",
            billed(GenerateContent, Some("g-2.5")),
        ),
        (
            Api::Gemini,
            "POST /v1/models/g:streamGenerateContent",
            billed(StreamGenerateContent, Some("g")),
        ),
        (Api::Gemini, "POST /v1beta/models/g:countTokens", free),
        (Api::Gemini, "POST /v1beta/models/a/b:countTokens", None),
        (Api::Gemini, "POST /v1beta/models/g:batchGenerateContent", None),
        (Api::Gemini, "GET /v1beta/models/g:generateContent", None),
    ] {
        let (method, path) = line.split_once(' ').unwrap();
        assert_eq!(Route::of(api, method, path).ok(), route, "{line}");
    }
    assert_eq!(
        forwarded_query("key=secret&alt=sse&%6bey=secret&fields=a&beta=true"),
        "alt=sse&beta=true"
    );
}

#[test]
fn what_has_no_bound_is_refused() {
    let tools = |tool| json!({"tools": [tool]});
    let addition =
        json!({"type": "tool_addition", "tool": {"definition": {"type": "web_fetch_20250910"}}});
    for (endpoint, fields, code) in [
        (ChatCompletions, json!({"model": "nameless"}), "unpriced_model"),
        (ChatCompletions, json!({"models": ["nameless"]}), "unpriced_model"),
        (ChatCompletions, json!({"model": "embed"}), "incomplete_model"),
        (ChatCompletions, json!({"service_tier": "priority"}), "unpriced_tier"),
        (ChatCompletions, json!({"service_tier": "platinum"}), "unpriced_tier"),
        (ChatCompletions, json!({"model": null}), "invalid_field"),
        (ChatCompletions, json!({"max_tokens": -1}), "invalid_field"),
        (ChatCompletions, json!({"n": "5"}), "invalid_field"),
        (ChatCompletions, json!({"stream": "true"}), "invalid_field"),
        (ChatCompletions, tools(json!({"name": "a", "function": {"name": "b"}})), "invalid_field"),
        (ChatCompletions, json!({"n_predict": 40}), "cap_overridden"),
        (Responses, json!({"max_tokens": 40}), "cap_overridden"),
        (ChatCompletions, json!({"Max_Tokens": 40}), "cap_overridden"),
        (ChatCompletions, json!({"max_to\u{212a}ens": 40}), "cap_overridden"),
        (ChatCompletions, json!({"web_search_options": {}}), "provider_side_tool"),
        (ChatCompletions, json!({"model": "gpt-4o-search-preview"}), "provider_side_tool"),
        (Responses, tools(json!({"type": "web_search_2025_08_26"})), "provider_side_tool"),
        (Responses, tools(json!({"type": "tool_search"})), "provider_side_tool"),
        (
            Responses,
            tools(json!({"type": "shell", "environment": {"type": "container_auto"}})),
            "provider_side_tool",
        ),
        (
            Responses,
            tools(json!({"type": "namespace", "tools": [{"type": "mcp"}]})),
            "provider_side_tool",
        ),
        (
            Responses,
            json!({"input": [{"type": "additional_tools", "tools": [{"type": "mcp"}]}]}),
            "provider_side_tool",
        ),
        (Responses, json!({"reasoning": {"mode": "pro"}}), "provider_side_tool"),
        (
            Responses,
            json!({"input": [{"type": "configuration_update", "reasoning": {"mode": "pro"}}]}),
            "provider_side_tool",
        ),
        (Responses, json!({"multi_agent": {"enabled": true}}), "provider_side_tool"),
        (Responses, json!({"prompt": {"id": "p"}}), "cap_overridden"),
        (Responses, tools(json!({"type": "teleport"})), "unknown_tool"),
        (Messages, json!({"messages": [{"content": [addition]}]}), "provider_side_tool"),
        (Messages, json!({"mcp_servers": [{}]}), "provider_side_tool"),
        (Messages, json!({"speed": "fast"}), "unpriced_tier"),
        (Messages, json!({"fallbacks": "default"}), "cap_overridden"),
        (Messages, json!({"fallbacks": [{"model": "m", "max_tokens": 9}]}), "cap_overridden"),
        (GenerateContent, json!({"tools": {"google_search": {}}}), "provider_side_tool"),
        (GenerateContent, tools(json!({"teleport": {}})), "unknown_tool"),
        (GenerateContent, json!({"generationConfig": [{}]}), "invalid_field"),
        (
            GenerateContent,
            json!({"generationConfig": {}, "generation_config": {}}),
            "duplicate_key",
        ),
        (
            GenerateContent,
            json!({"generationConfig": {"maxOutputTokens": 1, "max_output_tokens": 9}}),
            "duplicate_key",
        ),
    ] {
        let call = call(endpoint, fields);
        assert_eq!(
            call.try_quote().err().map(|refusal| refusal.code()),
            Some(code),
            "{}",
            call.body
        );
    }
}

#[test]
fn unknown_and_unset_fields_pass() {
    for (endpoint, fields) in [
        (
            ChatCompletions,
            json!({"brand_new": {"max_tokens": -1}, "n_predict": null, "plugins": []}),
        ),
        (ChatCompletions, json!({"service_tier": "auto", "stream": null, "tools": null})),
        (
            Responses,
            json!({"background": false, "stream_options": {}, "multi_agent": {"enabled": false}}),
        ),
        (
            Responses,
            json!({"tools": [{"type": "tool_search", "execution": "client"}, {"type": "shell"}]}),
        ),
        (Messages, json!({"service_tier": "standard_only", "mcp_servers": [], "container": null})),
        (GenerateContent, json!({"tools": [{"googleSearch": null}], "serviceTier": "UNSPECIFIED"})),
    ] {
        assert_eq!(call(endpoint, fields).try_quote().err(), None);
    }
}

#[test]
fn a_body_must_be_one_plain_object() {
    let wide: String = (0..100_001).map(|key| format!(r#""{key}":0,"#)).collect();
    for (body, message) in [
        ("", "expected { at byte 0"),
        ("[]", "expected { at byte 0"),
        (r#"{"model":"m"}{"model":"dear"}"#, "expected the end at byte 13"),
        (r#"{"model":"m",}"#, "expected a string at byte 13"),
        (r#"{"model":"m\"}"#, "a string that ends"),
        (r#"{"model":"m"/*,"n":9*/}"#, "a comma or }"),
        (r#"{"model":"m","a":nope}"#, "a value"),
        (r#"{"model":"m","mod\u0065l":"dear"}"#, "\"model\" occurs twice"),
        (r#"{"model":"m","a":[{"b":{"c":1,"d":1,"c":1}}]}"#, "\"c\" occurs twice"),
        (&format!(r#"{{"messages":{}"#, "[".repeat(100_000)), "128 levels"),
        (&format!(r#"{{"messages":{}"#, r#"{"content":"#.repeat(100_000)), "128 levels"),
        (&format!(r#"{{{wide}"model":"m"}}"#), "100000 keys"),
        (&format!(r#"{{"tools":[{}{{}}]}}"#, "{},".repeat(10_000)), "10000 tools"),
    ] {
        let error = raw(ChatCompletions, body).request().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let error = Request::read(Messages, None, b"{\"a\":\"\xff\"}").unwrap_err();
    assert_eq!(error, Refusal::Malformed { at: 6, expected: "UTF-8" });
    // JavaScript writes this when it cuts a text inside a character.
    assert!(raw(Messages, r#"{"model":"m","system":"\ud83d \\"}"#).request().is_ok());
}

#[test]
fn a_request_names_its_tools() {
    for (endpoint, fields, names) in [
        (
            ChatCompletions,
            json!({"functions": [{"name": "a"}], "tools": [{"type": "custom", "custom": {"name": "b"}}]}),
            "a b",
        ),
        (
            Responses,
            json!({"tools": [{"type": "namespace", "name": "n", "tools": [{"name": "a"}]}, {"type": "web_search"}]}),
            "a web_search",
        ),
        (
            Messages,
            json!({"tools": [{"name": "a", "input_schema": {"name": "x"}}, {"type": "bash_20250124", "name": "bash"}]}),
            "a bash",
        ),
        (
            GenerateContent,
            json!({"tools": [{"function_declarations": [{"name": "a"}]}, {"url_context": {}}]}),
            "a urlContext",
        ),
    ] {
        assert_eq!(
            call(endpoint, fields).request().unwrap().tools().collect::<Vec<_>>().join(" "),
            names
        );
    }
}

#[test]
fn a_request_names_its_user_and_session() {
    let packed = json!({"device_id": "d", "account_uuid": "", "session_id": "s"}).to_string();
    for (endpoint, fields, header, expected) in [
        (
            ChatCompletions,
            json!({"user": "a\"b", "safety_identifier": "c"}),
            "",
            (Some("a\"b"), None),
        ),
        (Responses, json!({"safety_identifier": "c"}), "session-id", (Some("c"), Some("h"))),
        (Responses, json!({"user": ""}), "", (None, None)),
        (Messages, json!({"metadata": {"user_id": "u"}}), "", (Some("u"), None)),
        (Messages, json!({"metadata": {"user_id": packed}}), "", (Some("d"), Some("s"))),
        (
            Messages,
            json!({"metadata": {"user_id": packed}}),
            "x-claude-code-session-id",
            (Some("d"), Some("h")),
        ),
    ] {
        let call = call(endpoint, fields);
        let request = call.request().unwrap();
        assert_eq!(
            (request.user(), request.session(|name| (name == header).then_some("h"))),
            expected
        );
    }
}

#[test]
fn edits_change_nothing_else() {
    for (endpoint, body, cap, forwarded) in [
        (ChatCompletions, r#" { "model" : "m" } "#, None, r#" { "model" : "m" } "#),
        (
            ChatCompletions,
            r#"{"model":"m"}"#,
            Some(9),
            r#"{"max_completion_tokens":9,"model":"m"}"#,
        ),
        (
            ChatCompletions,
            r#"{"model":"m","max_tokens": 50 }"#,
            Some(9),
            r#"{"model":"m","max_tokens": 9 }"#,
        ),
        (
            ChatCompletions,
            r#"{"model":"m","max_tokens":5}"#,
            Some(9),
            r#"{"model":"m","max_tokens":5}"#,
        ),
        (
            ChatCompletions,
            r#"{"max_completion_tokens":50,"model":"m","max_tokens":null}"#,
            Some(9),
            r#"{"max_completion_tokens":9,"model":"m","max_tokens":null}"#,
        ),
        (
            ChatCompletions,
            r#"{"max_completion_tokens":5,"model":"m","max_tokens":0}"#,
            None,
            r#"{"max_completion_tokens":5,"model":"m","max_tokens":5}"#,
        ),
        (
            ChatCompletions,
            r#"{"model":"deep","max_completion_tokens":5}"#,
            None,
            r#"{"max_tokens":5,"model":"deep","max_completion_tokens":5}"#,
        ),
        (
            ChatCompletions,
            r#"{"model":"deep","stream":true}"#,
            Some(9),
            r#"{"max_tokens":9,"stream_options":{"include_usage":true},"model":"deep","stream":true}"#,
        ),
        (
            ChatCompletions,
            r#"{"model":"m","stream":true,"stream_options":null}"#,
            None,
            r#"{"model":"m","stream":true,"stream_options":{"include_usage":true}}"#,
        ),
        (
            ChatCompletions,
            r#"{"model":"m","stream":true,"stream_options":{ }}"#,
            None,
            r#"{"model":"m","stream":true,"stream_options":{"include_usage":true }}"#,
        ),
        (
            Responses,
            r#"{"model":"m","max_output_tokens":null}"#,
            Some(9),
            r#"{"model":"m","max_output_tokens":9}"#,
        ),
        (
            Messages,
            r#"{"model":"m","stream":true,"max_tokens":0}"#,
            None,
            r#"{"model":"m","stream":true,"max_tokens":0}"#,
        ),
        (Embeddings, r#"{"model":"embed"}"#, Some(9), r#"{"model":"embed"}"#),
        (GenerateContent, "{}", Some(9), r#"{"generationConfig":{"maxOutputTokens":9}}"#),
        (
            GenerateContent,
            r#"{"generation_config":{"max_output_tokens":50}}"#,
            Some(9),
            r#"{"generation_config":{"max_output_tokens":9}}"#,
        ),
        (
            GenerateContent,
            r#"{"generationConfig":{"topK":1}}"#,
            Some(9),
            r#"{"generationConfig":{"maxOutputTokens":9,"topK":1}}"#,
        ),
    ] {
        assert_eq!(raw(endpoint, body).forwarded(cap), forwarded);
    }
}

#[test]
fn an_operators_maximum_is_written_into_the_request() {
    let own = json!({"own": {"input": "1", "output": "1", "max_output_tokens": 8000}});
    for (fields, lowered) in
        [(json!({"model": "own"}), false), (json!({"model": "own", "max_tokens": 9000}), true)]
    {
        let call = call(ChatCompletions, fields).with_models(own.clone());
        assert_eq!(call.forwarded(None), r#"{"max_tokens":8000,"model":"own"}"#);
        assert_eq!(call.hold().lowered, lowered);
    }
}
