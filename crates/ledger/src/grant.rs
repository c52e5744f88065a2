//! What an allowance's ledger remembers, and when it is forgotten.

use cyclesd_protocol::admin::BudgetStatus;
use cyclesd_protocol::{DAY_MS, Timestamp};

use crate::{Budget, Figures, Parked};

/// How long a ledger that remembers nothing is kept after its last use.
const IDLE_MS: i64 = 2 * DAY_MS;

/// The same, for one that remembers only its carry-over.
const CARRY_OVER_MS: i64 = 31 * DAY_MS;

/// What an allowance's ledger records besides its figures. All zero for any other budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grant {
    /// With `carried`, what the allowance allocated. Funding accounts for any difference.
    pub amount: i64,
    pub carried: i64,
    /// Counted, because a hold of zero does not show in `reserved`.
    pub holds: i64,
    /// Exact to the period and to the day, so that few requests have to write it.
    pub used_at_ms: i64,
    pub parked: Option<Parked>,
    /// That of the [`crate::Edition`] that the figures follow.
    pub revision: i64,
}

impl Grant {
    pub(crate) fn total(self) -> i64 {
        self.amount.saturating_add(self.carried)
    }
}

impl Budget {
    pub(crate) fn is_used_in_period(&self) -> bool {
        self.figures.spent > 0 || self.period_start <= Some(Timestamp(self.grant.used_at_ms))
    }

    /// Whether the ledger of an allowance has to be written before it is shown.
    pub fn awaits_renewal(&self, now: Timestamp) -> bool {
        self.scope.allowance().is_some()
            && self.status != BudgetStatus::Closed
            && self.period_end.is_some()
            && !(self.is_in_period(now) && self.is_used_in_period())
    }

    /// A period in which no request or read comes is skipped, and adds no carry-over.
    pub(crate) fn note_use(&mut self, now: Timestamp) {
        let last = self.grant.used_at_ms;
        if self.period_start > Some(Timestamp(last)) || now.0 - last >= DAY_MS {
            self.grant.used_at_ms = now.0.max(self.period_start.map_or(0, |start| start.0));
        }
    }

    /// From when the ledger could be deleted, if that would forget nothing but old carry-over.
    fn forgettable_at(&self) -> Option<i64> {
        self.scope.allowance()?;
        let Grant { carried, holds, used_at_ms, .. } = self.grant;
        let blank = Figures { allocated: self.grant.total(), ..Figures::default() };
        let idle_ms = if carried > 0 { CARRY_OVER_MS } else { IDLE_MS };
        // A period that has been used has carry-over to leave.
        let waits = self.period_end.is_some() && self.is_used_in_period();
        (self.figures == blank && holds == 0 && self.status == BudgetStatus::Active && !waits)
            .then_some(used_at_ms + idle_ms)
    }

    pub(crate) fn is_idle(&self, now_ms: i64) -> bool {
        self.forgettable_at().is_some_and(|at_ms| at_ms <= now_ms)
    }

    /// When the sweep next has something to do: a renewal that may change a figure, or deletion.
    pub fn tend_at_ms(&self) -> Option<i64> {
        self.scope.allowance().filter(|_| self.status != BudgetStatus::Closed)?;
        let changes = self.is_used_in_period()
            || self.figures.is_over_limit
            || self.figures.allocated != self.grant.total();
        self.period_end.filter(|_| changes).map(|end| end.0).or_else(|| self.forgettable_at())
    }
}
