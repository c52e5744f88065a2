//! A table that never changes, and a call taken from its request to its bill.

use std::sync::LazyLock;

use cyclesd_pricing::{
    Answer, Bill, Dollars, Edit, Endpoint, Hold, Quote, Refusal, Request, Table, Upstream,
};
use serde_json::{Value, json};

/// Monday 2027-01-04, 12:00 UTC.
pub const NOW_MS: i64 = 1_799_064_000_000;

pub fn usd(dollars: &str) -> i64 {
    dollars.parse::<Dollars>().unwrap().microcents() as i64
}

/// Prices from pairs such as `input=3`, in dollars for a million tokens.
fn prices(pairs: &str) -> Value {
    let pairs = pairs.split(' ').map(|pair| pair.split_once('=').unwrap());
    Value::from_iter(pairs.map(|(kind, dollars)| (kind, usd(dollars))))
}

pub fn table_text(models: Value) -> String {
    json!({"format": 1, "date": "2027-01-04", "source": "", "licence": "", "models": models})
        .to_string()
}

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let model = |cards: Value| {
        json!({"context_window": 1_000_000, "max_output_tokens": 64_000, "search": usd("0.01"),
               "regional_percent": 10, "cards": cards})
    };
    let usual = prices("input=3 output=15 cache_read=0.3 cache_write=3.75 cache_write_long=6");
    let flat = model(json!([{"prices": usual}]));
    let models = json!({
        "openai/m": flat,
        "anthropic/claude-m": flat,
        "deepseek/deep": flat,
        "openai/dear": model(json!([{"prices": prices("input=30 output=150")}])),
        "openai/tiered": model(json!([
            {"prices": usual},
            {"above": 200_000, "prices": prices("input=10 output=45 cache_write_long=12")},
            {"tier": "flex", "prices": prices("input=1.5 output=7.5")},
            {"tier": "priority", "prices": prices("input=6 output=30")},
        ])),
        "openai/media": model(json!([{"prices": prices(
            "input=1 cache_read=0.1 audio_input=32 audio_cache_read=2 \
             output=10 reasoning=11 audio_output=64 image_output=120"
        )}])),
        "openai/timed": model(json!([
            {"prices": prices("input=2 output=2")},
            {"minutes": [[720, 780]], "prices": prices("input=1 output=1")},
            {"from_ms": NOW_MS + 86_400_000, "prices": prices("input=4 output=4")},
        ])),
        "openai/tiny": model(json!([{"prices": prices("input=0.004 output=0.004")}])),
        "openai/embed": {"context_window": 100, "cards": [{"prices": prices("input=0.02")}]},
    });
    Table::parse(&table_text(models)).unwrap()
});

pub struct Call {
    pub endpoint: Endpoint,
    pub path_model: Option<&'static str>,
    pub body: String,
    pub upstream: Upstream,
    pub now_ms: i64,
}

/// A request for the model `m`, unless `fields` names another.
pub fn call(endpoint: Endpoint, mut fields: Value) -> Call {
    if fields.get("model").is_none() {
        fields["model"] = "m".into();
    }
    raw(endpoint, &fields.to_string())
}

pub fn raw(endpoint: Endpoint, body: &str) -> Call {
    Call {
        endpoint,
        path_model: None,
        body: body.into(),
        upstream: Upstream::default(),
        now_ms: NOW_MS,
    }
}

impl Call {
    pub fn at(self, host: &str) -> Call {
        Call { upstream: Upstream::at_host(host), ..self }
    }

    pub fn with_models(mut self, models: Value) -> Call {
        self.upstream.models = serde_json::from_value(models).unwrap();
        self
    }

    pub fn admitting_tools(mut self, extra: &str) -> Call {
        self.upstream.provider_tools_hold = Some(extra.parse().unwrap());
        self
    }

    pub fn request(&self) -> Result<Request<'_>, Refusal> {
        let is_gemini =
            matches!(self.endpoint, Endpoint::GenerateContent | Endpoint::StreamGenerateContent);
        let in_path = self.path_model.or(is_gemini.then_some("m"));
        Request::read(self.endpoint, in_path, self.body.as_bytes())
    }

    pub fn try_quote(&self) -> Result<Quote, Refusal> {
        Quote::new(&self.request()?, &self.upstream, &TABLE, self.now_ms)
    }

    #[track_caller]
    pub fn quote(&self) -> Quote {
        self.try_quote().unwrap()
    }

    #[track_caller]
    pub fn hold(&self) -> Hold {
        self.quote().hold()
    }

    /// The bound on the input of a call with one choice and one pass.
    pub fn input_bound(&self) -> i64 {
        let hold = self.hold();
        hold.tokens - i64::from(hold.cap.unwrap_or(0))
    }

    /// The body that the provider gets, perhaps under a policy's cap.
    pub fn forwarded(&self, cap: Option<u32>) -> String {
        let mut quote = self.quote();
        if let Some(cap) = cap {
            quote.limit_output(cap).unwrap();
        }
        let edits = self.request().unwrap().edits(&quote, &quote.hold());
        String::from_utf8(Edit::apply(&edits, self.body.as_bytes())).unwrap()
    }

    /// What the client gets, and the bill. Both must be the same whole and byte by byte.
    #[track_caller]
    pub fn relay(&self, answer: impl AsRef<[u8]>) -> (Vec<u8>, Bill) {
        let (quote, answer) = (self.quote(), answer.as_ref());
        let whole = read(&quote, [answer]);
        assert_eq!(whole, read(&quote, answer.chunks(1)));
        let bill = quote.bill(&quote.hold(), &whole.1);
        assert_eq!(bill.microcents, bill.lines.iter().map(|line| line.microcents).sum::<i64>());
        (whole.0, bill)
    }

    #[track_caller]
    pub fn bill(&self, answer: impl ToString) -> Bill {
        self.relay(answer.to_string()).1
    }

    /// The cost of an answer that must have final usage.
    #[track_caller]
    pub fn cost(&self, answer: impl ToString) -> i64 {
        let bill = self.bill(answer);
        assert!(!bill.estimated, "{bill:?}");
        bill.microcents
    }
}

pub fn read<'a>(quote: &Quote, pieces: impl IntoIterator<Item = &'a [u8]>) -> (Vec<u8>, Answer) {
    let (mut reader, mut out) = (quote.reader(), Vec::new());
    for piece in pieces {
        out.extend_from_slice(reader.feed(piece));
    }
    let (rest, answer) = reader.finish();
    ([out, rest].concat(), answer)
}

pub fn sse(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

pub const DONE: &str = "data: [DONE]\n\n";

pub fn chat_text(finish_reason: Option<&str>) -> Value {
    json!({"id": "c1", "usage": null,
           "choices": [{"index": 0, "delta": {"content": "é \"usage\":{\\"}, "finish_reason": finish_reason}]})
}

pub fn chat_usage(input: u32, output: u32) -> Value {
    json!({"id": "c1", "choices": [], "usage": {"prompt_tokens": input, "completion_tokens": output}})
}

pub fn message_start(usage: Value) -> Value {
    json!({"type": "message_start", "message": {"id": "msg1", "usage": usage}})
}

pub fn message_delta(usage: Value) -> Value {
    json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage})
}

pub fn gemini_chunk(output: u32, finish_reason: Option<&str>) -> Value {
    json!({"candidates": [{"content": {"parts": [{"text": "}]"}]}, "finishReason": finish_reason}],
           "responseId": "g1", "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": output}})
}

/// For each way to answer, a call and an answer that used 1,000 tokens of input and 100 of output.
pub fn samples() -> Vec<(Call, String)> {
    use Endpoint::*;
    let counts = json!({"input_tokens": 1000, "output_tokens": 100});
    let response = json!({"id": "r1", "status": "completed", "usage": counts});
    let chat = sse(&[chat_text(None), chat_text(Some("stop")), chat_usage(1000, 100)]) + DONE;
    let gemini = [gemini_chunk(1, None), gemini_chunk(100, Some("STOP"))];
    let streamed = || json!({"stream": true});
    let asking = json!({"stream": true, "stream_options": {"include_usage": true}});
    vec![
        (call(ChatCompletions, json!({})), chat_usage(1000, 100).to_string()),
        (call(ChatCompletions, asking), chat.clone()),
        (call(ChatCompletions, streamed()), chat),
        (call(Responses, json!({})), format!("{response:#}")),
        (
            call(Responses, streamed()),
            sse(&[
                json!({"type": "response.created", "response": {"status": "in_progress", "usage": null}}),
                json!({"type": "response.completed", "response": response}),
            ]),
        ),
        (call(Messages, json!({})), json!({"id": "msg1", "usage": counts}).to_string()),
        (
            call(Messages, streamed()),
            sse(&[
                message_start(json!({"input_tokens": 1000, "output_tokens": 1})),
                message_delta(json!({"input_tokens": null, "output_tokens": 100})),
                json!({"type": "message_stop"}),
            ]),
        ),
        (call(GenerateContent, json!({})), gemini[1].to_string()),
        (call(StreamGenerateContent, json!({})), sse(&gemini)),
        (call(StreamGenerateContent, json!({})), format!("{:#}", json!(gemini))),
    ]
}
