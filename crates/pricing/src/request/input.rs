//! The most tokens that a request's input can become.
//!
//! A tokenizer that works on bytes makes at most one token of each. Providers add prompts of their
//! own, and some content stands for more than its bytes.

use crate::Refusal;

/// Twice the largest hidden prompt seen in recorded calls with text and the caller's own tools.
const HIDDEN_PROMPT: u64 = 1_024;

/// For an image at Claude's highest resolution.
const CLAUDE_IMAGE: u64 = 4_784;

/// For any other model's image. The dearest is gpt-4o-mini, at 2,833 and eight tiles of 5,667.
const IMAGE: u64 = 48_169;

#[derive(Clone, Debug, Default)]
pub(crate) struct Input {
    /// The body, less its images.
    text_bytes: u64,
    images: u64,
    /// For the definitions of tools that the provider supplies.
    pub(super) supplied_tokens: u64,
    /// Each becomes a copy of a tool's definition.
    pub(super) tool_references: u64,
    pub(super) largest_tool_bytes: u64,
    /// The first content whose size the body does not show: a file, audio, or stored history.
    pub unseen: Option<String>,
    /// Some of it asks to be cached for longer than usual.
    pub caches_long: bool,
}

impl Input {
    pub(super) fn of(body: &[u8]) -> Input {
        Input { text_bytes: body.len() as u64, ..Input::default() }
    }

    pub(super) fn add_image(&mut self, bytes: usize) {
        self.images += 1;
        self.text_bytes = self.text_bytes.saturating_sub(bytes as u64);
    }

    pub(super) fn add_unseen(&mut self, what: &str) {
        self.unseen.get_or_insert_with(|| Refusal::quoted(what));
    }

    /// `None` if only the context window bounds it.
    pub fn most_tokens(&self, model: &str) -> Option<u64> {
        let image = if model.contains("claude") { CLAUDE_IMAGE } else { IMAGE };
        let tools = self.supplied_tokens + self.tool_references * self.largest_tool_bytes;
        self.unseen.is_none().then(|| self.text_bytes + HIDDEN_PROMPT + self.images * image + tools)
    }
}
