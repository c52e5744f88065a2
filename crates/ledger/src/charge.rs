//! Booking a real cost: the arithmetic that commits and direct events share.

use cyclesd_protocol::admin::EventType;
use cyclesd_protocol::{Obstacle, OveragePolicy};
use serde_json::json;
use uuid::Uuid;

use crate::apply::Stop;
use crate::budget::overflow;
use crate::ledgers::Ledger;
use crate::{Book, Budget, Figures};

#[derive(Clone, Copy)]
pub(crate) struct Bill {
    pub held: i64,
    pub actual: i64,
    /// The real cost, less what they have booked of it before.
    pub for_allowances: i64,
    pub policy: OveragePolicy,
    pub reservation_id: Option<Uuid>,
}

pub(crate) struct Charge {
    /// Less than `actual` when budgets had to cap its excess over the estimate.
    pub charged: i64,
    /// The sum over all ledgers, as far as 64 bits go.
    pub debt_incurred: i64,
}

impl Book {
    /// Turns what is held into a cost on every ledger, or on none. The budgets on the path cap it or
    /// borrow among themselves, and allowances have no say in that.
    pub(crate) fn charge(&mut self, ledgers: &[Ledger], bill: Bill) -> Result<Charge, Stop> {
        let Bill { held, actual, for_allowances, policy, reservation_id } = bill;
        let on_path = ledgers.partition_point(|&it| self.budget(it).scope.allowance().is_none());
        let (on_path, of_allowances) = ledgers.split_at(on_path);
        let excess = (actual - held).max(0);
        let budgets = || on_path.iter().map(|&ledger| self.budget(ledger));
        let available = |budget: &Budget| budget.figures.remaining().max(0);
        let may_borrow = |budget: &Budget| {
            policy == OveragePolicy::AllowWithOverdraft && budget.figures.overdraft_limit > 0
        };
        if budgets().any(|budget| available(budget) < excess) {
            self.require_swept()?;
        }

        let booked_excess =
            budgets().filter(|budget| !may_borrow(budget)).map(available).fold(excess, i64::min);
        let charged = actual.min(held) + booked_excess;
        let settle = |budget: &Budget| {
            let before = budget.figures;
            let shortfall = (booked_excess - available(budget)).max(0);
            if shortfall > 0 && shortfall > before.overdraft_limit - before.debt {
                return Err(budget.denial(Obstacle::OverdraftSpent, excess).into());
            }
            let capped = !may_borrow(budget) && available(budget) < excess;
            let after = Figures {
                reserved: before.reserved - held,
                spent: before.spent + (charged - shortfall),
                debt: before.debt + shortfall,
                is_over_limit: before.is_over_limit || capped,
                ..before
            };
            if after.fits() { Ok(after) } else { Err(overflow("actual.amount", &budget.scope)) }
        };
        let settled = budgets().map(settle).collect::<Result<Vec<_>, _>>()?;
        let mut debt_incurred = 0_i64;
        for (&ledger, after) in on_path.iter().zip(settled) {
            let borrowed = after.debt - std::mem::replace(self.figures_mut(ledger), after).debt;
            self.note_charge(ledger, charged);
            if borrowed > 0 {
                debt_incurred = debt_incurred.saturating_add(borrowed);
                let data = json!({
                    "reservation_id": reservation_id, "debt_incurred": borrowed, "total_debt": after.debt,
                    "overdraft_limit": after.overdraft_limit, "overage_policy": policy,
                });
                self.occurrences
                    .push(self.budget(ledger).report(EventType::BudgetDebtIncurred, data));
            }
        }
        of_allowances.iter().for_each(|&ledger| self.spend(ledger, held, for_allowances));
        self.tally.overdrafts += u64::from(debt_incurred > 0);
        Ok(Charge { charged, debt_incurred })
    }

    /// Frees what was held on a ledger and books a cost on it, below zero if it must.
    pub(crate) fn spend(&mut self, ledger: Ledger, held: i64, cost: i64) {
        self.budget_mut(ledger).draw_on_credit(cost, |Budget { figures, .. }| {
            figures.reserved = (figures.reserved - held).max(0);
            figures.spent = figures.spent.saturating_add(cost).min(i64::MAX - figures.reserved);
        });
        self.note_charge(ledger, cost);
    }
}
