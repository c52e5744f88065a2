//! The five funding operations, on one budget or on many.

use cyclesd_protocol::admin::{
    BudgetFilter, BudgetQuery, EventType, ExpectedFunds, FundRequest, FundResponse,
    FundingOperation, STOP_PREFIX,
};
use cyclesd_protocol::{ApiError, DAY_MS, RawJson, ScopePath, Timestamp, Unit};
use serde_json::json;

use super::{Bulk, Matches, conflict};
use crate::apply::Stop;
use crate::budget::{in_unit, overflow};
use crate::ledgers::Ledger;
use crate::{AuditNote, Book, Budget, Grant, Idempotency, Reply};

/// For bulk actions too, since money is at stake.
const REPLAY_MS: i64 = DAY_MS;

pub(super) fn note(tenant_id: &str, budget: &BudgetQuery, request: &FundRequest) -> AuditNote {
    let (scope, unit) = (budget.scope.path(), budget.unit);
    AuditNote::new("fundBudget", tenant_id, "budget", format!("{scope}:{unit}")).with(json!({
        "scope": scope, "unit": unit, "funding_operation": request.operation,
        "amount": request.amount.amount, "reason": request.reason,
        "idempotency_key": request.idempotency_key,
    }))
}

impl Book {
    pub(super) fn fund_one(
        &mut self,
        key: &Idempotency,
        budget: &BudgetQuery,
        request: &FundRequest,
    ) -> Result<Reply, Stop> {
        let ledger = self.addressed(budget)?;
        self.tenant.require_open()?;
        self.sweep_before_debit(&[ledger], request)?;
        let response = self.fund(ledger, request)?;
        let note = note(&self.tenant.tenant_id, budget, request).of_amount(request.amount);
        self.notes.push(note.noting(request.metadata.clone()).with(json!({
            "previous_spent": response.previous_spent.amount,
            "new_spent": response.new_spent.amount,
            "spent_override_provided": request.spent.is_some(),
        })));
        Ok(self.remember(key, RawJson::of(&response), REPLAY_MS))
    }

    pub(super) fn fund_many(
        &mut self,
        mut bulk: Bulk,
        filter: &BudgetFilter,
        matches: &Matches<(ScopePath, Unit)>,
        request: &FundRequest,
    ) -> Result<Reply, Stop> {
        let found = matches.rows.iter().filter_map(|(scope, unit)| self.ledger(scope, *unit));
        let rows: Vec<_> =
            found.filter(|&it| self.exists(it) && self.budget(it).still_meets(filter)).collect();
        let total = matches.total - (matches.rows.len() - rows.len());
        let ledgers = bulk.gate(Matches { total, rows })?;
        self.sweep_before_debit(&ledgers, request)?;
        for ledger in ledgers {
            let Budget { ledger_id, figures, .. } = *self.budget(ledger);
            let outcome = self.tenant.require_open().and_then(|()| {
                if request.operation == FundingOperation::RepayDebt && figures.debt == 0 {
                    return Ok(false);
                }
                self.fund(ledger, request)?;
                let funded = self.occurrences.last_mut().expect("a funding is reported");
                funded.correlation_id = Some(bulk.correlation_id.clone());
                Ok(true)
            });
            bulk.record(ledger_id, outcome);
        }
        let key = bulk.idempotency.clone();
        let (body, note) = bulk.finish(self.now_ms);
        self.notes.push(note);
        Ok(self.remember(&key, body, REPLAY_MS))
    }

    /// A hold that has lapsed does not stand in a debit's way.
    fn sweep_before_debit(&self, ledgers: &[Ledger], request: &FundRequest) -> Result<(), Stop> {
        let is_short = |&it: &Ledger| {
            let (budget, amount) = (self.budget(it), request.amount.amount.get());
            budget.require_active(amount).is_ok() && budget.short_of(amount).is_some()
        };
        if request.operation == FundingOperation::Debit && ledgers.iter().any(is_short) {
            self.require_swept()?;
        }
        Ok(())
    }

    fn fund(&mut self, ledger: Ledger, request: &FundRequest) -> Result<FundResponse, ApiError> {
        let mut budget = self.budget(ledger).clone();
        require_no_stop(&budget.scope)?;
        let response = budget.fund(request, Timestamp(self.now_ms))?;
        require_expected(request, &response, self.exists(ledger))?;
        let event_type = match request.operation {
            FundingOperation::Credit => EventType::BudgetFunded,
            FundingOperation::Debit => EventType::BudgetDebited,
            FundingOperation::Reset => EventType::BudgetReset,
            FundingOperation::ResetSpent => EventType::BudgetResetSpent,
            FundingOperation::RepayDebt => EventType::BudgetDebtRepaid,
        };
        let overridden =
            (event_type == EventType::BudgetResetSpent).then_some(request.spent.is_some());
        let data = json!({
            "operation": request.operation, "reason": request.reason,
            "spent_override_provided": overridden,
        });
        self.restate(ledger, budget, event_type, data);
        Ok(response)
    }
}

/// Any money on a stop's ledger would let the agent spend, while it is still listed as stopped.
pub(super) fn require_no_stop(scope: &ScopePath) -> Result<(), ApiError> {
    if scope.allowance().is_some_and(|name| name.starts_with(STOP_PREFIX)) {
        return Err(conflict(
            "This ledger stops an agent, and takes no funds. Resume the agent instead",
        ));
    }
    Ok(())
}

/// As with an edit, a `RESET` that finds its own figure in place undoes nobody's change.
fn require_expected(
    request: &FundRequest,
    outcome: &FundResponse,
    exists: bool,
) -> Result<(), ApiError> {
    let Some(ExpectedFunds { allocated }) = request.expected else { return Ok(()) };
    let present = outcome.previous_allocated;
    let is_as_read = allocated.map_or(!exists, |read| read == present);
    if is_as_read
        || request.operation == FundingOperation::Reset && outcome.new_allocated == present
    {
        return Ok(());
    }
    Err(ApiError::conflict("allocated", json!(present)))
}

impl Budget {
    /// The conditions that another command can have changed.
    fn still_meets(&self, filter: &BudgetFilter) -> bool {
        let (figures, utilization) = (self.figures, self.figures.utilization());
        filter.status.is_none_or(|it| it == self.status)
            && filter.over_limit.is_none_or(|it| it == figures.is_over_limit)
            && filter.has_debt.is_none_or(|it| it == (figures.debt > 0))
            && filter.utilization_min.is_none_or(|it| utilization >= it.get())
            && filter.utilization_max.is_none_or(|it| utilization <= it.get())
    }

    fn fund(&mut self, request: &FundRequest, now: Timestamp) -> Result<FundResponse, ApiError> {
        let unit = self.unit;
        let amount = in_unit("amount", request.amount, unit)?;
        request.check()?;
        let spent = request.spent.map(|spent| in_unit("spent", spent, unit)).transpose()?;
        self.require_active(amount)?;

        let before = self.figures;
        let mut after = before;
        let too_large = || overflow("amount", &self.scope);
        let credited = |amount| before.allocated.checked_add(amount).ok_or_else(too_large);
        let mut grant = self.grant;
        match request.operation {
            FundingOperation::Credit => after.allocated = credited(amount)?,
            FundingOperation::Debit => match self.short_of(amount) {
                Some(denial) => return Err(denial.into()),
                None => {
                    after.allocated -= amount;
                    grant.credit -= (amount - (self.own_funds() - before.spent).max(0)).max(0);
                }
            },
            FundingOperation::Reset | FundingOperation::ResetSpent => {
                if request.operation == FundingOperation::ResetSpent {
                    after.spent = spent.unwrap_or(0);
                    let credit = self.credit_left();
                    grant = Grant { credit, credit_drawn: 0, counts_from: None, ..grant };
                }
                after.allocated = amount.checked_add(grant.credit).ok_or_else(too_large)?;
                grant.is_reset = self.scope.allowance().is_some();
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
        (self.figures, self.grant) = (after, grant);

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
