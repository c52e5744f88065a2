use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay, skip_serializing_none};

use super::{TenantId, Term};
use crate::wire::objects_only;
use crate::{
    AtMost, BudgetScope, Count, Int, Level, OveragePolicy, Text, Timestamp, TtlMs, string_enum,
};

/// Of one tenant. They are counted apart for the operator, whom a tenant could otherwise crowd out.
pub const MOST_POLICIES: usize = 10_000;

string_enum!(PolicyStatus { Active = "ACTIVE", Disabled = "DISABLED" });

/// A budget's scope, which may end in `/*` or `/level:*`.
#[derive(Clone, Debug, SerializeDisplay, DeserializeFromStr)]
pub struct ScopePattern {
    pub root: BudgetScope,
    pub wildcard: Option<Wildcard>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wildcard {
    Descendants,
    Each(Level),
}

impl FromStr for ScopePattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (root, wildcard) = match text.rsplit_once('/') {
            Some((root, "*")) => (root, Some(Wildcard::Descendants)),
            Some((root, last)) if let Some(level) = last.strip_suffix(":*") => {
                // With a name in the wildcard's place, it must be a scope like any other.
                format!("{root}/{level}:any").parse::<BudgetScope>()?;
                (root, Some(Wildcard::Each(level.parse()?)))
            }
            _ => (text, None),
        };
        if root.contains('*') {
            return Err("must start with tenant:<tenant id>, and may have * only at its end".into());
        }
        Ok(Self { root: root.parse()?, wildcard })
    }
}

impl fmt::Display for ScopePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let root = self.root.path();
        match self.wildcard {
            None => write!(f, "{root}"),
            Some(Wildcard::Descendants) => write!(f, "{root}/*"),
            Some(Wildcard::Each(level)) => write!(f, "{root}/{level}:*"),
        }
    }
}

/// Advice that an agent gets with its grant.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct Caps {
    pub max_tokens: Option<Count>,
    pub max_steps_remaining: Option<Count>,
    pub tool_allowlist: Option<AtMost<256, Vec<Text<256>>>>,
    pub tool_denylist: Option<AtMost<256, Vec<Text<256>>>>,
    pub cooldown_ms: Option<Count>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct TtlOverride {
    pub default_ttl_ms: Option<TtlMs>,
    pub max_ttl_ms: Option<TtlMs>,
    pub max_extensions: Option<Count>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct RateLimits {
    pub max_reservations_per_minute: Option<Int<1, { i64::MAX }>>,
    pub max_commits_per_minute: Option<Int<1, { i64::MAX }>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct PolicyCreateRequest {
    pub tenant_id: Option<TenantId>,
    pub name: Text<256>,
    pub description: Option<Text<1024>>,
    pub scope_pattern: ScopePattern,
    pub priority: Option<Count>,
    pub caps: Option<Caps>,
    pub commit_overage_policy: Option<OveragePolicy>,
    pub reservation_ttl_override: Option<TtlOverride>,
    pub rate_limits: Option<RateLimits>,
    pub effective_from: Option<Timestamp>,
    pub effective_until: Option<Timestamp>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct PolicyUpdateRequest {
    pub name: Option<Text<256>>,
    pub description: Option<Text<1024>>,
    pub priority: Option<Count>,
    pub caps: Option<Caps>,
    pub commit_overage_policy: Option<OveragePolicy>,
    pub reservation_ttl_override: Option<TtlOverride>,
    pub rate_limits: Option<RateLimits>,
    pub effective_from: Option<Timestamp>,
    pub effective_until: Option<Timestamp>,
    pub status: Option<PolicyStatus>,
}

objects_only!(Caps, TtlOverride, RateLimits, PolicyCreateRequest, PolicyUpdateRequest);

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct PolicyFilter {
    pub tenant_id: Option<Term>,
    pub scope_pattern: Option<Term>,
    pub status: Option<PolicyStatus>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Policy {
    pub policy_id: String,
    #[serde(skip, default = "TenantId::unsent")]
    pub tenant_id: TenantId,
    /// Whether the admin key made or last changed it, which puts it beyond the tenant's reach.
    #[serde(skip)]
    pub by_operator: bool,
    pub name: Text<256>,
    pub description: Option<Text<1024>>,
    pub scope_pattern: ScopePattern,
    pub priority: i64,
    pub caps: Option<Caps>,
    pub commit_overage_policy: Option<OveragePolicy>,
    pub reservation_ttl_override: Option<TtlOverride>,
    pub rate_limits: Option<RateLimits>,
    pub status: PolicyStatus,
    pub effective_from: Option<Timestamp>,
    pub effective_until: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_rooted_at_its_tenant_with_the_wildcard_last() {
        let parsed = |text: &str| text.parse::<ScopePattern>().map(|pattern| pattern.to_string());
        for good in ["tenant:acme", "tenant:acme/*", "tenant:acme/app:x/agent:*"] {
            assert_eq!(parsed(good).as_deref(), Ok(good));
        }
        for bad in [
            "*",
            "agent:*",
            "tenant:*",
            "*/agent:a",
            "tenant:a/*/agent:b",
            "tenant:a/agent:b/app:*",
        ] {
            assert!(parsed(bad).is_err(), "{bad}");
        }
    }
}
