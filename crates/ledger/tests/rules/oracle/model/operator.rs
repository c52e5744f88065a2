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
        refuse_if(self.born(scope)?.frozen, FROZEN)?;
        let is_debit = operation == FundingOperation::Debit;
        refuse_if(is_debit && self.short(&[(scope, Tokens)], by), EXCEEDED)?;
        let account = self.born(scope)?;
        let mut it = account.ledger;
        match operation {
            FundingOperation::Credit => it.allocated += by,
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
        let Some(old) = self.allowance.replace(new) else {
            for account in self.accounts.values_mut().filter(|it| it.carried.is_some()) {
                let ledger = funds(new.amount).reserved(account.ledger.reserved);
                *account = Account { ledger, carried: Some(0), used: true, ..Account::default() };
            }
            return;
        };
        self.accounts.retain(|_, account| !account.unborn);
        for Account { ledger, carried, .. } in self.accounts.values_mut() {
            let Some(carried) = carried else { continue };
            let funded = ledger.allocated - old.amount - *carried;
            *carried = if new.amount == 0 { 0 } else { new.carry_over.min(*carried) };
            let allocated = (new.amount + *carried + funded).clamp(0, MAX);
            *ledger = funds(allocated).spent(ledger.spent).reserved(ledger.reserved);
        }
    }

    /// Without an allowance, its ledgers last as long as their holds.
    pub fn forget_orphans(&mut self) {
        let active = || self.leases.iter().filter(|it| it.status == "ACTIVE");
        self.accounts.retain(|name, account| {
            let is_held = active().any(|it| it.accounts.contains(name));
            self.allowance.is_some() || account.carried.is_none() || is_held
        });
    }

    pub fn patch(
        &mut self,
        scope: Scope,
        limit: i128,
        policy: Option<OveragePolicy>,
    ) -> Result<(), Refusal> {
        let account = self.born(scope)?;
        (account.ledger.limit, account.ledger.flagged) = (limit, account.ledger.debt > limit);
        account.policy = policy.or(account.policy);
        Ok(())
    }

    pub fn close(&mut self) {
        for id in 0..self.leases.len() {
            if self.leases[id].status == "ACTIVE" {
                self.refund(id, "RELEASED");
            }
        }
        self.forget_orphans();
        self.allowance = None;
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
