//! Our refusals in each provider's words, chosen by what makes its clients stop or wait.
//!
//! None is a 409, which the SDKs retry.

use serde_json::json;

use crate::Api;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Invalid {
        code: &'static str,
    },
    Unauthenticated,
    /// The key, the upstream's tenants or a policy forbids the call.
    Forbidden,
    NotFound,
    TooLarge,
    /// An upgrade was asked for. Codex then falls back to HTTP at once.
    WebSocket,
    /// The budget is used up, so trying again is of no use.
    Spent,
    /// Calls in flight hold the funds, or a rate limit applies.
    Busy {
        retry_after_seconds: u32,
    },
    /// The provider could not be reached.
    Unreachable,
    /// The store could not be reached.
    Unavailable,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ErrorReply {
    pub status: u16,
    /// Names are in lower case, and values are printable ASCII.
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Failure {
    /// `originator` is the request's header of that name, by which Codex is known.
    pub fn reply(self, api: Api, message: &str, originator: Option<&str>) -> ErrorReply {
        let mut headers = vec![("content-type", "application/json".to_owned())];
        let wait = match self {
            // OpenAI's SDK gives up on a longer wait, and Anthropic's would sleep through it.
            Failure::Busy { retry_after_seconds } => Some(retry_after_seconds.clamp(1, 60)),
            Failure::Unreachable | Failure::Unavailable => Some(1),
            _ => None,
        };
        headers.push(("x-should-retry", wait.is_some().to_string()));
        headers.extend(wait.map(|seconds| ("retry-after", seconds.to_string())));

        let status = self.status(api);
        let body = match api {
            Api::OpenAi => {
                let (mut kind, code) = self.at_openai();
                // Codex shows its own words for any other type.
                if self == Failure::Spent && originator.is_some_and(is_codex) {
                    kind = "usage_limit_reached";
                    headers.push(("x-codex-promo-message", printable(message)));
                }
                json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
            }
            Api::Anthropic => {
                json!({"type": "error", "error": {"type": self.at_anthropic(), "message": message}})
            }
            Api::Gemini => {
                json!({"error": {"code": status, "message": message, "status": self.at_gemini()}})
            }
        };
        ErrorReply { status, headers, body: body.to_string() }
    }

    fn status(self, api: Api) -> u16 {
        match self {
            Failure::Invalid { .. } => 400,
            Failure::Unauthenticated => 401,
            // Codex sends five more requests after a 402.
            Failure::Spent if api == Api::OpenAi => 429,
            Failure::Spent => 402,
            Failure::Forbidden => 403,
            Failure::NotFound => 404,
            Failure::TooLarge => 413,
            Failure::WebSocket => 426,
            Failure::Busy { .. } => 429,
            Failure::Unreachable => 502,
            Failure::Unavailable => 503,
        }
    }

    /// The error's `type` and `code`.
    fn at_openai(self) -> (&'static str, &'static str) {
        const INVALID: &str = "invalid_request_error";
        match self {
            Failure::Invalid { code } => (INVALID, code),
            Failure::Unauthenticated => (INVALID, "invalid_api_key"),
            Failure::Forbidden => (INVALID, "permission_denied"),
            Failure::NotFound => (INVALID, "unknown_url"),
            Failure::TooLarge => (INVALID, "request_too_large"),
            Failure::WebSocket => (INVALID, "websocket_not_supported"),
            Failure::Spent => ("insufficient_quota", "insufficient_quota"),
            Failure::Busy { .. } => ("rate_limit_error", "rate_limit_exceeded"),
            Failure::Unreachable => ("server_error", "provider_unreachable"),
            Failure::Unavailable => ("server_error", "service_unavailable"),
        }
    }

    fn at_anthropic(self) -> &'static str {
        match self {
            Failure::Invalid { .. } | Failure::WebSocket => "invalid_request_error",
            Failure::Unauthenticated => "authentication_error",
            Failure::Forbidden => "permission_error",
            Failure::NotFound => "not_found_error",
            Failure::TooLarge => "request_too_large",
            Failure::Spent => "billing_error",
            Failure::Busy { .. } => "rate_limit_error",
            Failure::Unreachable | Failure::Unavailable => "api_error",
        }
    }

    fn at_gemini(self) -> &'static str {
        match self {
            Failure::Invalid { .. } | Failure::TooLarge | Failure::WebSocket => "INVALID_ARGUMENT",
            Failure::Unauthenticated => "UNAUTHENTICATED",
            Failure::Forbidden => "PERMISSION_DENIED",
            Failure::NotFound => "NOT_FOUND",
            Failure::Spent | Failure::Busy { .. } => "RESOURCE_EXHAUSTED",
            Failure::Unreachable | Failure::Unavailable => "UNAVAILABLE",
        }
    }
}

fn is_codex(originator: &str) -> bool {
    originator.to_ascii_lowercase().starts_with("codex")
}

fn printable(text: &str) -> String {
    text.chars().take(1_000).map(|c| if matches!(c, ' '..='~') { c } else { '?' }).collect()
}
