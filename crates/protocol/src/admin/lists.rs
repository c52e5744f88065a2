//! What the admin plane's lists have in common.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_with::DeserializeFromStr;

use crate::{PageRequest, SortDirection, Text};

/// A `limit` outside 1 to 100 is clamped, because the runcycles dashboard asks for up to 2,000.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct AdminPageQuery {
    limit: Option<i64>,
    cursor: Option<String>,
}

impl From<AdminPageQuery> for PageRequest {
    fn from(query: AdminPageQuery) -> Self {
        let limit = query.limit.unwrap_or(Self::DEFAULT_LIMIT).clamp(1, 100);
        Self { limit: limit as usize, cursor: query.cursor }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Sort<By> {
    pub sort_by: Option<By>,
    pub sort_dir: Option<SortDirection>,
}

impl<By> Sort<By> {
    pub fn ascending(by: By) -> Self {
        Self { sort_by: Some(by), sort_dir: Some(SortDirection::Ascending) }
    }

    pub fn direction(&self) -> SortDirection {
        self.sort_dir.unwrap_or(SortDirection::Descending)
    }
}

impl<By> Default for Sort<By> {
    fn default() -> Self {
        Self { sort_by: None, sort_dir: None }
    }
}

/// A literal substring, matched in any letter case.
pub type Search = Text<128>;

/// An exact value to filter by. Longer text can match nothing.
pub type Term = Text<1024>;

/// Alternatives in one query parameter, separated by commas.
#[derive(Clone, Debug, DeserializeFromStr)]
pub struct AnyOf(pub Vec<Term>);

impl Serialize for AnyOf {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.0.iter().map(|term| &**term).collect::<Vec<_>>().join(",").serialize(to)
    }
}

impl FromStr for AnyOf {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let terms = text.split(',').map(str::trim).filter(|term| !term.is_empty());
        let terms: Vec<_> = terms.map(str::parse).collect::<Result<_, _>>()?;
        if terms.len() > 25 { Err("must list at most 25 values".into()) } else { Ok(Self(terms)) }
    }
}

#[derive(Clone, Debug, Serialize, DeserializeFromStr)]
pub struct TraceId(pub String);

impl FromStr for TraceId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        is_lowercase_hex(text, 32)
            .then(|| Self(text.into()))
            .ok_or("must be 32 lowercase hex digits")
    }
}

pub fn is_lowercase_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}
