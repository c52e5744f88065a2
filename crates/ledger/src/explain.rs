//! Everything that a reserve would meet, and which of it would deny.

use cyclesd_protocol::admin::{ExplainedLedger, ExplainedPolicy, Explanation};
use cyclesd_protocol::{Decision, Denial, RawJson, ScopePath};

use crate::apply::Stop;
use crate::{Book, Intent, Reply, Room};

impl Book {
    pub(crate) fn explain(&mut self, intent: &Intent, met: &[ScopePath]) -> Result<Reply, Stop> {
        self.require_swept()?;
        let admitted =
            self.tenant.require_unsuspended().and_then(|()| self.room.require(Room::Enough));
        let refusal = match admitted.map_err(Stop::Refused).and_then(|()| self.admit(intent, met)) {
            Ok(_) => None,
            Err(Stop::Refused(error)) => Some(error),
            Err(stop) => return Err(stop),
        };
        let (ledgers, ruling) = (self.ledgers_of(intent, met), self.ruling(&intent.scope_path));
        let explained_ledgers = ledgers.iter().map(|&ledger| {
            let budget = self.budget(ledger);
            let blocked = self.require_unblocked(ledger, intent.amount).err();
            let cause = blocked.or_else(|| budget.lacks_funds(intent.amount));
            ExplainedLedger {
                scope: budget.scope.clone(),
                allowance: budget.scope.allowance().map(String::from),
                exists: self.exists(ledger),
                status: budget.status,
                allocated: budget.figures.allocated,
                remaining: budget.figures.remaining(),
                credit: budget.credit_left(),
                period_end: budget.period_end,
                denial: cause.as_ref().map(Denial::for_programs),
                cause,
            }
        });
        let policies = ruling.matched.iter().map(|matched| {
            let refusal = self.require_rate(matched).err();
            ExplainedPolicy {
                policy_id: matched.policy.policy_id.clone(),
                name: matched.policy.name.clone(),
                scope_pattern: matched.policy.scope_pattern.clone(),
                priority: matched.policy.priority,
                cause: refusal.as_ref().and_then(|it| it.denial().cloned()),
                denial: refusal.map(|it| it.message),
            }
        });
        let explanation = Explanation {
            decision: refusal.as_ref().map_or(Decision::granting(&ruling.caps), |_| Decision::Deny),
            reason_code: refusal.as_ref().map(|it| it.denial_reason().unwrap_or(it.code)),
            cause: refusal.as_ref().and_then(|it| it.denial().cloned()),
            message: refusal.map(|error| error.message),
            ledgers: explained_ledgers.collect(),
            policies: policies.collect(),
            caps: ruling.caps.as_ref().and_then(|caps| caps.parse().ok()),
            overage_policy: self.overage_policy(ruling.overage_policy, &ledgers),
            default_ttl_ms: ruling.default_ttl_ms,
            max_ttl_ms: ruling.max_ttl_ms,
            max_extensions: ruling.max_extensions,
        };
        Ok(Reply::Verbatim(RawJson::of(&explanation)))
    }
}
