//! What an operator does to the model's ledgers.

use super::*;

impl Model {
    /// Whether the budget is new.
    pub fn open(&mut self, name: Name, ledger: Ledger, policy: Option<OveragePolicy>) -> bool {
        let new = !self.accounts.contains_key(&name);
        self.accounts.entry(name).or_insert(Account { policy, ..Account::new(ledger, None) });
        new
    }

    pub fn freeze(&mut self, scope: Scope, frozen: bool) -> Result<(), Refusal> {
        let account = self.addressed(scope)?;
        refuse_if(account.frozen == frozen, CONFLICT)?;
        (account.frozen, account.unborn) = (frozen, false);
        Ok(())
    }

    pub fn fund(
        &mut self,
        scope: Scope,
        operation: FundingOperation,
        by: i128,
        spent: Option<i128>,
    ) -> Result<(), Refusal> {
        refuse_if(self.addressed(scope)?.frozen, FROZEN)?;
        let is_debit = operation == FundingOperation::Debit;
        refuse_if(is_debit && self.short(&[(scope, Tokens)], by), EXCEEDED)?;
        let account = self.addressed(scope)?;
        let (mut it, credit_left) = (account.ledger, account.credit_left());
        match operation {
            FundingOperation::Credit => it.allocated += by,
            FundingOperation::Debit => it.allocated -= by,
            FundingOperation::Reset => it.allocated = by + account.credit,
            FundingOperation::ResetSpent => {
                (it.allocated, it.spent) = (by + credit_left, spent.unwrap_or(0))
            }
            FundingOperation::RepayDebt if by <= it.debt => it.debt -= by,
            FundingOperation::RepayDebt => {
                (it.allocated, it.debt) = (it.allocated + by - it.debt, 0)
            }
        }
        it.remaining = it.allocated - it.spent - it.reserved - it.debt;
        it.flagged = it.debt > it.limit;
        require_64_bits(it)?;
        account.besides = account.besides.map(|besides| besides + it.debt - account.ledger.debt);
        if is_debit {
            let before = account.overrun();
            account.ledger = it;
            account.credit -= account.overrun() - before;
        }
        if operation == FundingOperation::ResetSpent {
            account.bills.clear();
            account.drawn = 0;
            (account.credit, account.besides) = (credit_left, Some(it.spent + it.debt));
        }
        account.is_reset |=
            matches!(operation, FundingOperation::Reset | FundingOperation::ResetSpent);
        (account.ledger, account.unborn) = (it, false);
        Ok(())
    }

    pub fn prepay(&mut self, by: i128) -> Result<(), Refusal> {
        refuse_if(self.allowance.is_none(), NOT_FOUND)?;
        let account = self.addressed(BOTS_ALLOWANCE)?;
        refuse_if(by == 0 || account.ledger.allocated.max(account.credit) + by > MAX, INVALID)?;
        let drawn = account.credit - account.credit_left();
        account.ledger.allocated += by;
        account.ledger.remaining += by;
        (account.credit, account.unborn) = (account.credit + by, false);
        account.drawn = account.overrun().min(drawn + by);
        Ok(())
    }

    pub fn force_release(&mut self, id: usize) -> Result<(), Refusal> {
        self.active(id)?;
        if !self.manual_cleanup {
            self.expire_if_lapsed(id)?;
        }
        self.take_away(id, "RELEASED");
        Ok(())
    }

    pub fn edit_allowance(&mut self, new: Allowance) {
        let Some(old) = self.allowance.replace(new) else {
            for account in self.accounts.values_mut().filter(|it| it.carried.is_some()) {
                let ledger = funds(new.amount).reserved(account.ledger.reserved);
                *account = Account::new(ledger, Some(0));
            }
            return;
        };
        self.accounts.retain(|_, account| !account.unborn);
        for Account { ledger, carried, credit, is_reset, .. } in self.accounts.values_mut() {
            let Some(carried) = carried else { continue };
            let own_funds = ledger.allocated - *credit;
            let stops = *is_reset && new.amount == 0 && old.amount > 0;
            let funded = if stops { 0 } else { own_funds - old.amount - *carried };
            *carried = if new.amount == 0 { 0 } else { new.carry_over.min(*carried) };
            *is_reset &= !stops;
            let own_funds = match is_reset {
                true => own_funds,
                false => (new.amount + *carried + funded).max(0),
            };
            let allocated = (own_funds + *credit).min(MAX);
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
        let account = self.addressed(scope)?;
        (account.ledger.limit, account.ledger.flagged) = (limit, account.ledger.debt > limit);
        account.policy = policy.or(account.policy);
        Ok(())
    }

    pub fn close(&mut self) {
        for id in 0..self.leases.len() {
            if self.leases[id].status == "ACTIVE" {
                self.take_away(id, "RELEASED");
            }
        }
        self.forget_orphans();
        self.allowance = None;
    }

    /// An operator need not wait for the first use of an allowance's ledger.
    fn addressed(&mut self, scope: Scope) -> Result<&mut Account, Refusal> {
        if scope == BOTS_ALLOWANCE {
            self.meet_allowance(BOT);
        }
        self.accounts.get_mut(&(scope, Tokens)).ok_or(NOT_FOUND)
    }
}
