//! Which policies apply to a scope, and what they add up to.

use std::cmp::Reverse;
use std::sync::Arc;

use cyclesd_protocol::admin::{Caps, Policy, ScopePattern, Wildcard};
use cyclesd_protocol::{Count, Level, OveragePolicy, RawJson, ScopePath, Timestamp, TtlMs};
use foldhash::HashMap;

use crate::{Book, TenantRules};

/// A tenant's active policies, found by the last segment of their patterns' roots.
#[derive(Debug, Default)]
pub struct Policies {
    /// In the order of their precedence.
    ranked: Vec<Arc<Policy>>,
    by_segment: HashMap<String, Vec<usize>>,
}

impl Policies {
    pub fn new(mut policies: Vec<Policy>) -> Self {
        policies.sort_by_cached_key(|Policy { priority, scope_pattern, policy_id, .. }| {
            let ScopePattern { root, wildcard } = scope_pattern;
            let precision = (root.path().lineage().count(), wildcard.is_some());
            (Reverse((*priority, precision)), policy_id.clone())
        });
        let mut by_segment = HashMap::<_, Vec<_>>::default();
        for (rank, policy) in policies.iter().enumerate() {
            let segment = policy.scope_pattern.root.path().last_segment();
            by_segment.entry(segment.to_owned()).or_default().push(rank);
        }
        Self { ranked: policies.into_iter().map(Arc::new).collect(), by_segment }
    }

    pub fn is_empty(&self) -> bool {
        self.ranked.is_empty()
    }

    fn matching(&self, path: &ScopePath, now: Timestamp) -> Vec<Matched> {
        let candidates = path.split('/').filter_map(|segment| self.by_segment.get(segment));
        let mut ranks: Vec<usize> = candidates.flatten().copied().collect();
        ranks.sort_unstable();
        let in_effect = ranks.into_iter().map(|rank| &self.ranked[rank]).filter(|policy| {
            policy.effective_from.is_none_or(|from| from <= now)
                && policy.effective_until.is_none_or(|until| now < until)
        });
        let matched = in_effect.map(|policy| Matched {
            scopes: matched_scopes(&policy.scope_pattern, path),
            policy: policy.clone(),
        });
        matched.filter(|it| !it.scopes.is_empty()).collect()
    }
}

/// The scopes that the pattern matches in the path. They leave out the levels that it does not
/// name, so that adding one leads neither around a policy nor to a fresh rate limit.
fn matched_scopes(pattern: &ScopePattern, path: &ScopePath) -> Vec<ScopePath> {
    let root = pattern.root.path();
    if !root.split('/').all(|named| path.split('/').any(|segment| segment == named)) {
        return Vec::new();
    }
    let Some(wildcard) = pattern.wildcard else { return vec![root.clone()] };
    let deeper = Level::ALL.iter().rev().take_while(|&&level| root.name_at(level).is_none());
    let levels =
        deeper.filter(|&&it| wildcard == Wildcard::Descendants || wildcard == Wildcard::Each(it));
    let child = |&level| Some(format!("{root}/{level}:{}", path.name_at(level)?));
    levels.filter_map(child).map(|scope| ScopePath::from_stored(&scope)).collect()
}

#[derive(Debug)]
pub(crate) struct Matched {
    pub policy: Arc<Policy>,
    pub scopes: Vec<ScopePath>,
}

/// The terms of new spend at one scope.
#[derive(Debug)]
pub(crate) struct Ruling {
    pub matched: Vec<Matched>,
    pub caps: Option<RawJson>,
    pub overage_policy: Option<OveragePolicy>,
    pub default_ttl_ms: i64,
    pub max_ttl_ms: i64,
    pub max_extensions: i64,
}

impl Ruling {
    fn new(matched: Vec<Matched>, tenant: &TenantRules) -> Self {
        let ttl = |policy: &Policy| policy.reservation_ttl_override.clone();
        // The tenant's settings are the operator's word too.
        let limit = |field: &dyn Fn(&Policy) -> Option<i64>, setting: i64| {
            let ceiling = first(&matched, true, field).unwrap_or(setting);
            first(&matched, false, field).map_or(ceiling, |value| value.min(ceiling))
        };
        let default_ttl_ms = settle(&matched, |it| ttl(it)?.default_ttl_ms, Ord::min);
        Self {
            caps: caps(&matched).map(|caps| RawJson::of(&caps)),
            overage_policy: settle(&matched, |it| it.commit_overage_policy, Ord::min),
            default_ttl_ms: default_ttl_ms.map_or(tenant.default_reservation_ttl_ms, TtlMs::get),
            max_ttl_ms: limit(
                &|it| ttl(it)?.max_ttl_ms.map(TtlMs::get),
                tenant.max_reservation_ttl_ms,
            ),
            max_extensions: limit(
                &|it| ttl(it)?.max_extensions.map(Count::get),
                tenant.max_reservation_extensions,
            ),
            matched,
        }
    }
}

fn first<T>(
    matched: &[Matched],
    of_operator: bool,
    field: impl Fn(&Policy) -> Option<T>,
) -> Option<T> {
    let policies = matched.iter().map(|it| &*it.policy);
    policies.filter(|policy| policy.by_operator || !of_operator).find_map(field)
}

/// The first policy's value, but never a looser one than the operator's first.
fn settle<T>(
    matched: &[Matched],
    field: impl Fn(&Policy) -> Option<T>,
    stricter: impl Fn(T, T) -> T,
) -> Option<T> {
    [false, true].into_iter().filter_map(|it| first(matched, it, &field)).reduce(stricter)
}

fn caps(matched: &[Matched]) -> Option<Caps> {
    let tools = |of_operator| {
        let allowed = first(matched, of_operator, |it| it.caps.as_ref()?.tool_allowlist.clone());
        let denied = first(matched, of_operator, |it| it.caps.as_ref()?.tool_denylist.clone());
        (allowed.filter(|list| !list.is_empty()), denied.filter(|list| !list.is_empty()))
    };
    let ((allowed, denied), (operator_allows, operator_denies)) = (tools(false), tools(true));
    let is_open = |tool| match &operator_allows {
        Some(list) => list.contains(tool),
        None => !operator_denies.as_ref().is_some_and(|list| list.contains(tool)),
    };
    // A list that would open a tool which the operator has closed gives way to the operator's.
    let narrows_allowed = allowed.as_ref().is_some_and(|list| list.iter().all(is_open));
    let narrows_denied = denied.as_ref().is_some_and(|list| {
        operator_denies.iter().flat_map(|closed| closed.iter()).all(|tool| list.contains(tool))
    });
    let caps = Caps {
        max_tokens: settle(matched, |it| it.caps.as_ref()?.max_tokens, Ord::min),
        max_steps_remaining: settle(matched, |it| it.caps.as_ref()?.max_steps_remaining, Ord::min),
        cooldown_ms: settle(matched, |it| it.caps.as_ref()?.cooldown_ms, Ord::max),
        tool_allowlist: if narrows_allowed { allowed } else { operator_allows },
        tool_denylist: if narrows_denied { denied } else { operator_denies },
    };
    (caps != Caps::default()).then_some(caps)
}

impl Book {
    pub(crate) fn ruling(&mut self, path: &ScopePath) -> Arc<Ruling> {
        let ruling = self.rulings.entry(path.clone()).or_insert_with(|| {
            let matched = self.terms.policies.matching(path, Timestamp(self.now_ms));
            Arc::new(Ruling::new(matched, &self.tenant))
        });
        ruling.clone()
    }
}
