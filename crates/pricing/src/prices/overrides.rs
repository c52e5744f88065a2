//! An operator's own prices for a model.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Card, Kind, MAX_PRICE, Model};

const DECIMALS: usize = 8;

/// An amount such as `"3.75"`, kept as microcents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dollars(u64);

impl Dollars {
    pub fn microcents(self) -> u64 {
        self.0
    }
}

impl FromStr for Dollars {
    type Err = String;

    fn from_str(text: &str) -> Result<Dollars, String> {
        let number = text.strip_prefix('$').unwrap_or(text);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = [whole, fraction].concat();
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(format!("{text:?} must be dollars, such as \"3.75\""));
        }
        let fraction = fraction.trim_end_matches('0');
        if fraction.len() > DECIMALS {
            return Err(format!("{text:?} has more than {DECIMALS} decimals"));
        }
        match format!("{whole}{fraction:0<DECIMALS$}").parse() {
            Ok(microcents) if microcents <= MAX_PRICE => Ok(Dollars(microcents)),
            _ => Err(format!("{text:?} is more than a million dollars")),
        }
    }
}

impl fmt::Display for Dollars {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let dollar = 10_u64.pow(DECIMALS as u32);
        let text = format!("{}.{:0DECIMALS$}", self.0 / dollar, self.0 % dollar);
        f.write_str(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl Serialize for Dollars {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Dollars {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Dollars, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected dollars, such as \"3.75\"")]
        enum Written {
            Text(String),
            /// Prints as it was written, since an amount has at most 15 digits.
            Number(f64),
        }
        match Written::deserialize(deserializer)? {
            Written::Text(text) => text.parse(),
            Written::Number(number) => number.to_string().parse(),
        }
        .map_err(de::Error::custom)
    }
}

macro_rules! define_override {
    ($($(#[$doc:meta])* $field:ident: $kind:ident,)*) => {
        /// Dollars for a million tokens, in every tier and at any length. A price that is left out
        /// is that of its plain kind. A limit that is left out is the table's.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct Override {
            pub input: Dollars,
            $(
                $(#[$doc])*
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $field: Option<Dollars>,
            )*
            #[serde(skip_serializing_if = "Option::is_none")]
            pub context_window: Option<NonZeroU32>,
            #[serde(skip_serializing_if = "Option::is_none")]
            pub max_output_tokens: Option<NonZeroU32>,
        }

        impl Override {
            fn prices(&self) -> impl Iterator<Item = (Kind, u64)> {
                [(Kind::Input, Some(self.input)), $((Kind::$kind, self.$field)),*]
                    .into_iter()
                    .filter_map(|(kind, price)| Some((kind, price?.0)))
            }
        }
    };
}

define_override! {
    /// Without it, the model serves only embeddings.
    output: Output,
    cache_read: CacheRead,
    cache_write: CacheWrite,
    cache_write_long: CacheWriteLong,
    audio_input: AudioInput,
    audio_cache_read: AudioCacheRead,
    reasoning: Reasoning,
    audio_output: AudioOutput,
    image_output: ImageOutput,
    video_output: VideoOutput,
}

impl Override {
    pub(crate) fn over(&self, listed: Option<&Model>) -> Model {
        let unlisted = Model::default();
        let listed = listed.unwrap_or(&unlisted);
        Model {
            context_window: self.context_window.map(u32::from).or(listed.context_window),
            max_output_tokens: self.max_output_tokens.map(u32::from).or(listed.max_output_tokens),
            regional_percent: 0,
            cards: vec![Card { prices: self.prices().collect(), ..Card::default() }],
            is_override: true,
            ..*listed
        }
    }
}
