//! Times the work on a request before it is forwarded: reading, pricing and planning its edits.
//!
//! `cargo run --release -p cyclesd-pricing --example read_time`

use std::hint::black_box;
use std::time::{Duration, Instant};

use cyclesd_pricing::{Endpoint, Quote, Request, Table, Upstream};
use serde_json::json;

const PROSE: &str = "The budget renews at midnight, and what is left of it does not carry over. ";
const CODE: &str = "    let name = names.get(\"first\").unwrap_or(&fallback);\n    total += 1;\n";

fn main() {
    let shapes = [
        ("prose in one message", PROSE, usize::MAX),
        ("code in messages of 2 KB", CODE, 2_000),
        ("code in messages of 70 bytes", CODE, 70),
    ];
    for (shape, text, message_bytes) in shapes {
        for bytes in [1_000, 100_000, 32_000_000] {
            let body = body(text, message_bytes.min(bytes), bytes);
            println!("{shape:30} {:>10} bytes {:>10.1?}", body.len(), median_time(&body));
        }
    }
}

fn body(text: &str, message_bytes: usize, bytes: usize) -> Vec<u8> {
    let content = text.repeat((message_bytes / text.len()).max(1));
    let message = json!({"role": "user", "content": content}).to_string();
    let messages = vec![&*message; (bytes / message.len()).max(1)].join(",");
    format!(r#"{{"model":"gpt-5.5","stream":true,"messages":[{messages}]}}"#).into()
}

fn median_time(body: &[u8]) -> Duration {
    let (upstream, table) = (Upstream::at_host("api.openai.com"), Table::embedded());
    let time = |_| {
        let started = Instant::now();
        let request = Request::read(Endpoint::ChatCompletions, None, black_box(body)).unwrap();
        let quote = Quote::new(&request, &upstream, table, 0).unwrap();
        black_box(request.edits(&quote, &quote.hold()));
        started.elapsed()
    };
    let mut times: Vec<_> = (0..(100_000_000 / body.len()).clamp(21, 2_001)).map(time).collect();
    times.sort();
    times[times.len() / 2]
}
