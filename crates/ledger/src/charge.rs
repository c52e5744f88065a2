//! Booking a real cost: the arithmetic that commits and direct events share.

use cyclesd_protocol::{ErrorCode, OveragePolicy};

use crate::book::Ledger;
use crate::budget::overflow;
use crate::command::Stop;
use crate::{Book, Budget, Figures};

impl Book {
    /// Turns the `held` estimate into a cost of `actual` on every ledger, or on none. Returns what
    /// was charged, which is less than `actual` when the excess had to be capped.
    pub(crate) fn charge(
        &mut self,
        ledgers: &[Ledger],
        held: i64,
        actual: i64,
        policy: OveragePolicy,
    ) -> Result<i64, Stop> {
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
                let code = ErrorCode::OverdraftLimitExceeded;
                return Err(budget.denial(code, "Overdraft limit exceeded", excess));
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
        for (&ledger, figures) in ledgers.iter().zip(settled) {
            *self.figures_mut(ledger) = figures;
        }
        Ok(charged)
    }
}
