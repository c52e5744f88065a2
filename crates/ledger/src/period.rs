//! Moving an allowance's ledger from one period to another.
//!
//! A clock can be wrong in either direction, and nothing says which of two readings is the right
//! one. So a ledger always follows the clock, and parks the period that it leaves. When the clock
//! comes back, so do the figures, and no period is granted twice.

use cyclesd_protocol::admin::{EventType, FundingOperation};
use cyclesd_protocol::{Schedule, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Budget, Grant, Occurrence};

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
    carried: i64,
    is_reset: bool,
    counts_from: Option<i64>,
    /// What was deducted between the earlier period and the later.
    credit_spent: i64,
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
            carried: self.grant.carried,
            is_reset: self.grant.is_reset,
            counts_from: self.grant.counts_from,
            credit_spent: 0,
            own: Moved { spent: self.figures.spent, funded: self.funded() },
            added: Moved::default(),
        };
        let parked = self.grant.parked.filter(|it| (it.start_ms..it.end_ms).contains(&now.0));
        self.updated_at = now;
        self.grant.parked = match parked {
            // The renewal came early, and what has been spent since belongs to this period.
            Some(earlier) if now < start => {
                let Parked { own, credit_spent, .. } = earlier;
                self.grant.credit = self.grant.credit.saturating_add(credit_spent);
                self.resume(rule, &earlier, leaving.own.plus(own, 1));
                (leaving.own != Moved::default()).then_some(Parked {
                    added: own,
                    credit_spent,
                    ..leaving
                })
            }
            None if now < start => {
                self.enter_period(rule, now);
                Some(leaving)
            }
            // The clock has leapt back to where it was, so it was slow in between.
            Some(later) if now.0 >= later.updated_at_ms => {
                let credit_spent = later.credit_spent.min(self.grant.credit);
                self.grant.credit -= credit_spent;
                self.resume(rule, &later, leaving.own.plus(later.added, -1));
                Some(Parked { own: later.added, credit_spent, ..leaving })
            }
            _ => {
                self.begin_period(rule, now, end, parked.map(|it| it.own).unwrap_or_default());
                let credit_spent = before.grant.credit - self.grant.credit;
                self.grant.parked = Some(Parked { credit_spent, ..leaving });
                return self.report_renewal(&before);
            }
        };
        self.crossings(&before.figures, &[])
    }

    fn resume(&mut self, rule: Renewal<'_>, parked: &Parked, moved: Moved) {
        self.period_start = Some(Timestamp(parked.start_ms));
        self.period_end = Some(Timestamp(parked.end_ms));
        self.grant.is_reset = parked.is_reset;
        self.grant.counts_from = parked.counts_from.or(self.grant.counts_from);
        self.grant.carried = parked.carried.min(rule.most_carried(self.grant.amount));
        self.restate(moved);
    }

    /// `early` is what a fast clock has already let happen in the new period.
    fn begin_period(
        &mut self,
        rule: Renewal<'_>,
        now: Timestamp,
        last_end: Timestamp,
        early: Moved,
    ) {
        let left = self.own_funds().min(self.grant.total()).saturating_sub(self.figures.spent);
        let skipped = rule.schedule.map_or(0, |it| it.index_at(now) - it.index_at(last_end));
        let unused = left.max(0).saturating_add(self.grant.amount.saturating_mul(skipped));
        self.grant.carried = unused.min(rule.most_carried(self.grant.amount));
        self.start_afresh();
        self.restate(early);
        let Some(schedule) = rule.schedule else { return self.enter_period(rule, now) };
        let mut period = schedule.period_at(now);
        // Replicas with different zone rules disagree on a boundary. A period that lies mostly
        // before the last one's end is that same one.
        if last_end.0 - period.start.0 > period.end.0 - last_end.0 {
            period.end = schedule.period_at(period.end).end;
        }
        (self.period_start, self.period_end) = (Some(period.start.max(last_end)), Some(period.end));
    }

    pub(crate) fn start_afresh(&mut self) {
        let credit = self.credit_left();
        self.grant = Grant { credit, is_reset: false, counts_from: None, ..self.grant };
        self.restate(Moved::default());
    }

    fn restate(&mut self, Moved { spent, funded }: Moved) {
        let own_funds = self.grant.total().saturating_add(funded).max(0);
        self.figures.allocated = own_funds.saturating_add(self.grant.credit);
        self.figures.spent = spent.clamp(0, i64::MAX - self.figures.reserved);
        self.grant.credit_drawn = self.beyond_own_funds();
    }

    pub(crate) fn report_renewal(&self, before: &Self) -> Vec<Occurrence> {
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
