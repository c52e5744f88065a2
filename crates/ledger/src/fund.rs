//! The five funding operations.

use cyclesd_protocol::admin::{FundRequest, FundResponse, FundingOperation};
use cyclesd_protocol::{ApiError, Timestamp};

use crate::Budget;
use crate::budget::{in_unit, overflow};

impl Budget {
    pub fn fund(
        &mut self,
        request: &FundRequest,
        now: Timestamp,
    ) -> Result<FundResponse, ApiError> {
        let unit = self.unit;
        let amount = in_unit("amount", request.amount, unit)?;
        request.check()?;
        let spent = request.spent.map(|spent| in_unit("spent", spent, unit)).transpose()?;
        self.require_active(amount)?;

        let before = self.figures;
        let mut after = before;
        let too_large = || overflow("amount", &self.scope);
        let credited = |amount| before.allocated.checked_add(amount).ok_or_else(too_large);
        match request.operation {
            FundingOperation::Credit => after.allocated = credited(amount)?,
            FundingOperation::Debit => match self.short_of(amount) {
                Some(denial) => return Err(denial.into()),
                None => after.allocated -= amount,
            },
            FundingOperation::Reset => after.allocated = amount,
            FundingOperation::ResetSpent => {
                after.allocated = amount;
                after.spent = spent.unwrap_or(0);
            }
            FundingOperation::RepayDebt => {
                let repaid = amount.min(before.debt);
                after.debt -= repaid;
                after.allocated = credited(amount - repaid)?;
            }
        }
        if !after.fits() {
            return Err(overflow(if spent.is_some() { "spent" } else { "amount" }, &self.scope));
        }
        after.is_over_limit = after.debt > after.overdraft_limit;
        self.figures = after;
        self.updated_at = now;

        Ok(FundResponse {
            operation: request.operation,
            previous_allocated: unit.of(before.allocated),
            new_allocated: unit.of(after.allocated),
            previous_remaining: unit.of(before.remaining()),
            new_remaining: unit.of(after.remaining()),
            previous_debt: unit.of(before.debt),
            new_debt: unit.of(after.debt),
            previous_spent: unit.of(before.spent),
            new_spent: unit.of(after.spent),
            timestamp: now,
        })
    }
}
