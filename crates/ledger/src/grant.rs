//! What a ledger remembers besides its figures, and when an allowance's is forgotten.

use cyclesd_protocol::admin::{AllowanceRule, BudgetStatus};
use cyclesd_protocol::{Count, DAY_MS};

use crate::{Budget, Figures, Parked};

/// How long a ledger that remembers nothing is kept after its last use.
const IDLE_MS: i64 = 2 * DAY_MS;

/// A budget on a path has only `counts_from`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grant {
    /// The first line item since `spent` last started afresh. It counts none before that.
    pub counts_from: Option<i64>,
    /// With `carried`, what the allowance allocated. Credit and funding account for any difference.
    pub amount: i64,
    pub carried: i64,
    /// Prepaid, and part of `allocated`. What spending takes of it is deducted when the period ends.
    pub credit: i64,
    /// The most that spending has taken of it. Lowering the allowance afterwards takes no more.
    pub credit_drawn: i64,
    /// An operator has set this period's allocation, so edits of the allowance leave it.
    pub is_reset: bool,
    /// Counted, because a hold of zero does not show in `reserved`.
    pub holds: i64,
    /// When money last moved on it. Under `forget_after`, when a request last met it.
    pub used_at_ms: i64,
    /// No later than when the sweep has something to do.
    pub tend_at_ms: Option<i64>,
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
    pub(crate) fn counts(&self, seq: i64) -> bool {
        self.grant.counts_from.is_some_and(|first| first <= seq)
    }

    /// What is spent before the credit is.
    pub(crate) fn own_funds(&self) -> i64 {
        self.figures.allocated - self.grant.credit
    }

    /// What operators have added in this period, or taken.
    pub(crate) fn funded(&self) -> i64 {
        self.own_funds().saturating_sub(self.grant.total())
    }

    /// How far `spent` reaches into the credit.
    pub(crate) fn beyond_own_funds(&self) -> i64 {
        (self.figures.spent - self.own_funds()).clamp(0, self.grant.credit)
    }

    pub(crate) fn credit_left(&self) -> i64 {
        self.grant.credit - self.beyond_own_funds().min(self.grant.credit_drawn)
    }

    /// Makes a change of up to `amount` that the credit has to pay for, where own funds do not.
    pub(crate) fn draw_on_credit(&mut self, amount: i64, change: impl FnOnce(&mut Self)) {
        let drawn = self.grant.credit - self.credit_left();
        change(self);
        self.grant.credit_drawn = self.beyond_own_funds().min(drawn.saturating_add(amount));
    }

    pub(crate) fn forgettable_at(&self, rule: &AllowanceRule) -> Option<i64> {
        let Grant { amount, holds, used_at_ms, is_reset, .. } = self.grant;
        if holds > 0 || self.credit_left() > 0 || self.status != BudgetStatus::Active {
            return None;
        }
        // Even an unused period leaves something to carry over.
        let is_blank = self.figures == Figures { allocated: amount, ..Figures::default() }
            && !is_reset
            && (amount == 0 || rule.carry_over_up_to.map_or(0, Count::get) == 0);
        let forget_after_ms = rule.forget_after.as_ref().map(|it| it.longest_ms());
        let idle_ms = forget_after_ms.into_iter().chain(is_blank.then_some(IDLE_MS)).min()?;
        Some(used_at_ms + idle_ms)
    }

    /// A visit that comes early does no harm, so most requests leave its time as it is.
    pub(crate) fn plan_visit(&mut self, rule: Option<&AllowanceRule>, now_ms: i64) {
        let is_open = self.status != BudgetStatus::Closed;
        let Some(rule) = rule.filter(|_| is_open) else { return self.grant.tend_at_ms = None };
        let has_moved = self.figures.spent > 0 || self.funded() != 0 || self.grant.is_reset;
        let renews_at = self.period_end.filter(|_| has_moved).map(|end| end.0);
        let planned = self.grant.tend_at_ms.filter(|&at_ms| at_ms > now_ms);
        self.grant.tend_at_ms =
            [renews_at, self.forgettable_at(rule), planned].into_iter().flatten().min();
    }
}
