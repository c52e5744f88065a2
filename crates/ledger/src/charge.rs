//! Booking a real cost: the arithmetic that commits and direct events share.

use cyclesd_protocol::admin::EventType;
use cyclesd_protocol::{Obstacle, OveragePolicy};
use serde_json::json;
use uuid::Uuid;

use crate::apply::Stop;
use crate::budget::overflow;
use crate::ledgers::Ledger;
use crate::{Book, Budget, Figures};

pub(crate) struct Charge {
    /// Less than the cost when its excess over the estimate had to be capped.
    pub charged: i64,
    /// The sum over all ledgers, as far as 64 bits go.
    pub debt_incurred: i64,
}

impl Book {
    /// Turns the `held` estimate into a cost of `actual` on every ledger, or on none.
    pub(crate) fn charge(
        &mut self,
        ledgers: &[Ledger],
        held: i64,
        actual: i64,
        policy: OveragePolicy,
        reservation_id: Option<Uuid>,
    ) -> Result<Charge, Stop> {
        let excess = (actual - held).max(0);
        let budgets = || ledgers.iter().map(|&ledger| self.budget(ledger));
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
        for (&ledger, after) in ledgers.iter().zip(settled) {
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
        self.tally.overdrafts += u64::from(debt_incurred > 0);
        Ok(Charge { charged, debt_incurred })
    }
}
