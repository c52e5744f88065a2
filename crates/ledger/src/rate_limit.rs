//! Policies' limits on reserves and commits per minute.

use cyclesd_protocol::{ApiError, Counted, Denial, MINUTE_MS, ScopePath};

use crate::policy::{Matched, Ruling};
use crate::window::Counter;
use crate::{Book, Command};

fn counter(counted: Counted) -> Counter {
    Counter { span_ms: MINUTE_MS, index: counted as usize }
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
    /// The scopes whose windows the command needs. Its reservation must have been loaded.
    pub fn windows_of(&mut self, command: &Command) -> Vec<ScopePath> {
        let mut scopes = Vec::from_iter(command.storage_window());
        if !self.terms.policies.is_empty()
            && let Ok(path) = self.scope_of(&command.operation)
        {
            scopes.extend(self.ruling(&path).rate_limited_scopes().into_iter().cloned());
        }
        scopes
    }

    pub(crate) fn require_rate(&self, matched: &Matched) -> Result<(), ApiError> {
        let Matched { policy, scopes } = matched;
        let Some(limits) = &policy.rate_limits else { return Ok(()) };
        for scope in scopes {
            for (counted, limit) in [
                (Counted::Reservations, limits.max_reservations_per_minute),
                (Counted::Commits, limits.max_commits_per_minute),
            ] {
                if let Some(limit) = limit.map(|it| it.get())
                    && let Some(wait_ms) = self.wait_ms(scope, counter(counted), limit)
                {
                    let denial = Denial::RateLimit {
                        scope: scope.clone(),
                        policy_id: policy.policy_id.clone(),
                        policy: policy.name.to_string(),
                        counted,
                        limit,
                    };
                    return Err(ApiError::from(denial).retry_after(wait_ms));
                }
            }
        }
        Ok(())
    }

    pub(crate) fn count_rate(&mut self, path: &ScopePath, counted: Counted) {
        if !self.terms.policies.is_empty() {
            for scope in self.ruling(path).rate_limited_scopes() {
                self.count(scope, counter(counted), 1);
            }
        }
    }
}
