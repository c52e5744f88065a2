//! One ledger: a scope's funds in one unit.

use cyclesd_protocol::admin::{
    BudgetCreateRequest, BudgetLedger, BudgetStatus, RolloverPolicy, TenantId,
};
use cyclesd_protocol::{
    Amount, ApiError, Balance, Denial, ErrorCode, LedgerDenial, Obstacle, OveragePolicy, ScopePath,
    Timestamp, Unit, money,
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Grant;

/// A ledger's numbers. Every reservation keeps copies for its replays, so they serialize as a bare
/// array.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[i64; 6]", into = "[i64; 6]")]
pub struct Figures {
    pub allocated: i64,
    pub spent: i64,
    pub reserved: i64,
    pub debt: i64,
    pub overdraft_limit: i64,
    pub is_over_limit: bool,
}

impl Figures {
    /// [`Self::fits`] holds for every stored ledger, so the difference is exact.
    pub fn remaining(&self) -> i64 {
        self.allocated - (self.spent + self.reserved) - self.debt
    }

    /// The share of the allocation that is spent. Holds and debt do not count.
    pub fn utilization(&self) -> f64 {
        if self.allocated == 0 { 0.0 } else { self.spent as f64 / self.allocated as f64 }
    }

    /// Whether `remaining` fits in 64 bits, and `spent` will once every hold is committed.
    pub fn fits(&self) -> bool {
        let used = self.spent.checked_add(self.reserved);
        used.and_then(|used| (self.allocated - used).checked_sub(self.debt)).is_some()
    }

    pub fn balance(&self, scope: &ScopePath, unit: Unit) -> Balance {
        let unless_zero = |amount| (amount != 0).then_some(unit.of(amount));
        Balance {
            scope: scope.last_segment().into(),
            scope_path: scope.clone(),
            remaining: unit.of(self.remaining()),
            reserved: unit.of(self.reserved),
            spent: unit.of(self.spent),
            allocated: unit.of(self.allocated),
            debt: unless_zero(self.debt),
            overdraft_limit: unless_zero(self.overdraft_limit),
            is_over_limit: self.is_over_limit.then_some(true),
        }
    }
}

impl From<[i64; 6]> for Figures {
    fn from([allocated, spent, reserved, debt, overdraft_limit, flag]: [i64; 6]) -> Self {
        Self { allocated, spent, reserved, debt, overdraft_limit, is_over_limit: flag != 0 }
    }
}

impl From<Figures> for [i64; 6] {
    fn from(f: Figures) -> Self {
        [f.allocated, f.spent, f.reserved, f.debt, f.overdraft_limit, f.is_over_limit.into()]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Budget {
    pub ledger_id: Uuid,
    pub tenant_id: TenantId,
    pub scope: ScopePath,
    pub unit: Unit,
    pub status: BudgetStatus,
    pub commit_overage_policy: Option<OveragePolicy>,
    pub rollover_policy: RolloverPolicy,
    pub period_start: Option<Timestamp>,
    pub period_end: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub figures: Figures,
    pub grant: Grant,
}

impl Budget {
    pub fn new(
        ledger_id: Uuid,
        tenant_id: TenantId,
        request: &BudgetCreateRequest,
        now: Timestamp,
    ) -> Result<Self, ApiError> {
        let unit = request.unit;
        let overdraft_limit =
            request.overdraft_limit.map(|it| in_unit("overdraft_limit", it, unit));
        let figures = Figures {
            allocated: in_unit("allocated", request.allocated, unit)?,
            overdraft_limit: overdraft_limit.transpose()?.unwrap_or(0),
            ..Figures::default()
        };
        Ok(Self {
            ledger_id,
            tenant_id,
            scope: request.scope.path().clone(),
            unit,
            status: BudgetStatus::Active,
            commit_overage_policy: request.commit_overage_policy,
            rollover_policy: request.rollover_policy.unwrap_or(RolloverPolicy::None),
            period_start: request.period_start,
            period_end: request.period_end,
            created_at: now,
            updated_at: now,
            figures,
            grant: Grant::default(),
        })
    }

    pub(crate) fn require_active(&self, requested: i64) -> Result<(), Denial> {
        match self.status {
            BudgetStatus::Active => Ok(()),
            BudgetStatus::Frozen => Err(self.denial(Obstacle::Frozen, requested)),
            BudgetStatus::Closed => Err(self.denial(Obstacle::Closed, requested)),
        }
    }

    pub(crate) fn short_of(&self, requested: i64) -> Option<Denial> {
        (self.figures.remaining() < requested).then(|| self.denial(Obstacle::Short, requested))
    }

    /// Why the funds do not cover a new hold, if they do not.
    pub(crate) fn lacks_funds(&self, requested: i64) -> Option<Denial> {
        let Figures { allocated, debt, overdraft_limit, .. } = self.figures;
        if debt > 0 && overdraft_limit == 0 {
            Some(self.denial(Obstacle::InDebt, requested))
        } else if allocated == 0 && self.scope.allowance().is_some() {
            Some(self.denial(Obstacle::ZeroAllowance, requested))
        } else {
            self.short_of(requested)
        }
    }

    pub(crate) fn denial(&self, obstacle: Obstacle, requested: i64) -> Denial {
        Denial::Ledger(LedgerDenial {
            obstacle,
            scope: self.scope.clone(),
            unit: self.unit,
            remaining: self.figures.remaining(),
            requested,
            debt: self.figures.debt,
            overdraft_limit: self.figures.overdraft_limit,
            renews_at: self.period_end.filter(|_| self.scope.allowance().is_some()),
        })
    }

    pub fn balance(&self) -> Balance {
        self.figures.balance(&self.scope, self.unit)
    }
}

impl From<Budget> for BudgetLedger {
    fn from(budget: Budget) -> Self {
        let Budget { unit, figures, .. } = budget;
        Self {
            ledger_id: budget.ledger_id,
            tenant_id: budget.tenant_id,
            scope: budget.scope,
            unit,
            allocated: unit.of(figures.allocated),
            remaining: unit.of(figures.remaining()),
            reserved: unit.of(figures.reserved),
            spent: unit.of(figures.spent),
            debt: unit.of(figures.debt),
            overdraft_limit: unit.of(figures.overdraft_limit),
            is_over_limit: figures.is_over_limit,
            commit_overage_policy: budget.commit_overage_policy,
            status: budget.status,
            rollover_policy: budget.rollover_policy,
            period_start: budget.period_start,
            period_end: budget.period_end,
            created_at: budget.created_at,
            updated_at: budget.updated_at,
        }
    }
}

pub(crate) fn in_unit(field: &str, amount: Amount, unit: Unit) -> Result<i64, ApiError> {
    if amount.unit != unit {
        let message = format!("{field}.unit: must be {unit}, not {}", amount.unit);
        let [wanted, sent] = [unit, amount.unit].map(money::plain_unit);
        let reason = ApiError::invalid(field, format!("must be in {wanted}, not {sent}")).reason;
        return Err(ApiError { reason, ..ApiError::new(ErrorCode::UnitMismatch, message) });
    }
    Ok(amount.amount.get())
}

pub(crate) fn overflow(field: &str, scope: &ScopePath) -> ApiError {
    ApiError::invalid(field, format!("would take the ledger of {scope} beyond 64-bit integers"))
}
