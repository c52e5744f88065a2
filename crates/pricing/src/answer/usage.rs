//! Each provider's counts, sorted into kinds that do not overlap.
//!
//! Counts that cannot be read, or that lack their main figures, give `None`: never a free call.

use serde::Deserialize;

use crate::Kind::{self, *};
use crate::Tier;
use crate::prices::Tokens;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Usage {
    pub passes: Vec<Pass>,
    pub tier: Option<Tier>,
    pub regional: Option<bool>,
    pub web_searches: u32,
    pub file_searches: u32,
    /// A tool ran that is billed at another model's prices.
    pub has_unpriced_work: bool,
    /// What OpenRouter says that the call cost.
    pub reported_microcents: Option<i64>,
}

/// One run of a model.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pass {
    /// Named only where it may not be the request's.
    pub model: Option<String>,
    pub tokens: Tokens,
}

impl Usage {
    fn of(tokens: Tokens) -> Usage {
        Usage { passes: vec![Pass { model: None, tokens }], ..Usage::default() }
    }
}

type Count = Option<u32>;

fn n(count: Count) -> u64 {
    count.unwrap_or(0).into()
}

#[derive(Clone, Copy, Default, Deserialize)]
struct WritesByTtl {
    #[serde(alias = "ephemeral_5m_input_tokens")]
    ttl_30m_tokens: Count,
    #[serde(alias = "ephemeral_1h_input_tokens")]
    ttl_12h_tokens: Count,
}

/// Writes that the provider does not split are taken to be as long as the longest asked for.
fn split_writes(tokens: &mut Tokens, split: Option<WritesByTtl>, caches_long: bool) {
    let WritesByTtl { ttl_30m_tokens: short, ttl_12h_tokens: long } = split.unwrap_or_default();
    let long = if caches_long { tokens[CacheWrite].saturating_sub(n(short)) } else { n(long) };
    tokens.split(CacheWrite, CacheWriteLong, long);
}

#[derive(Clone, Copy, Deserialize)]
struct ServerTools {
    web_search_requests: Count,
}

/// Chat Completions, Responses and Embeddings, where the details are inside the totals.
pub(super) fn openai(json: &[u8], has_output: bool, caches_long: bool) -> Option<Usage> {
    #[derive(Deserialize)]
    struct Counts {
        prompt_tokens: Count,
        input_tokens: Count,
        completion_tokens: Count,
        output_tokens: Count,
        total_tokens: Count,
        prompt_tokens_details: Option<Details>,
        input_tokens_details: Option<Details>,
        completion_tokens_details: Option<Details>,
        output_tokens_details: Option<Details>,
        /// DeepSeek's.
        prompt_cache_hit_tokens: Count,
        /// OpenRouter's, as are those below.
        cost: Option<serde_json::Value>,
        is_byok: Option<bool>,
        cost_details: Option<serde_json::Value>,
        server_tool_use_details: Option<ServerTools>,
    }
    #[derive(Default, Deserialize)]
    struct Details {
        cached_tokens: Count,
        cache_write_tokens: Count,
        cache_write_tokens_details: Option<WritesByTtl>,
        audio_tokens: Count,
        image_tokens: Count,
        reasoning_tokens: Count,
    }
    let counts: Counts = serde_json::from_slice(json).ok()?;
    let input = counts.prompt_tokens_details.or(counts.input_tokens_details).unwrap_or_default();
    let output =
        counts.completion_tokens_details.or(counts.output_tokens_details).unwrap_or_default();
    let mut tokens = Tokens::default();
    tokens[Input] = counts.prompt_tokens.or(counts.input_tokens)?.into();
    if has_output {
        tokens[Output] = counts.completion_tokens.or(counts.output_tokens)?.into();
        // Gemini's compatible endpoint has thinking only in the total.
        let unlisted = n(counts.total_tokens).saturating_sub(tokens.total());
        tokens[Output] += unlisted;
        tokens.split(Output, AudioOutput, n(output.audio_tokens));
        tokens.split(Output, ImageOutput, n(output.image_tokens));
        tokens.split(Output, Reasoning, unlisted.max(n(output.reasoning_tokens)));
    }
    tokens.split(Input, AudioInput, n(input.audio_tokens));
    tokens.split(Input, CacheWrite, n(input.cache_write_tokens));
    tokens.split(Input, CacheRead, n(input.cached_tokens.max(counts.prompt_cache_hit_tokens)));
    split_writes(&mut tokens, input.cache_write_tokens_details, caches_long);

    // With the customer's own key, OpenRouter's cost is only its fee.
    let at_provider = match counts.is_byok {
        Some(true) => {
            counts.cost_details.and_then(|costs| costs["upstream_inference_cost"].as_f64())
        }
        _ => Some(0.0),
    };
    let dollars = counts.cost.and_then(|cost| Some(cost.as_f64()? + at_provider?));
    Some(Usage {
        web_searches: searches(counts.server_tool_use_details),
        reported_microcents: dollars.filter(|&dollars| dollars >= 0.0).map(microcents),
        ..Usage::of(tokens)
    })
}

/// Rounds up, once the noise of a float's last digits is gone.
fn microcents(dollars: f64) -> i64 {
    ((dollars * 1e12).round() / 1e4).ceil() as i64
}

fn searches(tools: Option<ServerTools>) -> u32 {
    tools.and_then(|tools| tools.web_search_requests).unwrap_or(0)
}

/// A message's counts, or one iteration's. The cache's are beside the input.
#[derive(Default, Deserialize)]
pub(super) struct Anthropic {
    input_tokens: Count,
    output_tokens: Count,
    cache_read_input_tokens: Count,
    cache_creation_input_tokens: Count,
    cache_creation: Option<WritesByTtl>,
    output_tokens_details: Option<Thinking>,
    server_tool_use: Option<ServerTools>,
    speed: Option<String>,
    inference_geo: Option<String>,
    iterations: Option<Vec<Anthropic>>,
    r#type: Option<String>,
    model: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
struct Thinking {
    thinking_tokens: Count,
}

impl Anthropic {
    /// Takes newer totals, and returns the usage so far.
    pub fn update(&mut self, json: &[u8], caches_long: bool) -> Option<Usage> {
        let newer: Anthropic = serde_json::from_slice(json).ok()?;
        let older = std::mem::take(self);
        *self = Anthropic {
            input_tokens: newer.input_tokens.or(older.input_tokens),
            cache_read_input_tokens: newer
                .cache_read_input_tokens
                .or(older.cache_read_input_tokens),
            cache_creation_input_tokens: (newer.cache_creation_input_tokens)
                .or(older.cache_creation_input_tokens),
            cache_creation: newer.cache_creation.or(older.cache_creation),
            server_tool_use: newer.server_tool_use.or(older.server_tool_use),
            speed: newer.speed.or(older.speed),
            inference_geo: newer.inference_geo.or(older.inference_geo),
            iterations: newer.iterations.or(older.iterations),
            ..newer
        };

        // The totals are the sum of the messages' iterations, and leave out every other kind.
        let iterations = self.iterations.as_deref().unwrap_or_default();
        let is_message = |pass: &Anthropic| {
            matches!(pass.r#type.as_deref(), Some("message" | "fallback_message"))
        };
        let totals = (!iterations.iter().any(is_message)).then_some(&*self);
        let passes = totals.into_iter().chain(iterations).map(|pass| pass.pass(caches_long));
        let mut passes: Vec<Pass> = passes.collect::<Option<_>>()?;
        let mut thinking = n(self.output_tokens_details.and_then(|output| output.thinking_tokens));
        for pass in &mut passes {
            pass.tokens.split(Output, Reasoning, thinking);
            thinking -= pass.tokens[Reasoning];
        }
        Some(Usage {
            passes,
            tier: self.speed.as_deref().and_then(Tier::named),
            regional: (self.inference_geo.as_deref())
                .map(|region| !matches!(region, "global" | "not_available" | "")),
            web_searches: searches(self.server_tool_use),
            ..Usage::default()
        })
    }

    fn pass(&self, caches_long: bool) -> Option<Pass> {
        let mut tokens = Tokens::default();
        tokens[Input] = self.input_tokens?.into();
        tokens[Output] = self.output_tokens?.into();
        tokens[CacheRead] = n(self.cache_read_input_tokens);
        tokens[CacheWrite] = n(self.cache_creation_input_tokens);
        split_writes(&mut tokens, self.cache_creation, caches_long);
        Some(Pass { model: self.model.clone(), tokens })
    }
}

/// The cache is inside the prompt. Thoughts and the tools' prompts are beside it.
pub(super) fn gemini(json: &[u8]) -> Option<Usage> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Counts {
        prompt_token_count: Count,
        cached_content_token_count: Count,
        tool_use_prompt_token_count: Count,
        candidates_token_count: Count,
        thoughts_token_count: Count,
        prompt_tokens_details: Details,
        cache_tokens_details: Details,
        tool_use_prompt_tokens_details: Details,
        candidates_tokens_details: Details,
        service_tier: Option<String>,
    }
    type Details = Option<Vec<Detail>>;
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Detail {
        modality: Option<String>,
        token_count: Count,
    }
    let of = |details: &Details, modality: &str| -> u64 {
        let matching = details.iter().flatten().filter(|d| d.modality.as_deref() == Some(modality));
        matching.map(|detail| n(detail.token_count)).sum()
    };
    let counts: Counts = serde_json::from_slice(json).ok()?;
    let mut tokens = Tokens::default();
    tokens[Input] = u64::from(counts.prompt_token_count?) + n(counts.tool_use_prompt_token_count);
    tokens[Output] = n(counts.candidates_token_count);
    tokens[Reasoning] = n(counts.thoughts_token_count);
    let audio = of(&counts.prompt_tokens_details, "AUDIO")
        + of(&counts.tool_use_prompt_tokens_details, "AUDIO");
    let cached_audio = of(&counts.cache_tokens_details, "AUDIO");
    let splits: [(Kind, Kind, u64); 6] = [
        (Input, CacheRead, n(counts.cached_content_token_count)),
        (CacheRead, AudioCacheRead, cached_audio),
        (Input, AudioInput, audio.saturating_sub(cached_audio)),
        (Output, AudioOutput, of(&counts.candidates_tokens_details, "AUDIO")),
        (Output, ImageOutput, of(&counts.candidates_tokens_details, "IMAGE")),
        (Output, VideoOutput, of(&counts.candidates_tokens_details, "VIDEO")),
    ];
    for (from, to, count) in splits {
        tokens.split(from, to, count);
    }
    Some(Usage { tier: counts.service_tier.as_deref().and_then(Tier::named), ..Usage::of(tokens) })
}
