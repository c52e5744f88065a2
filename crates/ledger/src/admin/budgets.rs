//! Making a budget, and changing its settings and its status.

use cyclesd_protocol::admin::{
    BudgetCreateRequest, BudgetFault, BudgetLedger, BudgetQuery, BudgetStatus, BudgetUpdateRequest,
    Edit, EventType, StatusChangeRequest,
};
use cyclesd_protocol::{ApiError, RawJson, Timestamp};
use serde_json::json;
use uuid::Uuid;

use super::Patch;
use crate::budget::in_unit;
use crate::ledgers::Ledger;
use crate::{AuditNote, Book, Budget, Reply};

pub fn no_budget(BudgetQuery { scope, unit, .. }: &BudgetQuery) -> ApiError {
    BudgetFault::Missing.at(scope.path(), *unit)
}

fn note(operation: &str, budget: &Budget) -> AuditNote {
    AuditNote::new(operation, &budget.tenant_id, "budget", budget.ledger_id)
        .with(json!({"scope": budget.scope, "unit": budget.unit}))
}

impl Book {
    pub(super) fn create_budget(
        &mut self,
        id: Uuid,
        request: &BudgetCreateRequest,
    ) -> Result<Reply, ApiError> {
        let tenant_id = self.tenant.tenant_id.clone();
        self.tenant.require_open()?;
        self.tenant.require_unsuspended()?;
        let budget = Budget::new(id, tenant_id, request, Timestamp(self.now_ms))?;
        if self.ledger(&budget.scope, budget.unit).is_some() {
            return Err(BudgetFault::Exists.at(&budget.scope, budget.unit));
        }
        self.occurrences.push(budget.report_creation());
        let note =
            note("createBudget", &budget).with(json!({"allocated": budget.figures.allocated}));
        self.notes.push(note.answered(201));
        self.label(&budget, request.metadata.clone().map(Into::into));
        self.ledgers.add(budget.clone(), None, true);
        Ok(Reply::Budget(Box::new(budget.into())))
    }

    pub(super) fn update_budget(
        &mut self,
        query: &BudgetQuery,
        edit: &Edit<BudgetUpdateRequest>,
    ) -> Result<Reply, ApiError> {
        if query.scope.path().allowance().is_some() {
            return Err(ApiError::invalid("scope", "belongs to an allowance; edit that instead"));
        }
        let (ledger, mut budget) = self.budget_to_change(query)?;
        let (request, mut metadata) = (&edit.set, None);
        let limit = request.overdraft_limit.map(|it| in_unit("overdraft_limit", it, budget.unit));
        let mut patch = Patch::begin(edit, &BudgetLedger::from(budget.clone()))?;
        let (figures, policy) = (&mut budget.figures, &mut budget.commit_overage_policy);
        let (labels, no_labels) = (request.metadata.clone(), RawJson::of(&json!({})));
        patch
            .optional("overdraft_limit", &mut figures.overdraft_limit, limit.transpose()?)
            .optional("commit_overage_policy", policy, request.commit_overage_policy)
            .set_or("metadata", &mut metadata, labels.map(RawJson::from), Some(no_labels));
        figures.is_over_limit = figures.debt > figures.overdraft_limit;
        let changed_fields = patch.finish(&BudgetLedger::from(budget.clone()))?;
        self.label(&budget, metadata);
        self.notes.push(note("updateBudget", &budget).with(json!({
            "overdraft_limit": request.overdraft_limit.map(|limit| limit.amount),
            "commit_overage_policy": request.commit_overage_policy,
            "changed_fields": changed_fields,
        })));
        self.restate(ledger, budget, EventType::BudgetUpdated, json!({"operation": "UPDATE"}));
        Ok(Reply::Budget(Box::new(self.budget(ledger).clone().into())))
    }

    /// Freezes or unfreezes the ledger.
    pub(super) fn set_status(
        &mut self,
        query: &BudgetQuery,
        status: BudgetStatus,
        request: &StatusChangeRequest,
    ) -> Result<Reply, ApiError> {
        let (ledger, budget) = self.budget_to_change(query)?;
        if budget.status == status {
            return Err(BudgetFault::Already(status).at(&budget.scope, budget.unit));
        }
        let (operation, event_type) = match status {
            BudgetStatus::Frozen => ("freezeBudget", EventType::BudgetFrozen),
            _ => ("unfreezeBudget", EventType::BudgetUnfrozen),
        };
        let note = note(operation, &budget).with(json!({"reason": request.reason}));
        self.notes.push(note.noting(request.metadata.clone()));
        let data = json!({"operation": "STATUS_CHANGE", "reason": request.reason});
        self.restate(ledger, Budget { status, ..budget }, event_type, data);
        Ok(Reply::Budget(Box::new(self.budget(ledger).clone().into())))
    }

    /// An allowance's ledger need not have been used yet. It comes to exist if it is changed.
    pub(super) fn addressed(&mut self, query: &BudgetQuery) -> Result<Ledger, ApiError> {
        let (scope, unit) = (query.scope.path(), query.unit);
        if let Some(ledger) = self.ledger(scope, unit).filter(|&it| self.exists(it)) {
            return Ok(ledger);
        }
        self.allowances.require_reachable(scope, unit).ok_or_else(|| no_budget(query))??;
        let ledger = self.name_unborn(scope, unit);
        self.require_room(ledger, 0)?;
        Ok(ledger)
    }

    /// With a copy to work on, so that a refusal changes nothing.
    pub(super) fn budget_to_change(
        &mut self,
        query: &BudgetQuery,
    ) -> Result<(Ledger, Budget), ApiError> {
        let ledger = self.addressed(query)?;
        self.tenant.require_open()?;
        let budget = self.budget(ledger).clone();
        if budget.status == BudgetStatus::Closed {
            return Err(BudgetFault::Closed.at(&budget.scope, budget.unit));
        }
        Ok((ledger, budget))
    }

    /// Puts an operator's change in place, and reports it.
    pub(super) fn restate(
        &mut self,
        ledger: Ledger,
        budget: Budget,
        event_type: EventType,
        data: serde_json::Value,
    ) {
        let budget = Budget { updated_at: Timestamp(self.now_ms), ..budget };
        let before = std::mem::replace(self.budget_mut(ledger), budget);
        self.occurrences.push(self.budget(ledger).report_change(event_type, Some(&before), data));
        self.note_use(ledger);
    }

    fn label(&mut self, budget: &Budget, metadata: Option<RawJson>) {
        self.changes.budget_metadata.extend(metadata.map(|it| (budget.clone(), it)));
    }
}
