//! Scope paths such as `tenant:acme/workspace:prod/agent:bot`, and filters over them.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Name, string_enum};

string_enum!(
    /// The levels of a scope path, from the root down.
    Level {
        Tenant = "tenant",
        Workspace = "workspace",
        App = "app",
        Workflow = "workflow",
        Agent = "agent",
        Toolset = "toolset",
    }
);

impl Level {
    pub const AT_LEAST_ONE: &str =
        "needs at least one of tenant, workspace, app, workflow, agent and toolset";
}

/// A canonical scope path: lowercase, with its levels in order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ScopePath(Arc<str>);

impl ScopePath {
    pub(crate) fn join<'a>(segments: impl Iterator<Item = (Level, &'a Name)>) -> Option<Self> {
        let mut path = String::with_capacity(96);
        for (level, name) in segments {
            path.extend(["/", level.as_str(), ":", name]);
        }
        path.make_ascii_lowercase();
        Some(Self(path.strip_prefix('/')?.into()))
    }

    /// Reads the path of a subject that names its tenant.
    pub(crate) fn rooted(text: &str) -> Result<Self, String> {
        let mut segments: Vec<(Level, Name)> = Vec::new();
        for segment in text.split('/') {
            let (level, name) = split_segment(segment)?;
            if segments.last().is_some_and(|(above, _)| *above >= level) {
                return Err("levels must follow the order tenant, workspace, app, workflow, \
                            agent, toolset, each at most once"
                    .into());
            }
            segments.push((level, parse_name(name)?));
        }
        Self::join(segments.iter().map(|(level, name)| (*level, name)))
            .filter(|path| path.starts_with("tenant:"))
            .ok_or_else(|| "must start with tenant:<tenant id>".into())
    }

    /// For a path that was canonical when it was stored.
    pub fn from_stored(path: &str) -> Self {
        Self(path.into())
    }

    /// Every scope from the root down to this one.
    pub fn lineage(&self) -> impl Iterator<Item = &str> {
        self.match_indices('/').map(|(end, _)| &self[..end]).chain([&**self])
    }

    pub fn last_segment(&self) -> &str {
        self.rsplit('/').next().unwrap_or_default()
    }

    pub fn name_at(&self, level: Level) -> Option<&str> {
        self.split('/').find_map(|segment| segment.strip_prefix(level.as_str())?.strip_prefix(':'))
    }
}

impl Deref for ScopePath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for ScopePath {
    fn borrow(&self) -> &str {
        self
    }
}

impl fmt::Display for ScopePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

/// Serializes as the path's lineage: the protocol's `affected_scopes`.
#[derive(Clone, Debug)]
pub struct AffectedScopes(pub ScopePath);

impl Serialize for AffectedScopes {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.0.lineage())
    }
}

impl<'de> Deserialize<'de> for AffectedScopes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let deepest = Vec::deserialize(from)?.pop();
        deepest.map(Self).ok_or_else(|| serde::de::Error::custom("must not be empty"))
    }
}

fn split_segment(segment: &str) -> Result<(Level, &str), String> {
    let (level, name) = segment.split_once(':').ok_or("each segment must be level:name")?;
    Ok((level.parse().map_err(|problem| format!("a level {problem}"))?, name))
}

fn parse_name(name: &str) -> Result<Name, String> {
    name.parse().map_err(|problem| format!("a name {problem}"))
}

/// The scope of a budget as an operator writes it, rooted at its tenant.
#[derive(Clone, Debug, Serialize)]
pub struct BudgetScope(pub(crate) ScopePath);

impl BudgetScope {
    pub fn tenant(&self) -> &str {
        self.0.name_at(Level::Tenant).unwrap_or_default()
    }

    pub fn path(&self) -> &ScopePath {
        &self.0
    }
}

impl FromStr for BudgetScope {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains(crate::ALLOWANCE_SEGMENT) {
            return Err("belongs to an allowance, which makes its own ledgers".into());
        }
        let path = ScopePath::rooted(text)?;
        let mut names = text.split('/').filter_map(|segment| Some(segment.split_once(':')?.1));
        // A tenant's id has its own rules, and may begin or end with a hyphen.
        if names.next() != path.name_at(Level::Tenant) {
            return Err("the tenant must be written in lowercase".into());
        }
        if names.any(|name| name.trim_matches(['_', '.', '-']) != name) {
            return Err("a name must begin and end with a letter or digit".into());
        }
        Ok(Self(path))
    }
}

impl<'de> Deserialize<'de> for BudgetScope {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        crate::parse_string(from)
    }
}

/// One entry of a [`ScopeFilter`]: `level:name`, or `level:*` when `name` is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScopeFilterEntry {
    pub level: Level,
    pub name: Option<String>,
}

impl FromStr for ScopeFilterEntry {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains('/') {
            return Err("must be one segment such as workspace:eng or agent:*, not a path".into());
        }
        Ok(match split_segment(text)? {
            (level, "*") => Self { level, name: None },
            (level, name) => Self { level, name: Some(parse_name(name)?.to_ascii_lowercase()) },
        })
    }
}

impl fmt::Display for ScopeFilterEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.level, self.name.as_deref().unwrap_or("*"))
    }
}

impl Serialize for ScopeFilterEntry {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for ScopeFilterEntry {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        crate::parse_string(from)
    }
}

/// Confines a key, or a list, to some scopes. Entries of one level are alternatives, every level
/// named must match, and `level:*` admits any name or none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ScopeFilter(pub Vec<ScopeFilterEntry>);

impl ScopeFilter {
    /// Each level that the filter restricts, with the names that it admits there.
    pub fn restrictions(&self) -> impl Iterator<Item = (Level, Vec<&str>)> {
        Level::ALL.iter().filter_map(|&level| {
            let entries = self.0.iter().filter(|entry| entry.level == level);
            let names: Option<Vec<_>> = entries.map(|entry| entry.name.as_deref()).collect();
            Some((level, names.filter(|names| !names.is_empty())?))
        })
    }

    pub fn admits(&self, path: &ScopePath) -> bool {
        self.restrictions()
            .all(|(level, names)| path.name_at(level).is_some_and(|name| names.contains(&name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn budget_scopes_are_rooted_ordered_and_lowercased() {
        let parsed = |text: &str| text.parse::<BudgetScope>().map(|scope| scope.0.to_string());
        assert_eq!(parsed("tenant:acme/agent:Bot.1").unwrap(), "tenant:acme/agent:bot.1");
        for (bad, cause) in [
            ("", "level:name"),
            ("agent:bot", "must start with tenant"),
            ("Tenant:acme", "a level must be one of"),
            ("tenant:Acme", "lowercase"),
            ("tenant:acme/", "level:name"),
            ("tenant:acme/agent:a/app:b", "order"),
            ("tenant:acme/agent:a/agent:b", "at most once"),
            ("tenant:acme/agent:*", "a name must be"),
            ("tenant:acme/agent:-bot", "begin and end"),
        ] {
            assert!(parsed(bad).unwrap_err().contains(cause), "{bad}");
        }
    }

    #[test]
    fn a_filter_needs_every_level_it_names() {
        let entries = ["workspace:eng", "workspace:OPS", "agent:*"];
        let filter = ScopeFilter(entries.map(|entry| entry.parse().unwrap()).into());
        for (path, admitted) in [
            ("tenant:a/workspace:eng", true),
            ("tenant:a/workspace:ops/agent:x", true),
            ("tenant:a/workspace:engineering", false),
            ("tenant:a/agent:x", false),
            ("tenant:a/app:eng", false),
        ] {
            assert_eq!(filter.admits(&ScopePath::from_stored(path)), admitted, "{path}");
        }
    }
}
