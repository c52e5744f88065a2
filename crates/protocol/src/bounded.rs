//! Strings, integers and collections that carry their limits in their type.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use compact_str::CompactString;
use schemars::JsonSchema;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

/// A string of `MIN..=MAX` characters without U+0000, which PostgreSQL cannot store.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "CompactString")]
pub struct Text<const MAX: usize, const MIN: usize = 0>(CompactString);

pub type IdempotencyKey = Text<256, 1>;

/// For strings that the protocol leaves unbounded. The size of a request bounds them.
pub type AnyText = Text<{ usize::MAX }>;

impl<const MAX: usize, const MIN: usize> TryFrom<CompactString> for Text<MAX, MIN> {
    type Error = String;

    fn try_from(text: CompactString) -> Result<Self, String> {
        if text.contains('\0') {
            Err("must not contain U+0000".into())
        } else if text.len() < MIN {
            Err("must not be empty".into())
        } else if text.len() > MAX && text.chars().count() > MAX {
            Err(format!("must be at most {MAX} characters"))
        } else {
            Ok(Self(text))
        }
    }
}

impl<const MAX: usize, const MIN: usize> FromStr for Text<MAX, MIN> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        CompactString::from(text).try_into()
    }
}

impl<const MAX: usize, const MIN: usize> Deref for Text<MAX, MIN> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<const MAX: usize, const MIN: usize> fmt::Display for Text<MAX, MIN> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

/// An integer in `MIN..=MAX`. Neither `1.0` nor `"1"` is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Int<const MIN: i64, const MAX: i64>(i64);

pub type Count = Int<0, { i64::MAX }>;
pub type TtlMs = Int<1_000, 86_400_000>;

impl<const MIN: i64, const MAX: i64> Int<MIN, MAX> {
    pub const fn new(value: i64) -> Option<Self> {
        if MIN <= value && value <= MAX { Some(Self(value)) } else { None }
    }

    pub const fn get(self) -> i64 {
        self.0
    }
}

impl<'de, const MIN: i64, const MAX: i64> Deserialize<'de> for Int<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_i64(InRange::<MIN, MAX>)
    }
}

struct InRange<const MIN: i64, const MAX: i64>;

impl<const MIN: i64, const MAX: i64> Visitor<'_> for InRange<MIN, MAX> {
    type Value = Int<MIN, MAX>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an integer from {MIN} to {MAX}")
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Self::Value, E> {
        self.visit_i128(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Self::Value, E> {
        self.visit_i128(value.into())
    }

    fn visit_i128<E: Error>(self, value: i128) -> Result<Self::Value, E> {
        let fitting = i64::try_from(value).ok().and_then(Int::new);
        fitting.ok_or_else(|| E::custom(format!("must be from {MIN} to {MAX}, not {value}")))
    }
}

/// What a number has to keep within, in its field's own unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bounds {
    pub least: Option<i64>,
    pub most: Option<i64>,
}

impl Bounds {
    /// Those that an [`Int`] has refused a value for. Serde carries an error as text alone.
    pub(crate) fn of_refusal(problem: &str) -> Option<Self> {
        let (least, rest) = problem.strip_prefix("must be from ")?.split_once(" to ")?;
        let (least, most) = (least.parse().ok()?, rest.split_once(", not ")?.0.parse().ok()?);
        Some(Self { least: Some(least), most: Some(most).filter(|&it| it < i64::MAX) })
    }

    pub fn wording(self, figure: impl Fn(i64) -> String) -> String {
        match (self.least.map(&figure), self.most.map(&figure)) {
            (Some(least), Some(most)) => format!("must be from {least} to {most}"),
            (Some(least), None) => format!("must be at least {least}"),
            (None, most) => format!("must be at most {}", most.unwrap_or_else(|| figure(i64::MAX))),
        }
    }
}

/// A number between two bounds, which are given in tenths.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Real<const MIN: i64, const MAX: i64>(f64);

pub type Fraction = Real<0, 10>;

impl<const MIN: i64, const MAX: i64> Real<MIN, MAX> {
    pub(crate) const BOUNDS: (f64, f64) = (MIN as f64 / 10.0, MAX as f64 / 10.0);

    pub const fn new(value: f64) -> Option<Self> {
        if Self::BOUNDS.0 <= value && value <= Self::BOUNDS.1 { Some(Self(value)) } else { None }
    }

    pub const fn get(self) -> f64 {
        self.0
    }
}

impl<const MIN: i64, const MAX: i64> TryFrom<f64> for Real<MIN, MAX> {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        Self::new(value)
            .ok_or_else(|| format!("must be from {} to {}", Self::BOUNDS.0, Self::BOUNDS.1))
    }
}

/// A list or a map of at most `MAX` entries.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct AtMost<const MAX: usize, C>(C);

pub type TextMap<const ENTRIES: usize, V> = AtMost<ENTRIES, BTreeMap<AnyText, V>>;

impl<'de, const MAX: usize, C> Deserialize<'de> for AtMost<MAX, C>
where
    C: Deserialize<'de>,
    for<'a> &'a C: IntoIterator<IntoIter: ExactSizeIterator>,
{
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let entries = C::deserialize(from)?;
        if (&entries).into_iter().len() > MAX {
            return Err(D::Error::custom(format!("must have at most {MAX} entries")));
        }
        Ok(Self(entries))
    }
}

impl<const MAX: usize, C> Deref for AtMost<MAX, C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.0
    }
}
