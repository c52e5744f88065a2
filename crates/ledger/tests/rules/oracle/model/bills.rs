//! What each call has cost, whether or not a budget booked it.

use super::*;

#[derive(Clone, Copy)]
pub(super) struct RefusedEvent {
    key: usize,
    at: i64,
    bill: usize,
    /// What the allowance has booked of it, under the reservation that it stands for.
    counted: i128,
}

impl Model {
    /// Checks that each of the `ledgers` holds what the line items of its bills add up to. `items`
    /// gives a bill's, as what each has charged and left uncharged.
    pub fn check_sources(&self, ledgers: &[Ledger], items: impl Fn(usize) -> Vec<[i128; 2]>) {
        for (account, ledger) in self.accounts.values().filter(|it| !it.unborn).zip(ledgers) {
            let Some(besides) = account.besides else { continue };
            let counted = |[charged, uncharged]: [i128; 2]| {
                charged + account.carried.map_or(0, |_| uncharged)
            };
            let sum: i128 = account.bills.iter().flat_map(|&bill| items(bill)).map(counted).sum();
            assert_eq!(ledger.spent + ledger.debt, besides + sum, "line items behind {ledger:?}");
        }
    }

    /// Books the `cost` on the allowance, less what that has `counted` already. The budgets have
    /// been `charged`.
    pub(super) fn book(
        &mut self,
        bill: usize,
        names: &[Name],
        (cost, charged): (i128, i128),
        counted: i128,
    ) {
        let uncharged = cost - charged;
        self.bills[bill] =
            Bill { charged, uncharged, unsettled: 0, is_booked: true, ..self.bills[bill] };
        self.booked.push(bill);
        self.spend_allowance(names, cost - counted);
        for name in names {
            let account = self.accounts.get_mut(name).unwrap();
            account.bills.push(bill);
            account.besides = account.besides.filter(|_| counted == 0);
        }
    }

    fn spend_allowance(&mut self, names: &[Name], cost: i128) {
        for name in names {
            let account = self.accounts.get_mut(name).unwrap();
            let room = MAX - account.ledger.spent - account.ledger.reserved;
            if account.carried.is_some() {
                let drawn = account.credit - account.credit_left();
                account.ledger = account.ledger.spent(cost.min(room));
                account.drawn = account.overrun().min(drawn + cost);
                account.besides = account.besides.filter(|_| cost <= room);
                self.notes.extend((account.ledger.remaining < 0).then_some("below zero"));
            }
        }
    }

    pub(super) fn end_hold(&mut self, id: usize, status: &'static str) {
        let Lease { accounts, estimate, bill, .. } = self.leases[id].clone();
        self.hold(&accounts, -estimate);
        self.leases[id].status = status;
        let cost = self.bills[bill].uncharged;
        self.spend_allowance(&accounts, cost);
        for account in self.accounts.iter_mut().filter(|it| accounts.contains(it.0)).map(|it| it.1)
        {
            account.bills.extend(account.carried.map(|_| bill).filter(|_| cost > 0));
        }
    }

    /// Ends a hold without its agent's word.
    pub(super) fn take_away(&mut self, id: usize, status: &'static str) {
        self.end_hold(id, status);
        let lease = &mut self.leases[id];
        if lease.word.is_none() && !lease.was_refused {
            self.bills[lease.bill].unsettled = lease.estimate;
        }
        lease.word = lease.word.or(Some("none"));
    }

    pub(super) fn hear_late(&mut self, id: usize, actual: i128, unit: Unit) {
        let Some(Lease { status, word, bill, .. }) = self.leases.get(id).cloned() else { return };
        let is_late = match status {
            "ACTIVE" => self.lapsed(id),
            "COMMITTED" => false,
            _ => word.is_some(),
        };
        let bill = &mut self.bills[bill];
        if is_late && unit == bill.unit && word != Some("event") {
            let named_before = if word == Some("commit") { bill.unsettled } else { 0 };
            bill.unsettled = (actual - bill.uncharged).max(named_before);
            self.leases[id].word = Some("commit");
            self.notes.push("named late");
        }
    }

    pub(super) fn event(
        &mut self,
        key: usize,
        ask: Ask,
        lease: Option<usize>,
    ) -> Result<Seen, Refusal> {
        let outcome = self.names(ask).and_then(|names| {
            refuse_if(names.iter().any(|it| self.accounts[it].frozen), FROZEN)?;
            let policy = self.policy(ask, &names);
            refuse_if(policy == Reject && self.short(&names, ask.amount), EXCEEDED)?;
            Ok((self.charge(&names, 0, ask.amount, policy)?, names))
        });
        let is_earlier = |it: &&RefusedEvent| {
            (it.key, self.bills[it.bill].scope) == (key, ask.scope) && self.now - it.at <= 7 * DAY
        };
        let earlier = self.refused_events.iter().rfind(is_earlier).copied();
        let is_same = |it: RefusedEvent| {
            (self.bills[it.bill].unit, self.bills[it.bill].uncharged) == (ask.unit, ask.amount)
        };
        if let Err(refusal) = outcome
            && (refusal == INVALID || earlier.is_some_and(is_same))
        {
            return Err(refusal);
        }
        let counted = lease.and_then(|id| self.recover(id, ask));
        let counted = counted.or(earlier.map(|it| it.counted.min(ask.amount))).unwrap_or(0);
        let bill = earlier.map_or(self.bills.len(), |it| it.bill);
        self.bills.resize(self.bills.len().max(bill + 1), Bill::of(ask));
        self.bills[bill] = Bill { uncharged: ask.amount, ..Bill::of(ask) };
        let (charged, names) = outcome.inspect_err(|_| {
            self.refused_events.push(RefusedEvent { key, at: self.now, bill, counted });
        })?;
        self.notes.extend(earlier.map(|_| "booked by a retry"));
        self.book(bill, &names, (ask.amount, charged), counted);
        let cap = if charged < ask.amount { format!(" charged {charged}") } else { "".into() };
        Ok(self.reply(&format!("APPLIED{cap}"), &names))
    }

    /// Returns what the allowance has counted of the event's cost.
    fn recover(&mut self, id: usize, ask: Ask) -> Option<i128> {
        let is_open = |it: &&mut Lease| it.status != "COMMITTED" && it.word != Some("event");
        let lease = self.leases.get_mut(id).filter(is_open).filter(|it| it.unit == ask.unit)?;
        let bill = &mut self.bills[lease.bill];
        let moved = bill.uncharged.min(ask.amount);
        self.notes.extend((bill.unsettled > 0).then_some("settled by an event"));
        (bill.uncharged, bill.unsettled, lease.word) = (bill.uncharged - moved, 0, Some("event"));
        for account in self.accounts.values_mut().filter(|it| it.bills.contains(&lease.bill)) {
            account.besides = None;
        }
        Some(if lease.status == "ACTIVE" { 0 } else { moved })
    }

    /// `charge` is a place in [`Self::booked`].
    pub fn refund(&mut self, charge: usize, amount: Option<i128>) -> Result<(), Refusal> {
        let number = *self.booked.get(charge).ok_or(NOT_FOUND)?;
        let bill = &mut self.bills[number];
        let cost = bill.charged + bill.uncharged;
        let amount = amount.unwrap_or(cost);
        refuse_if(amount == 0 || amount > cost, CONFLICT)?;
        let charged = bill.charged - bill.charged.min(cost - amount);
        let lifts_cap = bill.uncharged > 0 && amount >= bill.uncharged;
        (bill.charged, bill.uncharged) =
            (bill.charged - charged, bill.uncharged - amount + charged);
        for account in self.accounts.values_mut().filter(|it| it.bills.contains(&number)) {
            let (it, due) = (account.ledger, account.carried.map_or(charged, |_| amount));
            let is_orphan = account.carried.is_some() && self.allowance.is_none();
            let given = if is_orphan { 0 } else { due.min(it.debt + it.spent) };
            let of_debt = given.min(it.debt);
            account.ledger = it.debt(-of_debt).spent(of_debt - given);
            account.besides = account.besides.filter(|_| given == due);
            if lifts_cap || it.debt > it.limit {
                account.ledger.flagged &= account.ledger.debt > it.limit;
            }
            self.notes.extend((given > 0).then_some("given back"));
        }
        Ok(())
    }
}
