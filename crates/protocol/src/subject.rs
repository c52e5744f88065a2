//! Who spends, and on what.

use std::ops::Deref;
use std::str::FromStr;

use compact_str::CompactString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::wire::objects_only;
use crate::{ApiError, AtMost, Level, Metadata, ScopePath, Text, TextMap};

/// The value of one level of a subject. Its alphabet excludes the delimiters of a scope path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "CompactString")]
pub struct Name(CompactString);

impl TryFrom<CompactString> for Name {
    type Error = &'static str;

    fn try_from(name: CompactString) -> Result<Self, Self::Error> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
        if (1..=128).contains(&name.len()) && name.bytes().all(allowed) {
            Ok(Self(name))
        } else {
            Err("must be 1 to 128 letters, digits, '_', '.' or '-'")
        }
    }
}

impl FromStr for Name {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        CompactString::from(name).try_into()
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct Subject {
    pub tenant: Option<Name>,
    pub workspace: Option<Name>,
    pub app: Option<Name>,
    pub workflow: Option<Name>,
    pub agent: Option<Name>,
    pub toolset: Option<Name>,
    pub dimensions: Option<TextMap<16, Text<256>>>,
}

impl Subject {
    /// The deepest scope that the subject derives. Levels left out are skipped.
    pub fn scope_path(&self) -> Result<ScopePath, ApiError> {
        let Self { tenant, workspace, app, workflow, agent, toolset, .. } = self;
        let named = Level::ALL.iter().zip([tenant, workspace, app, workflow, agent, toolset]);
        ScopePath::join(named.filter_map(|(level, name)| Some((*level, name.as_ref()?))))
            .ok_or_else(|| ApiError::invalid("subject", Level::AT_LEAST_ONE))
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct Action {
    pub kind: Text<64>,
    pub name: Text<256>,
    pub tags: Option<AtMost<10, Vec<Text<64>>>>,
    /// From a later protocol revision, which asks servers to tolerate it. Never stored or echoed.
    #[serde(skip_serializing)]
    pub policy_keys: Option<Metadata>,
}

objects_only!(Subject, Action);
