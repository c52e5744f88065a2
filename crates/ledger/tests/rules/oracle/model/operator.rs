//! What an operator does to the model's ledgers.

use super::*;

impl Model {
    /// Whether the budget is new.
    pub fn open(&mut self, name: Name, ledger: Ledger, policy: Option<OveragePolicy>) -> bool {
        let new = !self.accounts.contains_key(&name);
        self.accounts.entry(name).or_insert(Account { ledger, policy, ..Account::default() });
        new
    }

    pub fn freeze(&mut self, scope: Scope, frozen: bool) -> Result<(), Refusal> {
        let account = self.born(scope)?;
        refuse_if(account.frozen == frozen, "409 INVALID_REQUEST")?;
        (account.frozen, account.used) = (frozen, true);
        Ok(())
    }

    pub fn fund(
        &mut self,
        scope: Scope,
        operation: FundingOperation,
        by: i128,
        spent: Option<i128>,
    ) -> Result<(), Refusal> {
        let account = self.born(scope)?;
        refuse_if(account.frozen, FROZEN)?;
        let mut it = account.ledger;
        match operation {
            FundingOperation::Credit => it.allocated += by,
            FundingOperation::Debit if by > it.remaining => return Err(EXCEEDED),
            FundingOperation::Debit => it.allocated -= by,
            FundingOperation::Reset => it.allocated = by,
            FundingOperation::ResetSpent => (it.allocated, it.spent) = (by, spent.unwrap_or(0)),
            FundingOperation::RepayDebt if by <= it.debt => it.debt -= by,
            FundingOperation::RepayDebt => {
                (it.allocated, it.debt) = (it.allocated + by - it.debt, 0)
            }
        }
        it.remaining = it.allocated - it.spent - it.reserved - it.debt;
        it.flagged = it.debt > it.limit;
        require_64_bits(it)?;
        (account.ledger, account.used) = (it, true);
        Ok(())
    }

    pub fn edit_allowance(&mut self, new: Allowance) {
        let Some(old) = self.allowance.replace(new) else { return };
        self.accounts.retain(|_, account| !account.unborn);
        for Account { ledger, carried, .. } in self.accounts.values_mut() {
            let Some(carried) = carried else { continue };
            let funded = ledger.allocated - old.amount - *carried;
            *carried = if new.amount == 0 { 0 } else { new.carry_over.min(*carried) };
            let allocated = (new.amount + *carried + funded).clamp(0, MAX);
            *ledger = funds(allocated).spent(ledger.spent).reserved(ledger.reserved);
        }
    }

    /// A period in which a balance is read is not skipped.
    pub fn read_balances(&mut self) -> Vec<Ledger> {
        self.accounts.values_mut().for_each(|account| account.used = true);
        self.ledgers()
    }

    fn born(&mut self, scope: Scope) -> Result<&mut Account, Refusal> {
        self.accounts.get_mut(&(scope, Tokens)).filter(|it| !it.unborn).ok_or(NOT_FOUND)
    }
}
