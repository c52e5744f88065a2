//! Gemini's requests, where every key has two spellings.

use std::borrow::Cow;

use super::fields::budget;
use super::tools::{Runner, SUPPLIED_TOOLSET};
use super::{Json, Read, Request};
use crate::Refusal;

impl<'a> Request<'a> {
    pub(super) fn gemini_field(&mut self, json: &mut Json<'a>, key: &str) -> Read {
        match &*camel_case(key) {
            "contents" | "systemInstruction" => json.each(&mut |json| self.parts_of(json)),
            "tools" => json.each(&mut |json| json.object(|json, key| self.gemini_tool(json, key))),
            "cachedContent" | "continuationToken" => self.stored(json, key),
            "serviceTier" => {
                once(self.tier.is_some(), key)?;
                json.name("serviceTier").map(|tier| self.tier = tier)
            }
            "generationConfig" => {
                once(self.generation_config.is_some(), key)?;
                if !matches!(json.peek(), b'{' | b'n') {
                    return Err(Refusal::Field {
                        field: "generationConfig",
                        expected: "an object",
                    });
                }
                let (place, ()) =
                    json.spanned(|json| json.object(|json, key| self.setting(json, key)))?;
                self.generation_config = Some(place);
                Ok(())
            }
            _ => json.skip(),
        }
    }

    fn setting(&mut self, json: &mut Json<'a>, key: &str) -> Read {
        match &*camel_case(key) {
            "maxOutputTokens" => {
                once(self.cap.place.is_some(), key)?;
                self.read_cap(json, "maxOutputTokens").map(|cap| self.cap = cap)
            }
            "candidateCount" => self.read_choices(json, "candidateCount"),
            "thinkingConfig" => json.object(|json, key| match &*camel_case(key) {
                "thinkingBudget" => budget(json).map(|tokens| self.thinking_budget = tokens),
                _ => json.skip(),
            }),
            _ => json.skip(),
        }
    }

    fn parts_of(&mut self, json: &mut Json<'a>) -> Read {
        json.object(|json, key| match key {
            "parts" => json.each(&mut |json| json.object(|json, key| self.part(json, key))),
            _ => json.skip(),
        })
    }

    fn part(&mut self, json: &mut Json<'a>, key: &str) -> Read {
        match &*camel_case(key) {
            "text"
            | "thought"
            | "thoughtSignature"
            | "functionCall"
            | "executableCode"
            | "codeExecutionResult"
            | "partMetadata"
            | "mediaResolution" => json.skip(),
            "functionResponse" => self.parts_of(json),
            "inlineData" if json.peek() == b'{' => {
                let (mut is_image, mut bytes) = (None, 0);
                json.object(|json, key| match &*camel_case(key) {
                    "mimeType" => {
                        once(is_image.is_some(), key)?;
                        is_image =
                            Some(json.text()?.is_some_and(|kind| kind.starts_with("image/")));
                        Ok(())
                    }
                    "data" => json.raw().map(|data| bytes = data.len()),
                    _ => json.skip(),
                })?;
                match is_image {
                    Some(true) => self.input.add_image(bytes),
                    _ => self.input.add_unseen(key),
                }
                Ok(())
            }
            _ => self.stored(json, key),
        }
    }

    fn gemini_tool(&mut self, json: &mut Json<'a>, key: &str) -> Read {
        let kind = camel_case(key);
        let runner = match &*kind {
            _ if json.peek() == b'n' => return json.skip(),
            "functionDeclarations" => return self.tool_list(json),
            "computerUse" => Some(Runner::Caller { supplied_tokens: SUPPLIED_TOOLSET }),
            "codeExecution"
            | "enterpriseWebSearch"
            | "exaAiSearch"
            | "fileSearch"
            | "googleMaps"
            | "googleSearch"
            | "googleSearchRetrieval"
            | "mcpServers"
            | "parallelAiSearch"
            | "retrieval"
            | "urlContext" => Some(Runner::Provider),
            _ => None,
        };
        json.skip()?;
        self.add_tool(kind.to_string().into(), &kind, runner)
    }
}

/// Refuses a key that was already read in its other spelling.
fn once(seen: bool, key: &str) -> Read {
    if seen { Err(Refusal::DuplicateKey(Refusal::quoted(key))) } else { Ok(()) }
}

/// Changes only true snake case. Gemini ignores or rejects a mixture, so no cap may be read there.
fn camel_case(key: &str) -> Cow<'_, str> {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase());
    let Some((first, rest)) = key.split_once('_').filter(|_| key.split('_').all(is_word)) else {
        return key.into();
    };
    let mut camel = first.to_owned();
    for word in rest.split('_') {
        camel.push(word.as_bytes()[0].to_ascii_uppercase().into());
        camel.push_str(&word[1..]);
    }
    camel.into()
}
