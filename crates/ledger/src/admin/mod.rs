//! An operator's commands. A tenant's key may give two of them.

mod allowances;
mod budgets;
mod bulk;
mod closure;
mod corrections;
mod fund;
mod patch;
mod tenant;

use cyclesd_protocol::admin::{
    AllowanceRule, AllowanceUpdate, BudgetCreateRequest, BudgetFilter, BudgetQuery, BudgetStatus,
    BudgetUpdateRequest, CreditRequest, Edit, Event, FundRequest, RefundRequest,
    StatusChangeRequest, TenantUpdateRequest, Trigger,
};
use cyclesd_protocol::{ApiError, ErrorCode, ScopePath, Unit};
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

pub use self::allowances::no_allowance;
pub use self::budgets::no_budget;
pub use self::bulk::{Bulk, BulkKind, Matches};
pub use self::closure::{CASCADE, Closure};
pub use self::patch::Patch;
pub use self::tenant::{Amendment, amend_tenant, no_tenant};
use crate::apply::Stop;
use crate::{Actor, AuditNote, Book, Idempotency, Namespace, Reply};

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "an operation has it in a box")]
pub enum Admin {
    CreateBudget(Uuid, BudgetCreateRequest),
    UpdateBudget(BudgetQuery, Edit<BudgetUpdateRequest>),
    SetBudgetStatus(BudgetQuery, BudgetStatus, StatusChangeRequest),
    Fund(BudgetQuery, FundRequest),
    /// With what the filter matched a moment ago.
    FundMany(Bulk, BudgetFilter, Matches<(ScopePath, Unit)>, FundRequest),
    Refund(RefundRequest),
    AddCredit(CreditRequest),
    CreateAllowance(String, AllowanceRule),
    PutAllowance(String, AllowanceRule),
    UpdateAllowance(String, Edit<AllowanceUpdate>),
    DeleteAllowance(String),
    /// With the id of the request, which joins the events of a closure.
    UpdateTenant(Edit<TenantUpdateRequest>, String),
}

/// Work that grows with the data. The command that causes it binds at once, and this follows in
/// slices.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Chore {
    /// Loading each ledger of the allowance with this name.
    Revise(String),
    Close(Closure),
    /// Storing and delivering events, each with what its JSON leaves out.
    Publish(Vec<(Event, Option<Trigger>, Option<String>)>),
}

impl Admin {
    pub(crate) fn scopes(&self) -> Vec<&ScopePath> {
        match self {
            Self::CreateBudget(_, request) => vec![request.scope.path()],
            Self::UpdateBudget(it, _) | Self::SetBudgetStatus(it, ..) | Self::Fund(it, _) => {
                vec![it.scope.path()]
            }
            Self::AddCredit(request) => vec![request.scope.path()],
            Self::FundMany(_, _, matches, _) => {
                matches.rows.iter().map(|(scope, _)| scope).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(crate) fn is_open_to_keys(&self) -> bool {
        matches!(self, Self::CreateBudget(..) | Self::Fund(..))
    }

    pub fn changes_terms(&self) -> bool {
        matches!(
            self,
            Self::CreateAllowance(..)
                | Self::PutAllowance(..)
                | Self::UpdateAllowance(..)
                | Self::DeleteAllowance(_)
                | Self::UpdateTenant(..)
        )
    }

    /// The refusal when the tenant has no book.
    pub fn without_tenant(&self, tenant_id: &str) -> ApiError {
        match self {
            Self::CreateBudget(..) => no_tenant(tenant_id).with_status(400),
            Self::UpdateBudget(it, _) | Self::SetBudgetStatus(it, ..) | Self::Fund(it, _) => {
                no_budget(it)
            }
            _ => no_tenant(tenant_id),
        }
    }

    pub(crate) fn idempotency(&self) -> Idempotency {
        match self {
            // The budget is part of the request, so that a key never replays another ledger's answer.
            Self::Fund(BudgetQuery { scope, unit, .. }, request) => {
                match &request.idempotency_key {
                    Some(key) => Idempotency::new(
                        scope.tenant(),
                        Namespace::Fund,
                        key,
                        &(scope, unit, FundRequest { expected: None, ..request.clone() }),
                    ),
                    None => Idempotency::unkeyed(request),
                }
            }
            Self::Refund(it) => {
                Idempotency::new(&it.tenant_id, Namespace::Refund, &it.idempotency_key, it)
            }
            Self::AddCredit(it) => {
                Idempotency::new(it.scope.tenant(), Namespace::Credit, &it.idempotency_key, it)
            }
            Self::FundMany(bulk, ..) => bulk.idempotency.clone(),
            Self::CreateBudget(_, request) => Idempotency::unkeyed(request),
            _ => Idempotency::unkeyed(&()),
        }
    }

    pub(crate) fn note_of_replay(&self, tenant_id: &str) -> Option<AuditNote> {
        let note = match self {
            Self::Fund(budget, request) => fund::note(tenant_id, budget, request),
            Self::Refund(request) => corrections::refund_note(request),
            Self::AddCredit(request) => corrections::credit_note(request),
            Self::FundMany(bulk, ..) => return Some(bulk.note_of_replay()),
            _ => return None,
        };
        Some(note.with(json!({"replayed": true})))
    }
}

impl Book {
    /// Allowances' ledgers are among them, since a new one needs to know whether it has room.
    pub(crate) fn ledgers_behind(&self, admin: &Admin) -> Vec<ScopePath> {
        match admin {
            Admin::Refund(request) => self.scopes_to_refund(request.charge_id),
            Admin::FundMany(..) => Vec::new(),
            _ => {
                admin.scopes().into_iter().filter(|it| it.allowance().is_some()).cloned().collect()
            }
        }
    }

    pub(crate) fn administer(
        &mut self,
        actor: &Actor,
        key: &Idempotency,
        admin: &Admin,
    ) -> Result<Reply, Stop> {
        if let Actor::Key(_) = actor {
            self.require_storage()?;
        }
        Ok(match admin {
            Admin::CreateBudget(id, request) => self.create_budget(*id, request)?,
            Admin::UpdateBudget(budget, request) => self.update_budget(budget, request)?,
            Admin::SetBudgetStatus(budget, to, request) => self.set_status(budget, *to, request)?,
            Admin::Fund(budget, request) => self.fund_one(key, budget, request)?,
            Admin::FundMany(bulk, filter, rows, request) => {
                self.fund_many(bulk.clone(), filter, rows, request)?
            }
            Admin::CreateAllowance(name, rule) => self.create_allowance(name, rule)?,
            Admin::PutAllowance(name, rule) => self.put_allowance(name, rule, "putAllowance")?,
            Admin::UpdateAllowance(name, edit) => self.update_allowance(name, edit)?,
            Admin::Refund(request) => self.refund(key, request)?,
            Admin::AddCredit(request) => self.add_credit(key, request)?,
            Admin::DeleteAllowance(name) => self.delete_allowance(name)?,
            Admin::UpdateTenant(request, request_id) => self.update_tenant(request, request_id)?,
        })
    }
}

fn conflict(message: impl Into<String>) -> ApiError {
    ApiError::new(ErrorCode::InvalidRequest, message).with_status(409)
}
