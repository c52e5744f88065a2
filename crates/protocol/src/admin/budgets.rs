use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use uuid::Uuid;

use super::{Search, TenantId, Term};
use crate::wire::objects_only;
use crate::{
    Amount, ApiError, BudgetScope, ErrorCode, Fraction, IdempotencyKey, Metadata, OveragePolicy,
    Reason, ScopePath, SignedAmount, Text, Timestamp, Unit, check_order, string_enum,
};

string_enum!(BudgetStatus { Active = "ACTIVE", Frozen = "FROZEN", Closed = "CLOSED" });

string_enum!(RolloverPolicy {
    None = "NONE",
    CarryForward = "CARRY_FORWARD",
    CapAtAllocated = "CAP_AT_ALLOCATED",
});

string_enum!(FundingOperation {
    Credit = "CREDIT",
    Debit = "DEBIT",
    Reset = "RESET",
    ResetSpent = "RESET_SPENT",
    RepayDebt = "REPAY_DEBT",
});

/// Why a budget cannot be found, made or changed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BudgetFault {
    Missing,
    Exists,
    Closed,
    Already(BudgetStatus),
}

impl BudgetFault {
    pub fn at(self, scope: &ScopePath, unit: Unit) -> ApiError {
        let message = self.wording(scope, unit.as_str());
        let error = match self {
            Self::Missing => ApiError::new(ErrorCode::BudgetNotFound, message),
            Self::Exists => ApiError::new(ErrorCode::DuplicateResource, message),
            Self::Closed => ApiError::new(ErrorCode::BudgetClosed, message),
            Self::Already(_) => ApiError::new(ErrorCode::InvalidRequest, message).with_status(409),
        };
        let reason = Reason::Budget { scope: scope.clone(), unit, fault: self };
        ApiError { reason: Some(Box::new(reason)), ..error }
    }

    pub(crate) fn wording(self, scope: &str, unit: &str) -> String {
        match self {
            Self::Missing => format!("Scope {scope} has no budget in {unit}"),
            Self::Exists => format!("Scope {scope} already has a budget in {unit}"),
            Self::Closed => format!("The budget of scope {scope} is closed"),
            Self::Already(status) => format!("The budget of scope {scope} is already {status}"),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct BudgetCreateRequest {
    pub tenant_id: Option<TenantId>,
    pub scope: BudgetScope,
    pub unit: Unit,
    pub allocated: Amount,
    pub overdraft_limit: Option<Amount>,
    pub commit_overage_policy: Option<OveragePolicy>,
    pub rollover_policy: Option<RolloverPolicy>,
    pub period_start: Option<Timestamp>,
    pub period_end: Option<Timestamp>,
    pub metadata: Option<Metadata>,
}

/// Names one budget in a query string.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BudgetQuery {
    pub tenant_id: Option<TenantId>,
    #[serde(deserialize_with = "any_ledger")]
    pub scope: BudgetScope,
    pub unit: Unit,
}

impl BudgetQuery {
    pub fn new(scope: BudgetScope, unit: Unit) -> Self {
        Self { tenant_id: scope.tenant().parse().ok(), scope, unit }
    }
}

pub(super) fn any_ledger<'de, D: serde::Deserializer<'de>>(
    from: D,
) -> Result<BudgetScope, D::Error> {
    BudgetScope::of_any_ledger(&String::deserialize(from)?).map_err(serde::de::Error::custom)
}

/// Fingerprinted like a runtime request, so the order of its fields is part of the stored format.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct FundRequest {
    pub operation: FundingOperation,
    pub amount: Amount,
    pub spent: Option<Amount>,
    pub reason: Option<Text<512>>,
    pub idempotency_key: Option<IdempotencyKey>,
    pub metadata: Option<Metadata>,
    /// No part of the fingerprint, since whoever repeats a funding may have read its result.
    pub expected: Option<ExpectedFunds>,
}

/// The ledger as it was read. The funding is refused if it has changed since.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct ExpectedFunds {
    /// `null` for an allowance's ledger that had not been used.
    #[serde(deserialize_with = "Option::deserialize")]
    pub allocated: Option<SignedAmount>,
}

impl FundRequest {
    pub fn new(operation: FundingOperation, amount: Amount) -> Self {
        Self {
            operation,
            amount,
            spent: None,
            reason: None,
            idempotency_key: None,
            metadata: None,
            expected: None,
        }
    }

    pub fn check(&self) -> Result<(), ApiError> {
        if self.spent.is_some() && self.operation != FundingOperation::ResetSpent {
            return Err(ApiError::invalid("spent", "is only allowed with RESET_SPENT"));
        }
        Ok(())
    }
}

/// The optional body of a freeze or an unfreeze.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct StatusChangeRequest {
    pub reason: Option<Text<512>>,
    pub metadata: Option<Metadata>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct BudgetUpdateRequest {
    pub overdraft_limit: Option<Amount>,
    pub commit_overage_policy: Option<OveragePolicy>,
    pub metadata: Option<Metadata>,
}

objects_only!(
    BudgetCreateRequest,
    BudgetUpdateRequest,
    ExpectedFunds,
    FundRequest,
    StatusChangeRequest
);

string_enum!(BudgetSort {
    TenantId = "tenant_id",
    Scope = "scope",
    Unit = "unit",
    Status = "status",
    CommitOveragePolicy = "commit_overage_policy",
    Utilization = "utilization",
    Debt = "debt",
});

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct BudgetFilter {
    pub tenant_id: Option<Term>,
    pub scope_prefix: Option<Term>,
    pub unit: Option<Unit>,
    pub status: Option<BudgetStatus>,
    pub over_limit: Option<bool>,
    pub has_debt: Option<bool>,
    pub utilization_min: Option<Fraction>,
    pub utilization_max: Option<Fraction>,
    pub search: Option<Search>,
    /// Only the ledgers that allowances have made, or only the others.
    // Stored fingerprints of bulk actions lack it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowance_ledgers: Option<bool>,
}

impl BudgetFilter {
    pub fn check(&self) -> Result<(), ApiError> {
        check_order(
            ("utilization_min", self.utilization_min),
            ("utilization_max", self.utilization_max),
        )
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FundResponse {
    pub operation: FundingOperation,
    pub previous_allocated: SignedAmount,
    pub new_allocated: SignedAmount,
    pub previous_remaining: SignedAmount,
    pub new_remaining: SignedAmount,
    pub previous_debt: SignedAmount,
    pub new_debt: SignedAmount,
    pub previous_spent: SignedAmount,
    pub new_spent: SignedAmount,
    pub timestamp: Timestamp,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BudgetLedger {
    pub ledger_id: Uuid,
    pub tenant_id: TenantId,
    pub scope: ScopePath,
    pub unit: Unit,
    pub allocated: SignedAmount,
    pub remaining: SignedAmount,
    pub reserved: SignedAmount,
    pub spent: SignedAmount,
    pub debt: SignedAmount,
    pub overdraft_limit: SignedAmount,
    pub is_over_limit: bool,
    pub commit_overage_policy: Option<OveragePolicy>,
    pub status: BudgetStatus,
    pub rollover_policy: RolloverPolicy,
    pub period_start: Option<Timestamp>,
    pub period_end: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl BudgetLedger {
    pub fn address(&self) -> BudgetQuery {
        BudgetQuery::new(BudgetScope(self.scope.clone()), self.unit)
    }
}
