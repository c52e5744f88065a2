//! Policies' limits on reserves and commits per minute.

use cyclesd_protocol::admin::{RateLimits, TenantId};
use cyclesd_protocol::{ApiError, Counted, Denial, MINUTE_MS, ScopePath};

use crate::policy::{Matched, Ruling};
use crate::{Book, Operation};

/// The counts of one scope, for the minute that began with its first request.
#[derive(Clone, Debug, PartialEq)]
pub struct RateWindow {
    pub tenant_id: TenantId,
    pub scope: ScopePath,
    pub ends_at_ms: i64,
    pub reserves: i64,
    pub commits: i64,
}

impl Ruling {
    /// Each once, since policies that match the same scope count the same requests.
    fn rate_limited_scopes(&self) -> Vec<&ScopePath> {
        let limited = self.matched.iter().filter(|it| it.policy.rate_limits.is_some());
        let mut scopes: Vec<_> = limited.flat_map(|it| &it.scopes).collect();
        scopes.sort_unstable();
        scopes.dedup();
        scopes
    }
}

impl Book {
    /// The scopes whose windows the operation needs. Its reservation must have been loaded.
    pub fn rate_limited_scopes(&mut self, operation: &Operation) -> Vec<ScopePath> {
        if self.terms.policies.is_empty() {
            return Vec::new();
        }
        let Ok(path) = self.scope_of(operation) else { return Vec::new() };
        self.ruling(&path).rate_limited_scopes().into_iter().cloned().collect()
    }

    pub fn load_window(&mut self, window: RateWindow) {
        self.windows.entry(window.scope.clone()).or_insert((window, false));
    }

    pub(crate) fn require_rate(&self, matched: &Matched) -> Result<(), ApiError> {
        let Matched { policy, scopes } = matched;
        let Some(RateLimits { max_reservations_per_minute, max_commits_per_minute }) =
            policy.rate_limits
        else {
            return Ok(());
        };
        let windows = scopes.iter().filter_map(|scope| Some(&self.windows.get(scope)?.0));
        for window in windows.filter(|window| self.now_ms < window.ends_at_ms) {
            for (counted, count, limit) in [
                (Counted::Reservations, window.reserves, max_reservations_per_minute),
                (Counted::Commits, window.commits, max_commits_per_minute),
            ] {
                let Some(limit) = limit.filter(|limit| count >= limit.get()) else { continue };
                let denial = Denial::RateLimit {
                    scope: window.scope.clone(),
                    policy_id: policy.policy_id.clone(),
                    policy: policy.name.to_string(),
                    counted,
                    limit: limit.get(),
                };
                return Err(ApiError::from(denial).retry_after(window.ends_at_ms - self.now_ms));
            }
        }
        Ok(())
    }

    pub(crate) fn count_rate(&mut self, path: &ScopePath, count: fn(&mut RateWindow) -> &mut i64) {
        if self.terms.policies.is_empty() {
            return;
        }
        for scope in self.ruling(path).rate_limited_scopes() {
            let fresh = RateWindow {
                tenant_id: self.tenant.tenant_id.clone(),
                scope: scope.clone(),
                ends_at_ms: self.now_ms + MINUTE_MS,
                reserves: 0,
                commits: 0,
            };
            let (window, changed) =
                self.windows.entry(scope.clone()).or_insert_with(|| (fresh.clone(), true));
            if window.ends_at_ms <= self.now_ms {
                *window = fresh;
            }
            *count(window) += 1;
            *changed = true;
        }
    }
}
