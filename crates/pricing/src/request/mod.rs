//! Reading a request for what decides its cost.
//!
//! A field that is not known here passes, and counts as text. A tool that is not known is refused.
//! Content that is not known may stand for anything, so it counts as a full context window.

mod content;
mod edit;
mod fields;
mod gemini;
mod input;
mod json;
mod tools;

use std::borrow::Cow;
use std::ops::Range;

pub use edit::Edit;
use edit::Nested;
pub(crate) use input::Input;
use json::{Json, Read};
use serde::Deserialize;

use crate::{Endpoint, Refusal};

const MAX_MODEL_BYTES: usize = 256;

/// Parts of the names of models that search the web without being asked.
const SEARCHING_MODELS: [&str; 4] = ["-search-", "deep-research", "compound", ":online"];

/// Claude Code's and Codex's.
const SESSION_HEADERS: [&str; 3] = ["x-claude-code-session-id", "session-id", "thread-id"];

#[derive(Debug)]
pub struct Request<'a> {
    body: &'a [u8],
    root: Range<usize>,
    pub(crate) endpoint: Endpoint,
    model: Cow<'a, str>,
    streams: bool,
    user: Option<Cow<'a, str>>,
    session: Option<String>,
    tools: Vec<Cow<'a, str>>,
    pub(crate) input: Input,

    /// The endpoint's own cap. In Chat Completions that is `max_completion_tokens`.
    cap: Cap,
    /// `max_tokens` in Chat Completions.
    older_cap: Cap,
    generation_config: Option<Range<usize>>,
    stream_options: Nested,
    asks_for_usage: bool,
    pub(crate) choices: u32,
    pub(crate) thinking_budget: Option<u32>,

    pub(crate) tier: Option<Cow<'a, str>>,
    pub(crate) regional: Option<bool>,
    /// The first thing that the provider would run by itself.
    pub(crate) provider_tool: Option<String>,
    /// The provider may summarize the input in a pass of its own.
    pub(crate) compacts: bool,
    /// Models that may answer after the first one.
    pub(crate) fallbacks: Vec<Cow<'a, str>>,
    /// Models that a provider-side tool may consult.
    pub(crate) advisors: Vec<Cow<'a, str>>,
}

#[derive(Debug, Default)]
struct Cap {
    place: Option<Range<usize>>,
    tokens: Option<u32>,
}

impl<'a> Request<'a> {
    /// `endpoint` and `path_model` are those of a [`Route::Billed`](crate::Route::Billed).
    pub fn read(
        endpoint: Endpoint,
        path_model: Option<&'a str>,
        body: &'a [u8],
    ) -> Result<Request<'a>, Refusal> {
        let mut request = Request {
            body,
            root: 0..0,
            endpoint,
            model: "".into(),
            streams: endpoint == Endpoint::StreamGenerateContent,
            user: None,
            session: None,
            tools: Vec::new(),
            input: Input::of(body),
            cap: Cap::default(),
            older_cap: Cap::default(),
            generation_config: None,
            stream_options: Nested::default(),
            asks_for_usage: false,
            choices: 1,
            thinking_budget: None,
            tier: None,
            regional: None,
            provider_tool: None,
            compacts: false,
            fallbacks: Vec::new(),
            advisors: Vec::new(),
        };
        request.root = Json::new(body)?.root(|json, key| request.field(json, key))?;
        if let Some(model) = path_model {
            request.model = model.into();
        }
        if !(1..=MAX_MODEL_BYTES).contains(&request.model.len()) {
            return Err(Refusal::Field { field: "model", expected: "a name of 1 to 256 bytes" });
        }
        if SEARCHING_MODELS.iter().any(|mark| request.model.contains(mark)) {
            request.provider_tool.get_or_insert_with(|| request.model.to_string());
        }
        Ok(request)
    }

    pub fn model(&self) -> &str {
        &self.model
    }

    pub fn streams(&self) -> bool {
        self.streams
    }

    /// The tools that the model is offered, by name, or by type where they have none.
    pub fn tools(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().map(|name| &**name)
    }

    /// The end user, as the caller names them.
    pub fn user(&self) -> Option<&str> {
        self.user.as_deref().filter(|user| !user.is_empty())
    }

    /// A coding agent's session. `header` looks up a header of the request by its name.
    pub fn session<'s>(&'s self, header: impl Fn(&str) -> Option<&'s str>) -> Option<&'s str> {
        let named = SESSION_HEADERS.into_iter().filter_map(header);
        named.chain(self.session.as_deref()).find(|session| !session.is_empty())
    }

    /// Where there are two caps, either may be the one that counts.
    pub(crate) fn asked_cap(&self) -> Option<u32> {
        self.cap.tokens.max(self.older_cap.tokens)
    }

    /// Whether the usage will come only because [`Request::edits`] asks for it.
    pub(crate) fn lacks_usage(&self) -> bool {
        self.endpoint == Endpoint::ChatCompletions && self.streams && !self.asks_for_usage
    }

    fn read_cap(&self, json: &mut Json<'a>, field: &'static str) -> Read<Cap> {
        let (place, tokens) = json.spanned(|json| json.count(field))?;
        // Only Anthropic promises that 0 does not mean "no cap".
        let tokens = tokens.filter(|&tokens| tokens > 0 || self.endpoint == Endpoint::Messages);
        Ok(Cap { place: Some(place), tokens })
    }

    fn read_choices(&mut self, json: &mut Json<'a>, field: &'static str) -> Read {
        self.choices = self.choices.max(json.count(field)?.unwrap_or(1));
        Ok(())
    }

    /// Claude Code packs its session into the user's id, which would make each session a new user.
    fn set_user_id(&mut self, id: Option<Cow<'a, str>>) {
        #[derive(Deserialize)]
        struct Packed {
            device_id: String,
            session_id: String,
        }
        match id.as_deref().map(serde_json::from_str) {
            Some(Ok(Packed { device_id, session_id })) => {
                (self.user, self.session) = (Some(device_id.into()), Some(session_id));
            }
            _ => self.user = id,
        }
    }

    fn runs_at_provider(&mut self, what: &str) {
        self.provider_tool.get_or_insert_with(|| Refusal::quoted(what));
    }
}

/// Keeps the lists that a body can fill small.
fn push_within<T>(list: &mut Vec<T>, item: T, limit: usize, what: &'static str) -> Read {
    if list.len() == limit {
        return Err(Refusal::TooComplex { what, limit });
    }
    list.push(item);
    Ok(())
}
