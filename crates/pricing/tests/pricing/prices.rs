use cyclesd_pricing::Endpoint::*;
use cyclesd_pricing::{Dollars, Kind, Override, Provider, Table, Tier, Upstream};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_embedded_table_credits_its_source() {
    let table = Table::embedded();
    assert!(table.source().starts_with("LiteLLM ") && table.licence().contains("Berri AI"));
}

#[test]
fn no_listed_surcharge_makes_a_call_cheaper() {
    for (name, model) in Table::embedded().models() {
        let price = |tier, input, kind| model.card(tier, input, NOW_MS).price(kind);
        for kind in Kind::all() {
            let standard = price(Tier::Standard, 1, kind);
            assert!(price(Tier::Priority, 1, kind) >= standard, "{name} {kind:?}");
            for tier in [Tier::Standard, Tier::Flex, Tier::Priority, Tier::Ultrafast] {
                assert!(price(tier, 900_000, kind) >= price(tier, 1, kind), "{name} {kind:?}");
            }
        }
    }
}

#[test]
fn a_name_finds_its_providers_prices_and_nothing_is_guessed() {
    let names = [
        "openai/gpt-5",
        "openai/gpt-5-2025-08-07",
        "openai/ft:gpt-5-2025-08-07",
        "openai/o9",
        "azure/gpt-5",
        "anthropic/claude-x-4-5",
        "gemini/gemini-9",
        "deepseek/deepseek-chat",
        "groq/openai/gpt-oss",
        "openrouter/openai/o9",
    ];
    let entry = |(price, name)| (name, json!({"cards": [{"prices": {"input": price}}]}));
    let table =
        Table::parse(&table_text(Value::from_iter(names.into_iter().enumerate().map(entry))))
            .unwrap();
    for (host, name, expected) in [
        ("api.openai.com", "gpt-5-2025-08-07", Some("openai/gpt-5-2025-08-07")),
        ("api.openai.com", "gpt-5-2027-01-01", Some("openai/gpt-5")),
        ("api.openai.com", "ft:gpt-5-2025-08-07:acme::a1", Some("openai/ft:gpt-5-2025-08-07")),
        ("api.openai.com", "gpt-5-pro", None),
        ("api.openai.com", "gpt-5-é027-01-01", None),
        ("api.openai.com", "claude-x-4-5", None),
        ("api.anthropic.com", "claude-x-4-5-20270101", Some("anthropic/claude-x-4-5")),
        ("generativelanguage.googleapis.com", "models/gemini-9", Some("gemini/gemini-9")),
        ("acme.openai.azure.com", "gpt-5", Some("azure/gpt-5")),
        ("acme.openai.azure.com", "o9", Some("openai/o9")),
        ("api.deepseek.com", "deepseek-chat", Some("deepseek/deepseek-chat")),
        ("api.groq.com", "openai/gpt-oss", Some("groq/openai/gpt-oss")),
        ("api.groq.com", "openai/gpt-5", None),
        ("openrouter.ai", "openai/o9", Some("openrouter/openai/o9")),
        ("openrouter.ai", "anthropic/claude-x-4.5", Some("anthropic/claude-x-4-5")),
        ("openrouter.ai", "google/gemini-9", Some("gemini/gemini-9")),
        ("openrouter.ai", "deepseek/deepseek-chat", None),
        ("openrouter.ai", "openai/gpt-5:nitro", None),
        ("localhost", "gemini-9", Some("gemini/gemini-9")),
        ("localhost", "azure/gpt-5", Some("azure/gpt-5")),
        ("localhost", "openai/gpt-oss", None),
    ] {
        let found = Upstream::at_host(host).model(&table, name);
        let found = found.map(|model| names[model.cards[0].price(Kind::Input) as usize]);
        assert_eq!(found, expected, "{name} at {host}");
    }
}

#[test]
fn a_host_names_its_provider_and_region() {
    let of = |host| (Upstream::at_host(host).provider, Upstream::at_host(host).regional);
    assert_eq!(of("api.openai.com"), (Provider::OpenAi, false));
    assert_eq!(of("eu.api.openai.com"), (Provider::OpenAi, true));
    assert_eq!(of("notopenrouter.ai"), (Provider::Compatible, false));
}

#[test]
fn a_bad_table_is_refused_with_its_cause() {
    let good = table_text(json!({"openai/m": {"cards": [{"prices": {"input": 1}}]}}));
    assert_eq!(Table::parse(&good).unwrap().date(), "2027-01-04");
    for (text, cause) in [
        (String::new(), "not a price table: EOF"),
        (json!({"gpt-4o": {}}).to_string(), "LiteLLM's own file"),
        (json!({"format": 2, "new": 1}).to_string(), "has format 2"),
        (table_text(json!({})), "no models"),
        (good.replace("2027-01-04", "2027-13-04"), "must be a day"),
        (good.replace("openai/m", "m"), "\"m\" must be named as provider/model"),
        (good.replace(r#""input":1"#, r#""input":1.5"#), "expected u64 at line 1"),
        (good.replace(r#""input":1"#, r#""input":100000000000001"#), "above a dollar"),
        (good.replace("input", "output"), "no price for input"),
        (good.replace("input", "smell"), "unknown variant `smell`"),
        (good.replace(r#""prices""#, r#""tier":"flex","prices""#), "needs a standard card"),
        (good.replace(r#""cards""#, r#""context_window":0,"cards""#), "limit of 0"),
    ] {
        let error = Table::parse(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn an_override_reads_back_as_it_was_written() {
    let written = json!({"input": "3", "output": "150", "cache_read": "0.3", "cache_write": "3.75",
                         "reasoning": "0", "context_window": 200_000, "max_output_tokens": 8000});
    assert_eq!(json!(serde_json::from_value::<Override>(written.clone()).unwrap()), written);
    assert_eq!(serde_json::from_str::<Dollars>("0.07").unwrap().microcents(), 7_000_000);
    for (written, cause) in [
        (json!({"output": "1"}), "missing field `input`"),
        (json!({"input": "1", "ouput": "1"}), "unknown field `ouput`"),
        (json!({"input": "-1"}), "must be dollars"),
        (json!({"input": "."}), "must be dollars"),
        (json!({"input": true}), "expected dollars"),
        (json!({"input": "0.000000001"}), "more than 8 decimals"),
        (json!({"input": "99999999999999999999"}), "more than a million"),
        (json!({"input": "1", "context_window": 0}), "nonzero"),
    ] {
        let error = serde_json::from_value::<Override>(written).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn an_override_replaces_every_price_and_keeps_the_limits() {
    let own = json!({"tiered": {"input": "1", "output": "2"}});
    let call = call(ChatCompletions, json!({"model": "tiered", "service_tier": "priority"}))
        .with_models(own);
    assert_eq!(call.hold().cap, Some(64_000));
    let usage = json!({"prompt_tokens": 1_000_000, "completion_tokens": 1_000_000,
                       "prompt_tokens_details": {"cached_tokens": 10, "audio_tokens": 10},
                       "completion_tokens_details": {"audio_tokens": 10}});
    assert_eq!(call.cost(json!({"usage": usage})), usd("3"));
}

#[test]
fn prices_follow_the_clock() {
    let minute = 60_000;
    for (minutes, dollars) in
        [(-1, "2"), (0, "1"), (59, "1"), (60, "2"), (1439, "2"), (1440, "4"), (10_080, "4")]
    {
        let call = Call {
            now_ms: NOW_MS + minutes * minute,
            ..call(ChatCompletions, json!({"model": "timed"}))
        };
        assert_eq!(call.cost(chat_usage(1_000_000, 0)), usd(dollars), "after {minutes} minutes");
    }
}
