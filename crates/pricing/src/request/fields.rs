//! The top-level fields of OpenAI's and Anthropic's requests.

use super::{Json, Read, Request, push_within};
use crate::{Endpoint, Refusal};

const MAX_FALLBACKS: usize = 8;

/// Refused where they are not read, and in any case of letters, which servers written in Go accept.
#[rustfmt::skip]
const OVERRIDING: [&str; 16] = [
    "max_completion_tokens", "max_output_tokens", "max_tokens", "model", "n", "service_tier",
    "stream", "stream_options", "tools",
    // Compatible servers' ways around the cap, and OpenRouter's stored settings.
    "best_of", "max_new_tokens", "n_cmpl", "n_predict", "num_predict", "options", "preset",
];

impl<'a> Request<'a> {
    pub(super) fn field(&mut self, json: &mut Json<'a>, key: &str) -> Read {
        match self.endpoint {
            Endpoint::ChatCompletions => self.chat_field(json, key),
            Endpoint::Responses => self.responses_field(json, key),
            Endpoint::Embeddings if key == "input" => self.content(json),
            Endpoint::Embeddings if key == "stream" => json.skip(),
            Endpoint::Embeddings => self.shared_field(json, key),
            Endpoint::Messages => self.messages_field(json, key),
            Endpoint::GenerateContent | Endpoint::StreamGenerateContent => {
                self.gemini_field(json, key)
            }
        }
    }

    fn chat_field(&mut self, json: &mut Json<'a>, key: &str) -> Read {
        match key {
            "messages" => self.content(json)?,
            "max_completion_tokens" => self.cap = self.read_cap(json, "max_completion_tokens")?,
            "max_tokens" => self.older_cap = self.read_cap(json, "max_tokens")?,
            "n" => self.read_choices(json, "n")?,
            "functions" => self.tool_list(json)?,
            "stream_options" => {
                let (place, usage) = json.spanned(|json| {
                    json.member("include_usage", |json| {
                        json.spanned(|json| json.flag("stream_options.include_usage")).map(Some)
                    })
                })?;
                self.stream_options.parent = Some(place);
                if let Some((place, asked)) = usage {
                    (self.stream_options.value, self.asks_for_usage) = (Some(place), asked);
                }
            }
            // OpenAI's, Azure's and Groq's.
            "web_search_options" | "data_sources" | "compound_custom" => self.hosted(json, key)?,
            // Where Gemini takes its cached content.
            "extra_body" => self.stored(json, key)?,
            _ => self.shared_field(json, key)?,
        }
        Ok(())
    }

    fn responses_field(&mut self, json: &mut Json<'a>, key: &str) -> Read {
        match key {
            "input" | "instructions" => self.content(json)?,
            "max_output_tokens" => self.cap = self.read_cap(json, "max_output_tokens")?,
            "background" if json.flag("background")? => return Err(Refusal::Background),
            "background" => {}
            "previous_response_id" | "conversation" => self.stored(json, key)?,
            // A saved prompt brings its own model and tools.
            "prompt" => refuse_if_set(json, key)?,
            "context_management" => self.compacts |= json.is_set()?,
            "multi_agent" => {
                if json.member("enabled", |json| json.is_set().map(Some))? == Some(true) {
                    self.runs_at_provider(key);
                }
            }
            _ => self.shared_field(json, key)?,
        }
        Ok(())
    }

    fn messages_field(&mut self, json: &mut Json<'a>, key: &str) -> Read {
        match key {
            "messages" | "system" => self.content(json)?,
            "max_tokens" => self.cap = self.read_cap(json, "max_tokens")?,
            "metadata" => self.set_user_id(json.member("user_id", Json::text)?),
            "thinking" => self.thinking_budget = json.member("budget_tokens", budget)?,
            "speed" => self.tier = json.name("speed")?,
            // It chooses capacity that was paid for in advance, and no price.
            "service_tier" => json.skip()?,
            "inference_geo" => {
                self.regional = json.name("inference_geo")?.map(|region| region != "global");
            }
            "mcp_servers" | "container" => self.hosted(json, key)?,
            "thread" => {
                if json.member("type", Json::text)?.is_some_and(|kind| kind != "create") {
                    self.input.add_unseen(key);
                }
            }
            "resumption" => {
                if json.member("token", |json| json.is_set().map(Some))? == Some(true) {
                    self.input.add_unseen(key);
                }
            }
            "compaction" => self.compacts |= json.is_set()?,
            "context_management" => json.object(|json, _| {
                json.each(&mut |json| {
                    let kind = json.member("type", Json::text)?;
                    self.compacts |= kind.is_some_and(|kind| !kind.starts_with("clear_"));
                    Ok(())
                })
            })?,
            "fallbacks" => json.each(&mut |json| self.fallback(json))?,
            _ => self.shared_field(json, key)?,
        }
        Ok(())
    }

    fn shared_field(&mut self, json: &mut Json<'a>, key: &str) -> Read {
        match key {
            "model" => self.model = json.name("model")?.unwrap_or_default(),
            "stream" => self.streams = json.flag("stream")?,
            "tools" => self.tool_list(json)?,
            "user" => self.user = json.text()?.or(self.user.take()),
            "safety_identifier" => self.user = self.user.take().or(json.text()?),
            "service_tier" => self.tier = json.name("service_tier")?,
            "cache_control" | "prompt_cache_options" => self.cache_setting(json)?,
            "stream_options" => json.skip()?,
            "reasoning" => self.reasoning(json)?,
            // OpenRouter's.
            "plugins" => self.hosted(json, key)?,
            "models" => json.each(&mut |json| {
                let model = json.name("models")?.unwrap_or_default();
                push_within(&mut self.fallbacks, model, MAX_FALLBACKS, "fallback models")
            })?,
            _ => {
                // By way of upper case, so that `ſ` becomes `s`.
                let folded = key[..key.floor_char_boundary(64)].to_uppercase().to_lowercase();
                if OVERRIDING.contains(&&*folded) {
                    return refuse_if_set(json, key);
                }
                json.skip()?;
            }
        }
        Ok(())
    }

    pub(super) fn reasoning(&mut self, json: &mut Json<'a>) -> Read {
        json.object(|json, key| {
            match key {
                "mode" => match json.name("reasoning.mode")? {
                    Some(mode) if mode != "standard" => self.runs_at_provider("reasoning.mode"),
                    _ => {}
                },
                "experimental" => self.hosted(json, "reasoning.experimental")?,
                // OpenRouter's.
                "max_tokens" => self.thinking_budget = budget(json)?,
                _ => json.skip()?,
            }
            Ok(())
        })
    }

    /// The provider's own choice of models, `"default"`, has no price.
    fn fallback(&mut self, json: &mut Json<'a>) -> Read {
        let mut model = None;
        json.object(|json, key| match key {
            "model" => json.text().map(|name| model = name),
            "max_tokens" => refuse_if_set(json, "fallbacks[].max_tokens"),
            "speed" => refuse_if_set(json, "fallbacks[].speed"),
            _ => json.skip(),
        })?;
        let model = model.ok_or_else(|| Refusal::Overrides("fallbacks".into()))?;
        push_within(&mut self.fallbacks, model, MAX_FALLBACKS, "fallback models")
    }

    /// A field that has the provider run a loop of its own.
    fn hosted(&mut self, json: &mut Json<'a>, key: &str) -> Read {
        if json.is_set()? {
            self.runs_at_provider(key);
        }
        Ok(())
    }

    /// A field that brings in what the provider has stored.
    pub(super) fn stored(&mut self, json: &mut Json<'a>, key: &str) -> Read {
        if json.is_set()? {
            self.input.add_unseen(key);
        }
        Ok(())
    }
}

/// A thinking budget only keeps a cap from being lowered, and -1 means that there is none.
pub(super) fn budget(json: &mut Json) -> Read<Option<u32>> {
    Ok(json.raw()?.parse().ok())
}

fn refuse_if_set(json: &mut Json, key: &str) -> Read {
    if json.is_set()? { Err(Refusal::Overrides(key.into())) } else { Ok(()) }
}
