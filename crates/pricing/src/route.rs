//! The fixed list of paths that may be forwarded.

use serde::{Deserialize, Serialize};

use crate::Refusal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    OpenAi,
    Anthropic,
    Gemini,
}

impl Api {
    /// The header of an answer that holds the provider's id for the request. Without one, use
    /// [`Answer::id`](crate::Answer::id).
    pub fn request_id_header(self) -> Option<&'static str> {
        match self {
            Api::OpenAi => Some("x-request-id"),
            Api::Anthropic => Some("request-id"),
            Api::Gemini => None,
        }
    }
}

/// An operation that costs money.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    ChatCompletions,
    Responses,
    Embeddings,
    Messages,
    GenerateContent,
    StreamGenerateContent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route<'a> {
    /// Counting tokens, or listing models.
    Free,
    /// A model in the path wins over one in the body.
    Billed { endpoint: Endpoint, model: Option<&'a str> },
}

/// Where servers mount OpenAI's API. The last is for a base URL that has the mount in it.
const OPENAI_MOUNTS: [&str; 6] = ["/v1", "/api/v1", "/openai/v1", "/openai", "/v1beta/openai", ""];

const GEMINI_MOUNTS: [&str; 3] = ["/v1beta", "/v1alpha", "/v1"];

impl<'a> Route<'a> {
    /// `path` is what will follow the base URL: not decoded, and without its query.
    pub fn of(api: Api, method: &str, path: &'a str) -> Result<Route<'a>, Refusal> {
        let mounts: &[&str] = match api {
            Api::OpenAi => &OPENAI_MOUNTS,
            Api::Anthropic => &["/v1"],
            Api::Gemini => &GEMINI_MOUNTS,
        };
        let mut rests = mounts.iter().filter_map(|mount| path.strip_prefix(mount));
        let route = rests.find_map(|rest| match method {
            "GET" if rest == "/models" => Some(Route::Free),
            "GET" => {
                // At Gemini, a colon begins an action.
                let is_model = |id: &&str| is_name(id) && (api != Api::Gemini || !id.contains(':'));
                rest.strip_prefix("/models/").filter(is_model).map(|_| Route::Free)
            }
            "POST" => posted(api, rest),
            _ => None,
        });
        route.ok_or_else(|| Refusal::Path(Refusal::quoted(&format!("{method} {path}"))))
    }
}

fn posted(api: Api, path: &str) -> Option<Route<'_>> {
    let (endpoint, model) = match (api, path) {
        (Api::OpenAi, "/chat/completions") => (Endpoint::ChatCompletions, None),
        (Api::OpenAi, "/responses") => (Endpoint::Responses, None),
        (Api::OpenAi, "/embeddings") => (Endpoint::Embeddings, None),
        (Api::Anthropic, "/messages") => (Endpoint::Messages, None),
        (Api::OpenAi, "/responses/input_tokens") | (Api::Anthropic, "/messages/count_tokens") => {
            return Some(Route::Free);
        }
        (Api::OpenAi, _) => match path.strip_prefix("/deployments/")?.split_once('/')? {
            (name, "chat/completions") => (Endpoint::ChatCompletions, Some(name)),
            (name, "embeddings") => (Endpoint::Embeddings, Some(name)),
            _ => return None,
        },
        (Api::Gemini, _) => match path.strip_prefix("/models/")?.split_once(':')? {
            (name, "generateContent") => (Endpoint::GenerateContent, Some(name)),
            (name, "streamGenerateContent") => (Endpoint::StreamGenerateContent, Some(name)),
            (name, "countTokens") if is_name(name) => return Some(Route::Free),
            _ => return None,
        },
        (Api::Anthropic, _) => return None,
    };
    model.is_none_or(is_name).then_some(Route::Billed { endpoint, model })
}

/// One segment, which no server can decode or resolve into another path.
fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte))
}

/// The parameters that the served paths need. That leaves out Gemini's `key`, which is the
/// caller's, and `fields`, which can take the usage out of an answer.
pub fn forwarded_query(query: &str) -> String {
    const KEPT: &[&str] = &[
        "after_id",
        "alt",
        "api-version",
        "before_id",
        "beta",
        "client_version",
        "limit",
        "pageSize",
        "pageToken",
    ];
    let is_kept = |pair: &&str| pair.split_once('=').is_some_and(|(key, _)| KEPT.contains(&key));
    query.split('&').filter(is_kept).collect::<Vec<_>>().join("&")
}
