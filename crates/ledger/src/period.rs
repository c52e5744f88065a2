//! Moving an allowance's ledger from one period to another.
//!
//! A clock can be wrong in either direction, and nothing says which of two readings is the right
//! one. So a ledger always follows the clock, and parks the period that it leaves. When the clock
//! comes back, so do the figures, and no period is granted twice.

use cyclesd_protocol::admin::{EventType, FundingOperation};
use cyclesd_protocol::{Schedule, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Budget, Figures, Occurrence};

#[derive(Clone, Copy)]
pub(crate) struct Renewal<'a> {
    pub schedule: Option<&'a Schedule>,
    pub carry_over_up_to: i64,
}

impl Renewal<'_> {
    /// An amount of 0 stops its holder, whatever was left over.
    pub fn most_carried(self, amount: i64) -> i64 {
        if amount > 0 { self.carry_over_up_to } else { 0 }
    }
}

/// A period that a ledger has left, as it stood then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parked {
    start_ms: i64,
    end_ms: i64,
    updated_at_ms: i64,
    used_at_ms: i64,
    carried: i64,
    pub(crate) is_over_limit: bool,
    own: Moved,
    /// What an earlier period added to the ledger when the clock went back to it.
    added: Moved,
}

/// What spending and funding have done within a period.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Moved {
    spent: i64,
    funded: i64,
}

impl Moved {
    fn plus(self, other: Self, sign: i64) -> Self {
        Self {
            spent: self.spent.saturating_add(other.spent.saturating_mul(sign)),
            funded: self.funded.saturating_add(other.funded.saturating_mul(sign)),
        }
    }
}

impl Budget {
    pub fn is_in_period(&self, now: Timestamp) -> bool {
        self.period_start <= Some(now) && self.period_end.is_none_or(|end| now < end)
    }

    pub(crate) fn enter_period(&mut self, rule: Renewal<'_>, now: Timestamp) {
        let period = rule.schedule.map(|schedule| schedule.period_at(now));
        (self.period_start, self.period_end) = period.map(|it| (it.start, it.end)).unzip();
    }

    /// Moves into the period that the clock shows. Returns the events of that.
    pub(crate) fn renew(&mut self, rule: Renewal<'_>, now: Timestamp) -> Vec<Occurrence> {
        let Some((start, end)) = self.period_start.zip(self.period_end) else { return Vec::new() };
        if self.is_in_period(now) {
            return Vec::new();
        }
        let before = self.clone();
        let leaving = Parked {
            start_ms: start.0,
            end_ms: end.0,
            updated_at_ms: self.updated_at.0,
            used_at_ms: self.grant.used_at_ms,
            carried: self.grant.carried,
            is_over_limit: self.figures.is_over_limit,
            own: Moved {
                spent: self.figures.spent,
                funded: self.figures.allocated - self.grant.total(),
            },
            added: Moved::default(),
        };
        let parked = self.grant.parked.filter(|it| (it.start_ms..it.end_ms).contains(&now.0));
        self.updated_at = now;
        self.grant.parked = match parked {
            // The renewal came early, and what has been spent since belongs to this period.
            Some(earlier) if now < start => {
                self.resume(rule, &earlier, leaving.own.plus(earlier.own, 1));
                self.figures.is_over_limit |= leaving.is_over_limit;
                (leaving.own != Moved::default())
                    .then_some(Parked { added: earlier.own, ..leaving })
            }
            None if now < start => {
                self.enter_period(rule, now);
                self.grant.used_at_ms = self.grant.used_at_ms.min(now.0);
                Some(leaving)
            }
            // The clock has leapt back to where it was, so it was slow in between.
            Some(later) if now.0 >= later.updated_at_ms => {
                self.resume(rule, &later, leaving.own.plus(later.added, -1));
                Some(Parked { own: later.added, ..leaving })
            }
            _ => {
                self.begin_period(rule, now, end, parked.map(|it| it.own).unwrap_or_default());
                self.grant.parked = Some(leaving);
                return self.report_renewal(&before);
            }
        };
        self.crossings(&before.figures, &[])
    }

    fn resume(&mut self, rule: Renewal<'_>, parked: &Parked, moved: Moved) {
        self.period_start = Some(Timestamp(parked.start_ms));
        self.period_end = Some(Timestamp(parked.end_ms));
        self.grant.used_at_ms = parked.used_at_ms;
        self.grant.carried = parked.carried.min(rule.most_carried(self.grant.amount));
        self.restate(moved, parked.is_over_limit);
    }

    /// `early` is what a fast clock has already let happen in the new period.
    fn begin_period(
        &mut self,
        rule: Renewal<'_>,
        now: Timestamp,
        last_end: Timestamp,
        early: Moved,
    ) {
        if self.is_used_in_period() {
            let left = self.figures.allocated.min(self.grant.total()) - self.figures.spent;
            self.grant.carried = left.clamp(0, rule.most_carried(self.grant.amount));
        }
        self.restate(early, false);
        let Some(schedule) = rule.schedule else { return self.enter_period(rule, now) };
        let mut period = schedule.period_at(now);
        // Replicas with different zone rules disagree on a boundary. A period that lies mostly
        // before the last one's end is that same one.
        if last_end.0 - period.start.0 > period.end.0 - last_end.0 {
            period.end = schedule.period_at(period.end).end;
        }
        (self.period_start, self.period_end) = (Some(period.start.max(last_end)), Some(period.end));
    }

    fn restate(&mut self, Moved { spent, funded }: Moved, is_over_limit: bool) {
        let allocated = self.grant.total().saturating_add(funded).max(0);
        let spent = spent.clamp(0, i64::MAX - self.figures.reserved);
        self.figures = Figures { allocated, spent, is_over_limit, ..self.figures };
    }

    fn report_renewal(&self, before: &Self) -> Vec<Occurrence> {
        let mut occurrences = Vec::new();
        let granted = |it: &Self| (it.figures.allocated, it.figures.spent);
        if granted(before) != granted(self) {
            let data = json!({
                "operation": FundingOperation::ResetSpent, "reason": "allowance renewed",
                "spent_override_provided": false,
            });
            occurrences.push(self.report_change(EventType::BudgetResetSpent, Some(before), data));
        }
        occurrences.extend(self.crossings(&before.figures, &[]));
        occurrences
    }
}
