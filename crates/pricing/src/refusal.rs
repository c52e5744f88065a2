//! Why a request is not forwarded, whatever the budget.

use crate::Failure;

/// Texts in it come from the request, cut short.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{0:?} is not served, because its cost cannot be held and counted")]
    Path(String),
    #[error("the body is not a JSON object: expected {expected} at byte {at}")]
    Malformed { at: usize, expected: &'static str },
    #[error("the body has more than {limit} {what}")]
    TooComplex { what: &'static str, limit: usize },
    #[error("the key {0:?} occurs twice, so the provider might read the other one")]
    DuplicateKey(String),
    #[error("{field} must be {expected}")]
    Field { field: &'static str, expected: &'static str },
    #[error("the model {0:?} has no price; an operator can add it to the upstream's models")]
    UnpricedModel(String),
    #[error(
        "the model {model:?} has no price for the tier {tier:?}; \
         an operator can set its prices in the upstream's models"
    )]
    UnpricedTier { model: String, tier: String },
    #[error(
        "the model {model:?} has no known {what}; an operator can add it to the upstream's models"
    )]
    Incomplete { model: String, what: &'static str },
    #[error(
        "{0:?} runs at the provider, where its cost has no bound; \
         leave it out, or have an operator admit provider-side tools on this upstream"
    )]
    ProviderTool(String),
    #[error("the tool type {0:?} is unknown, so its cost has no bound")]
    UnknownTool(String),
    #[error("background mode answers before its cost is known; leave out \"background\"")]
    Background,
    #[error("{0:?} can override the model or the output cap, so the cost has no bound")]
    Overrides(String),
    #[error(
        "a policy caps output at {limit} tokens, which must exceed the thinking budget of {budget}"
    )]
    ThinkingBudget { limit: u32, budget: u32 },
}

impl Refusal {
    /// A stable name, for an error's `code` and for metrics.
    pub fn code(&self) -> &'static str {
        match self {
            Refusal::Path(_) => "path_not_served",
            Refusal::Malformed { .. } => "malformed_json",
            Refusal::TooComplex { .. } => "body_too_complex",
            Refusal::DuplicateKey(_) => "duplicate_key",
            Refusal::Field { .. } => "invalid_field",
            Refusal::UnpricedModel(_) => "unpriced_model",
            Refusal::UnpricedTier { .. } => "unpriced_tier",
            Refusal::Incomplete { .. } => "incomplete_model",
            Refusal::ProviderTool(_) => "provider_side_tool",
            Refusal::UnknownTool(_) => "unknown_tool",
            Refusal::Background => "background_mode",
            Refusal::Overrides(_) => "cap_overridden",
            Refusal::ThinkingBudget { .. } => "thinking_budget_above_cap",
        }
    }

    pub fn failure(&self) -> Failure {
        match self {
            Refusal::Path(_) => Failure::NotFound,
            _ => Failure::Invalid { code: self.code() },
        }
    }

    /// Keeps a message short, however long the caller's text.
    pub(crate) fn quoted(text: &str) -> String {
        text[..text.floor_char_boundary(200)].into()
    }
}
