//! Real calls, replayed at the embedded prices and judged by PyPI's genai-prices.
//!
//! `CYCLESD_RECORDINGS` names their folder, and `PYTHON` an interpreter that has that package.

use std::collections::BTreeMap;
use std::env;
use std::process::{Command, Stdio};

use cyclesd_pricing::{
    Api, Bill, Edit, Item, Override, Quote, Refusal, Request, Route, Table, Upstream,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{NOW_MS, read};

#[derive(Deserialize)]
struct Exchange {
    source: String,
    provider: String,
    path: String,
    status: u16,
    request: String,
    answer: String,
    /// Absent where the answer has no usage.
    oracle: Option<Oracle>,
}

#[derive(Debug, Deserialize)]
struct Oracle {
    microcents: Option<i64>,
    tokens: i64,
}

fn exchanges() -> Vec<Exchange> {
    let folder = env::var("CYCLESD_RECORDINGS").expect("CYCLESD_RECORDINGS must name a folder");
    let output = Command::new(env::var("PYTHON").unwrap_or("python3".into()))
        .args(["scripts/oracle.py", &folder, &NOW_MS.to_string()])
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    assert!(output.status.success());
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
}

impl Exchange {
    fn request(&self) -> Result<Request<'_>, Refusal> {
        let api = match &*self.provider {
            "anthropic" => Api::Anthropic,
            "gemini" if !self.path.contains("/openai/") => Api::Gemini,
            _ => Api::OpenAi,
        };
        match Route::of(api, "POST", self.path.split('?').next().unwrap()) {
            Ok(Route::Billed { endpoint, model }) => {
                Request::read(endpoint, model, self.request.as_bytes())
            }
            other => panic!("{} is {other:?}", self.path),
        }
    }

    fn upstream(&self) -> Upstream {
        Upstream::at_host(&match &*self.provider {
            "gemini" => "generativelanguage.googleapis.com".into(),
            "openrouter" => "openrouter.ai".into(),
            name => format!("api.{name}.com"),
        })
    }

    /// Relays it whole, byte by byte, and in pieces of uneven sizes.
    fn relay(&self, request: &Request, quote: &Quote, seed: usize) -> Bill {
        let (hold, answer) = (quote.hold(), self.answer.as_bytes());
        let forwarded = Edit::apply(&request.edits(quote, &hold), self.request.as_bytes());
        serde_json::from_slice::<Value>(&forwarded).unwrap();

        let whole = read(quote, [answer]);
        let uneven = answer.chunks(100 + seed).flat_map(|piece| piece.chunks(2 + seed % 97));
        assert!(
            whole == read(quote, answer.chunks(1)) && whole == read(quote, uneven),
            "{}",
            self.source
        );
        let is_hidden = |event: &str| {
            quote.reader().filters()
                && event.contains(r#""choices":[]"#)
                && event.contains(r#""usage":{"#)
        };
        let expected: String =
            self.answer.split_inclusive("\n\n").filter(|e| !is_hidden(e)).collect();
        assert!(whole.0 == expected.as_bytes(), "{}", self.source);
        quote.bill(&hold, &whole.1)
    }
}

/// The oracle's prices where the two catalogues disagree. It has the Gemini models rerouted to
/// their successors, DeepSeek's at its last price before retirement, and Groq's rounded.
fn disputed_prices() -> BTreeMap<String, Override> {
    let prices = json!({
        "gemini-2.5-pro": {"input": "1.5", "cache_read": "0.15", "output": "7.5"},
        "gemini-2.5-flash": {"input": "0.3", "cache_read": "0.03", "output": "2.5"},
        "deepseek-reasoner": {"input": "0.14", "cache_read": "0.0028", "output": "0.28"},
        "openai/gpt-oss-120b": {"input": "0.33", "cache_read": "0.17", "output": "0.71"},
    });
    serde_json::from_value(prices).unwrap()
}

/// The rule by which a bill agrees with the oracle. Each rule takes one known difference away, and
/// what is left must then be equal to the microcent.
fn agreement(exchange: &Exchange, request: &Request, upstream: &Upstream) -> Option<&'static str> {
    let billed = |upstream: &Upstream, answer: &str| {
        let quote = Quote::new(request, upstream, Table::embedded(), NOW_MS).unwrap();
        quote.bill(&quote.hold(), &read(&quote, [answer.as_bytes()]).1)
    };
    let bill = billed(upstream, &exchange.answer);
    let Some(oracle) = exchange.oracle.as_ref().filter(|oracle| oracle.tokens > 0) else {
        return bill.estimated.then_some("has no usage, so its hold is charged");
    };
    let is_priced = upstream.models.is_empty() && oracle.microcents.is_some();
    let agrees = |bill: &Bill, left_out: &[Item]| {
        let kept = bill.lines.iter().filter(|line| !left_out.contains(&line.item));
        let cost = kept.map(|line| line.microcents).sum();
        !bill.estimated
            && if is_priced {
                Some(cost) == oracle.microcents
            } else {
                bill.tokens == oracle.tokens
            }
    };
    let without = |key| billed(upstream, &exchange.answer.replace(key, "unread"));
    let at_its_prices =
        || billed(&Upstream { models: disputed_prices(), ..upstream.clone() }, &exchange.answer);
    let fees = [Item::WebSearches, Item::FileSearches];
    if agrees(&bill, &[]) {
        Some(if is_priced { "equal" } else { "equal in tokens, and one side has no price" })
    } else if agrees(&bill, &fees) {
        Some("the oracle omits the fees for searches")
    } else if agrees(&bill, &[Item::Adjustment, Item::WebSearches]) {
        Some("the oracle omits what OpenRouter says it charged")
    } else if agrees(&without("iterations"), &[]) {
        Some("the oracle omits compaction and advisors")
    } else if agrees(&without("total_tokens"), &[]) {
        Some("the oracle omits thinking that is only in the total")
    } else if is_priced
        && [&fees[..], &[]].iter().any(|left_out| agrees(&at_its_prices(), left_out))
    {
        Some("the catalogues list different prices")
    } else {
        None
    }
}

#[test]
#[ignore = "needs the recordings and genai-prices"]
fn recorded_calls_pass_unchanged_within_their_holds_and_at_the_oracles_cost() {
    let (exchanges, table) = (exchanges(), Table::embedded());
    let mut tally = BTreeMap::<String, usize>::new();
    let mut count = |outcome: String| *tally.entry(outcome).or_default() += 1;
    let mut faults = Vec::new();
    for (seed, exchange) in exchanges.iter().enumerate() {
        let mut upstream = exchange.upstream();
        let request = exchange.request();
        let quote = |upstream: &Upstream| {
            Quote::new(request.as_ref().map_err(Refusal::clone)?, upstream, table, NOW_MS)
        };
        count(
            quote(&upstream)
                .map_or_else(|why| format!("refused: {}", why.code()), |_| "admitted".into()),
        );
        let (Ok(request), 200) = (&request, exchange.status) else { continue };

        // What an operator could admit is replayed too.
        upstream.provider_tools_hold = Some("2".parse().unwrap());
        let stand_in = json!({"input": "1", "output": "1", "context_window": 1_000_000, "max_output_tokens": 64_000});
        while let Err(Refusal::UnpricedModel(name)) = quote(&upstream) {
            upstream.models.insert(name, serde_json::from_value(stand_in.clone()).unwrap());
        }
        let quote = quote(&upstream).unwrap();
        let (hold, bill) = (quote.hold(), exchange.relay(request, &quote, seed));
        if !bill.estimated && (bill.microcents > hold.microcents || bill.tokens > hold.tokens) {
            faults.push(format!("{}: {bill:?} exceeds {hold:?}", exchange.source));
        }
        match agreement(exchange, request, &upstream) {
            Some(rule) => count(format!("replayed: {rule}")),
            None => faults
                .push(format!("{}: {bill:?} differs from {:?}", exchange.source, exchange.oracle)),
        }
    }
    for (outcome, calls) in &tally {
        println!("{calls:4} {:5.1}%  {outcome}", 100.0 * *calls as f64 / exchanges.len() as f64);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(tally["replayed: equal"] > exchanges.len() / 2);
}
