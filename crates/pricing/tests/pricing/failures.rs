use cyclesd_pricing::{Api, ErrorReply, Failure};
use serde_json::{Value, json};

fn header<'a>(reply: &'a ErrorReply, name: &str) -> Option<&'a str> {
    reply.headers.iter().find(|(key, _)| *key == name).map(|(_, value)| value.as_str())
}

fn body(reply: &ErrorReply) -> Value {
    serde_json::from_str(&reply.body).unwrap()
}

#[test]
fn a_spent_budget_stops_each_providers_clients() {
    let (text, quota) = ("\"$0.02\" is left", "insufficient_quota");
    for (api, status, expected) in [
        (
            Api::OpenAi,
            429,
            json!({"error": {"message": text, "type": quota, "param": null, "code": quota}}),
        ),
        (
            Api::Anthropic,
            402,
            json!({"type": "error", "error": {"type": "billing_error", "message": text}}),
        ),
        (
            Api::Gemini,
            402,
            json!({"error": {"code": 402, "message": text, "status": "RESOURCE_EXHAUSTED"}}),
        ),
    ] {
        let reply = Failure::Spent.reply(api, text, None);
        assert_eq!((reply.status, body(&reply)), (status, expected));
        assert_eq!(
            (header(&reply, "x-should-retry"), header(&reply, "retry-after")),
            (Some("false"), None)
        );
    }
}

#[test]
fn codex_gets_the_message_in_a_header() {
    let reply = Failure::Spent.reply(Api::OpenAi, "é\r\nspent", Some("codex_cli_rs"));
    assert_eq!(body(&reply)["error"]["type"], "usage_limit_reached");
    assert_eq!(header(&reply, "x-codex-promo-message"), Some("???spent"));
}

#[test]
fn held_funds_make_clients_wait_briefly() {
    for api in [Api::OpenAi, Api::Anthropic, Api::Gemini] {
        for (retry_after_seconds, written) in [(0, "1"), (2, "2"), (3600, "60")] {
            let reply = Failure::Busy { retry_after_seconds }.reply(api, "", None);
            let advice = (header(&reply, "x-should-retry"), header(&reply, "retry-after"));
            assert_eq!((reply.status, advice), (429, (Some("true"), Some(written))));
        }
    }
}
