//! The kinds of token that can have a price of their own.

use std::ops::{Index, IndexMut};

use serde::Deserialize;

/// No token is of two kinds: `Input` and `Output` are those that are of no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Input,
    CacheRead,
    CacheWrite,
    /// Kept for an hour at Anthropic, or for twelve at OpenAI.
    CacheWriteLong,
    AudioInput,
    AudioCacheRead,
    Output,
    Reasoning,
    AudioOutput,
    ImageOutput,
    VideoOutput,
}

use Kind::*;

impl Kind {
    pub const INPUTS: [Kind; 6] =
        [Input, CacheRead, CacheWrite, CacheWriteLong, AudioInput, AudioCacheRead];
    pub const OUTPUTS: [Kind; 5] = [Output, Reasoning, AudioOutput, ImageOutput, VideoOutput];

    pub fn all() -> impl Iterator<Item = Kind> {
        Self::INPUTS.into_iter().chain(Self::OUTPUTS)
    }

    pub fn name(self) -> &'static str {
        match self {
            Input => "input",
            CacheRead => "cache_read",
            CacheWrite => "cache_write",
            CacheWriteLong => "cache_write_long",
            AudioInput => "audio_input",
            AudioCacheRead => "audio_cache_read",
            Output => "output",
            Reasoning => "reasoning",
            AudioOutput => "audio_output",
            ImageOutput => "image_output",
            VideoOutput => "video_output",
        }
    }

    /// The kind whose price applies where this one has none.
    pub(crate) fn plain(self) -> Option<Kind> {
        match self {
            Input | Output => None,
            CacheRead | CacheWrite | AudioInput => Some(Input),
            CacheWriteLong => Some(CacheWrite),
            AudioCacheRead => Some(CacheRead),
            Reasoning | AudioOutput | ImageOutput | VideoOutput => Some(Output),
        }
    }
}

/// A count for each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tokens([u64; Kind::INPUTS.len() + Kind::OUTPUTS.len()]);

impl Tokens {
    pub fn input(&self) -> u64 {
        Kind::INPUTS.into_iter().map(|kind| self[kind]).sum()
    }

    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    /// Finds that `count` of the tokens counted as `from` are of the kind `to`. The total stays,
    /// even if a provider's details exceed it.
    pub fn split(&mut self, from: Kind, to: Kind, count: u64) {
        let count = count.min(self[from]);
        self[from] -= count;
        self[to] += count;
    }
}

impl Index<Kind> for Tokens {
    type Output = u64;

    fn index(&self, kind: Kind) -> &u64 {
        &self.0[kind as usize]
    }
}

impl IndexMut<Kind> for Tokens {
    fn index_mut(&mut self, kind: Kind) -> &mut u64 {
        &mut self.0[kind as usize]
    }
}
