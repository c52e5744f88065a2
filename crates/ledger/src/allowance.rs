//! Allowances: which ledger a request gets, what that is allocated, and when it is forgotten.

use cyclesd_protocol::admin::{Allowance, AllowanceRule, BudgetStatus, Field, RolloverPolicy};
use cyclesd_protocol::{ALLOWANCE_SEGMENT, Count, DAY_MS, ScopePath, Timestamp, fold_case};
use uuid::Uuid;

use crate::{Budget, Figures, Intent, Parked};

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
}

impl Grant {
    pub(crate) fn total(self) -> i64 {
        self.amount.saturating_add(self.carried)
    }
}

/// The scope that the allowance adds to the request, if it matches.
pub(crate) fn scope_for(allowance: &Allowance, intent: &Intent) -> Option<ScopePath> {
    let Allowance { tenant_id, name, rule, .. } = allowance;
    let mut conditions = rule.conditions.iter();
    if intent.tenant.is_none()
        || !conditions.all(|(field, value)| fold_case(intent.value(field)).eq(fold_case(value)))
    {
        return None;
    }
    let mut scope = String::with_capacity(128);
    scope.extend(["tenant:", tenant_id, ALLOWANCE_SEGMENT, name]);
    rule.per.iter().for_each(|field| field.push_segment(&mut scope, intent.value(field)));
    Some(ScopePath::from_stored(&scope))
}

fn amount_at(rule: &AllowanceRule, scope: &str) -> i64 {
    let has = |field: &Field, value: &str| {
        let mut wanted = String::new();
        field.push_segment(&mut wanted, value);
        scope.split('/').skip(2).any(|segment| *segment == wanted[1..])
    };
    let mut exceptions = rule.exceptions.iter();
    let first = exceptions.find(|it| it.conditions.iter().all(|(field, value)| has(field, value)));
    first.map_or(rule.amount, |exception| exception.amount).get()
}

/// An amount of 0 stops its holder, whatever was left over.
pub(crate) fn carry_over_limit(rule: &AllowanceRule, amount: i64) -> i64 {
    rule.carry_over_up_to.filter(|_| amount > 0).map_or(0, Count::get)
}

impl Budget {
    pub(crate) fn of_allowance(allowance: &Allowance, scope: ScopePath, now: Timestamp) -> Self {
        let amount = amount_at(&allowance.rule, &scope);
        let mut budget = Self {
            ledger_id: Uuid::nil(),
            tenant_id: allowance.tenant_id.clone(),
            scope,
            unit: allowance.rule.unit,
            status: BudgetStatus::Active,
            commit_overage_policy: None,
            rollover_policy: RolloverPolicy::None,
            period_start: None,
            period_end: None,
            created_at: now,
            updated_at: now,
            figures: Figures { allocated: amount, ..Figures::default() },
            grant: Grant { amount, used_at_ms: now.0, ..Grant::default() },
        };
        budget.enter_period(&allowance.rule, now);
        budget
    }

    /// A deleted allowance's ledger, kept for its holds, may meet a namesake in another unit.
    pub fn belongs_to(&self, allowance: &Allowance) -> bool {
        self.scope.allowance() == Some(&allowance.name)
            && self.unit == allowance.rule.unit
            && self.tenant_id == allowance.tenant_id
    }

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
    pub fn note_use(&mut self, now: Timestamp) {
        let last = self.grant.used_at_ms;
        if self.period_start > Some(Timestamp(last)) || now.0 - last >= DAY_MS {
            self.grant.used_at_ms = now.0.max(self.period_start.map_or(0, |start| start.0));
        }
    }

    /// Follows an edit of the allowance. Spend, holds and top-ups stay.
    pub fn revise(&mut self, rule: &AllowanceRule, now: Timestamp) {
        let funded = self.figures.allocated - self.grant.total();
        self.grant.amount = amount_at(rule, &self.scope);
        self.grant.carried = self.grant.carried.min(carry_over_limit(rule, self.grant.amount));
        self.figures.allocated = self.grant.total().saturating_add(funded).max(0);
        self.figures.is_over_limit = false;
        self.grant.parked.iter_mut().for_each(|it| it.is_over_limit = false);
        if self.period_end != rule.renew.as_ref().map(|it| it.period_at(now).end) {
            self.grant.parked = None;
            self.enter_period(rule, now);
        }
    }

    /// From when the ledger could be deleted, if that would forget nothing but old carry-over.
    pub(crate) fn forgettable_at(&self) -> Option<i64> {
        self.scope.allowance()?;
        let Grant { carried, holds, used_at_ms, .. } = self.grant;
        let blank = Figures { allocated: self.grant.total(), ..Figures::default() };
        let idle_ms = if carried > 0 { CARRY_OVER_MS } else { IDLE_MS };
        // A period that has been used has carry-over to leave.
        let waits = self.period_end.is_some() && self.is_used_in_period();
        (self.figures == blank && holds == 0 && self.status == BudgetStatus::Active && !waits)
            .then_some(used_at_ms + idle_ms)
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
