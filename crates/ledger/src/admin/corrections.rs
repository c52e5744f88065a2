//! Refunding a charge, and giving an allowance's ledger prepaid credit.

use cyclesd_protocol::admin::{
    BudgetQuery, Charge, ChargeKind, CreditRequest, EventType, FundingOperation, LooseAmount,
    PrepaidCredit, RefundRequest,
};
use cyclesd_protocol::{ApiError, DAY_MS, ErrorCode, RawJson, ScopePath, Unit, money};
use serde_json::json;
use uuid::Uuid;

use super::conflict;
use super::fund::require_no_stop;
use crate::budget::{in_unit, overflow};
use crate::{AuditNote, Book, Budget, Cost, Idempotency, LineItem, Reply};

/// Billing systems retry for days, and people replay their queues much later.
const REPLAY_MS: i64 = 400 * DAY_MS;

pub(super) fn refund_note(request: &RefundRequest) -> AuditNote {
    AuditNote::new("refundCharge", &request.tenant_id, "charge", request.charge_id)
        .with(json!({"reason": request.reason, "idempotency_key": request.idempotency_key}))
}

pub(super) fn credit_note(request: &CreditRequest) -> AuditNote {
    let CreditRequest { scope, reason, idempotency_key, .. } = request;
    AuditNote::new("addCredit", scope.tenant(), "budget", scope.path())
        .with(json!({"scope": scope, "reason": reason, "idempotency_key": idempotency_key}))
}

fn positive(amount: LooseAmount, unit: Unit) -> Result<i64, ApiError> {
    match in_unit("amount", amount.or_in(unit), unit)? {
        0 => Err(ApiError::invalid("amount", "must be more than 0")),
        amount => Ok(amount),
    }
}

impl Book {
    fn items_of(&self, id: Uuid) -> impl Iterator<Item = &LineItem> {
        self.line_items.iter().chain(&self.changes.line_items).filter(move |it| it.call.id == id)
    }

    /// Only a stored one, since the book has loaded the ledgers of no other.
    fn charge_of(&self, id: Uuid) -> Option<&LineItem> {
        self.line_items.iter().find(|it| it.call.id == id && it.kind.is_booked())
    }

    pub(super) fn scopes_to_refund(&self, id: Uuid) -> Vec<ScopePath> {
        self.charge_of(id).map(|it| self.booked_scopes(it)).unwrap_or_default()
    }

    /// What was uncharged goes first, so the books end as if the call had cost that much less.
    pub(super) fn refund(
        &mut self,
        key: &Idempotency,
        request: &RefundRequest,
    ) -> Result<Reply, ApiError> {
        let (charge, left) = self.refundable(request.charge_id)?;
        let (id, unit, most) = (charge.call.id, charge.call.unit, left.charged + left.uncharged);
        let amount = request.amount.map_or(Ok(most), |it| positive(it, unit))?;
        if amount > most || amount == 0 {
            let most = money::display(unit, most);
            let message = format!("Charge {id} has {most} left to refund");
            let problem = format!("the charge has {most} left to refund");
            let reason = request.amount.and(ApiError::invalid("amount", problem).reason);
            return Err(ApiError { reason, ..conflict(message) });
        }
        let charged = (amount - left.uncharged).max(0);
        // Before the journal, allowances too booked only what was charged.
        let of_allowances = charge.ledgers.as_ref().map_or(charged, |_| amount);
        let lifts_cap = (1..=amount).contains(&left.uncharged);
        // A closed tenant's last bill can be corrected, but its ledgers are final.
        let scopes = self.tenant.require_open().map(|()| self.booked_scopes(&charge));
        for scope in scopes.unwrap_or_default() {
            let ledger = self.ledger(&scope, unit).filter(|&it| self.exists(it));
            let Some(ledger) = ledger.filter(|&it| self.budget(it).counts(charge.seq)) else {
                continue;
            };
            let mut budget = self.budget(ledger).clone();
            budget.give_back(scope.allowance().map_or(charged, |_| of_allowances), lifts_cap);
            if budget != *self.budget(ledger) {
                let data =
                    json!({"operation": "UPDATE", "reason": request.reason, "charge_id": id});
                self.restate(ledger, budget, EventType::BudgetUpdated, data);
            }
        }
        let item = self.append(ChargeKind::Refund, charge.call, Cost::of(-amount, -charged));
        let body = RawJson::of(&Charge::from(item.clone()));
        self.notes.push(refund_note(request).with(json!({"unit": unit, "amount": amount})));
        Ok(self.remember(key, body, REPLAY_MS))
    }

    /// The item that booked the call, and what refunds have left of it.
    fn refundable(&self, id: Uuid) -> Result<(LineItem, Cost), ApiError> {
        let Some(charge) = self.charge_of(id) else {
            let message = format!("Tenant {} has no charge {id}", self.tenant.tenant_id);
            return Err(match self.items_of(id).next() {
                Some(_) => conflict(format!("Call {id} was never charged, so it has no refund")),
                None => ApiError::new(ErrorCode::NotFound, message),
            });
        };
        let mut left = charge.cost;
        for refund in self.items_of(id).filter(|it| it.kind == ChargeKind::Refund) {
            left.charged += refund.cost.charged;
            left.uncharged += refund.cost.uncharged;
        }
        Ok((charge.clone(), left))
    }

    /// A frozen ledger takes it too, since it has been paid for.
    pub(super) fn add_credit(
        &mut self,
        key: &Idempotency,
        request: &CreditRequest,
    ) -> Result<Reply, ApiError> {
        let scope = request.scope.path();
        let not_one = || ApiError::invalid("scope", "must be that of an allowance's ledger");
        let name = scope.allowance().ok_or_else(not_one)?;
        let edition = self.allowances.named(name);
        let edition = edition.ok_or_else(|| super::no_allowance(&self.tenant.tenant_id, name))?;
        require_no_stop(scope)?;
        let unit = edition.allowance.rule.unit;
        let amount = positive(request.amount, unit)?;
        let (ledger, mut budget) =
            self.budget_to_change(&BudgetQuery::new(request.scope.clone(), unit))?;
        let add = |it: i64| it.checked_add(amount).ok_or_else(|| overflow("amount", scope));
        let sums = (add(budget.figures.allocated)?, add(budget.grant.credit)?);
        // It first pays for what was spent below zero.
        budget.draw_on_credit(amount, |it| (it.figures.allocated, it.grant.credit) = sums);
        let body = RawJson::of(&PrepaidCredit::from(&budget));
        let data = json!({"operation": FundingOperation::Credit, "reason": request.reason, "prepaid": true});
        self.restate(ledger, budget, EventType::BudgetFunded, data);
        self.notes.push(credit_note(request).with(json!({"unit": unit, "amount": amount})));
        Ok(self.remember(key, body, REPLAY_MS))
    }
}

impl Budget {
    /// Debt is repaid first. The over-limit flag goes only with what can have caused it.
    fn give_back(&mut self, amount: i64, lifts_cap: bool) {
        let figures = &mut self.figures;
        let may_clear = lifts_cap || figures.debt > figures.overdraft_limit;
        let of_debt = amount.min(figures.debt);
        figures.debt -= of_debt;
        figures.spent -= (amount - of_debt).min(figures.spent);
        figures.is_over_limit &= !may_clear || figures.debt > figures.overdraft_limit;
    }
}

impl From<&Budget> for PrepaidCredit {
    fn from(budget: &Budget) -> Self {
        let Budget { scope, unit, figures, .. } = budget;
        let (credit, remaining) = (unit.of(budget.credit_left()), unit.of(figures.remaining()));
        let drawn = unit.of(budget.grant.credit - credit.amount);
        Self { scope: scope.clone(), credit, drawn, remaining }
    }
}
