//! Why a request was refused, as a value. It is put into words here, once for programs and once for
//! people, and nobody reads those words back.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::admin::BudgetFault;
use crate::{
    ApiError, Bounds, ErrorCode, RawJson, ScopePath, Timestamp, Unit, money, scope_for_people,
    string_enum,
};

/// A request with this header gets a refusal's [`Reason`] as `reason`. The protocol's errors are
/// closed schemas, so no other request does.
pub const TYPED_REFUSALS: &str = "x-cyclesd-typed-refusals";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Denied(Denial),
    Invalid {
        field: String,
        problem: String,
        /// For a number that is too small or too large.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        bounds: Option<Bounds>,
    },
    /// An edit expected another value than the field has.
    Conflict {
        field: String,
        present: Value,
    },
    Budget {
        scope: ScopePath,
        unit: Unit,
        fault: BudgetFault,
    },
    /// A tenant's key is of no use. `defect` is a code such as `KEY_REVOKED`.
    BadKey {
        defect: String,
        problem: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Denial {
    Ledger(LedgerDenial),
    AboveEstimate { scope: ScopePath, unit: Unit, reserved: i64, requested: i64 },
    RateLimit { scope: ScopePath, policy_id: String, policy: String, counted: Counted, limit: i64 },
    WrongUnit { scope: ScopePath, requested_unit: Unit, expected_units: Vec<Unit> },
    NoBudget { scope: ScopePath },
}

/// The ledger that refused, as it stood.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LedgerDenial {
    pub obstacle: Obstacle,
    pub scope: ScopePath,
    pub unit: Unit,
    pub remaining: i64,
    pub requested: i64,
    pub debt: i64,
    pub overdraft_limit: i64,
    pub renews_at: Option<Timestamp>,
}

string_enum!(Obstacle {
    Frozen = "frozen",
    Closed = "closed",
    Short = "short",
    InDebt = "in_debt",
    OverLimit = "over_limit",
    OverdraftSpent = "overdraft_spent",
    ZeroAllowance = "zero_allowance",
    Stopped = "stopped",
    MaxLedgers = "max_ledgers",
});

string_enum!(Counted { Reservations = "reservations", Commits = "commits" });

#[derive(Clone, Copy, PartialEq)]
enum Audience {
    Programs,
    People,
}

impl Reason {
    /// In dollars, where the API's message has microcents.
    pub fn for_people(&self) -> String {
        match self {
            Self::Denied(denial) => denial.for_people(),
            Self::Budget { scope, unit, fault } => {
                fault.wording(&scope_for_people(scope), &money::plain_unit(*unit))
            }
            Self::Conflict { field, .. } => {
                format!("{field}: someone else has changed it since it was read")
            }
            Self::Invalid { field: about, problem, .. }
            | Self::BadKey { defect: about, problem } => {
                format!("{about}: {problem}")
            }
        }
    }
}

impl Denial {
    pub fn code(&self) -> ErrorCode {
        use Obstacle::*;
        match self {
            Self::Ledger(LedgerDenial { obstacle, .. }) => match obstacle {
                Frozen => ErrorCode::BudgetFrozen,
                Closed => ErrorCode::BudgetClosed,
                Short | ZeroAllowance | Stopped | MaxLedgers => ErrorCode::BudgetExceeded,
                InDebt => ErrorCode::DebtOutstanding,
                OverLimit | OverdraftSpent => ErrorCode::OverdraftLimitExceeded,
            },
            Self::AboveEstimate { .. } => ErrorCode::BudgetExceeded,
            Self::RateLimit { .. } => ErrorCode::LimitExceeded,
            Self::WrongUnit { .. } => ErrorCode::UnitMismatch,
            Self::NoBudget { .. } => ErrorCode::NotFound,
        }
    }

    /// The scope that refused.
    pub fn scope(&self) -> &ScopePath {
        let (Self::Ledger(LedgerDenial { scope, .. })
        | Self::AboveEstimate { scope, .. }
        | Self::RateLimit { scope, .. }
        | Self::WrongUnit { scope, .. }
        | Self::NoBudget { scope }) = self;
        scope
    }

    pub fn for_programs(&self) -> String {
        self.message(Audience::Programs)
    }

    pub fn for_people(&self) -> String {
        self.message(Audience::People)
    }

    fn message(&self, audience: Audience) -> String {
        let scope = audience.scope(self.scope());
        match self {
            Self::Ledger(denial) => denial.message(audience),
            Self::AboveEstimate { unit, reserved, requested, .. } => format!(
                "Overage policy REJECT refuses a cost above the estimate for scope {scope}: \
                 {} reserved, {} requested",
                audience.amount(*unit, *reserved),
                audience.figure(*unit, *requested),
            ),
            Self::RateLimit { policy, counted, limit, .. } => format!(
                "Rate limit reached for scope {scope}: policy {policy:?} allows {limit} {counted} a minute"
            ),
            Self::WrongUnit { requested_unit, expected_units, .. } => {
                let expected = Vec::from_iter(expected_units.iter().map(|&it| audience.unit(it)));
                let (expected, requested) =
                    (expected.join(" and "), audience.unit(*requested_unit));
                format!("Scope {scope} is budgeted in {expected}, not {requested}")
            }
            // The Rust SDK recognises this error by its opening words.
            Self::NoBudget { .. } => format!("Budget not found for provided scope: {scope}"),
        }
    }

    /// The error's `details`.
    fn details(&self) -> Option<Value> {
        let mut details = match self {
            Self::Ledger(denial) => denial.details(),
            Self::AboveEstimate { unit, reserved, requested, .. } => {
                json!({"unit": unit, "reserved": reserved, "requested": requested})
            }
            Self::RateLimit { policy_id, limit, .. } => {
                json!({"policy_id": policy_id, "limit": limit})
            }
            Self::WrongUnit { requested_unit, expected_units, .. } => {
                json!({"requested_unit": requested_unit, "expected_units": expected_units})
            }
            Self::NoBudget { .. } => return None,
        };
        details["scope"] = json!(self.scope());
        Some(details)
    }
}

impl LedgerDenial {
    fn may_owe(&self) -> bool {
        self.debt > 0 || self.overdraft_limit > 0
    }

    fn message(&self, audience: Audience) -> String {
        let Self { scope, unit, .. } = self;
        let cause = match self.obstacle {
            Obstacle::Frozen => "Budget is frozen",
            Obstacle::Closed => "Budget is closed",
            Obstacle::Short => "Insufficient remaining budget",
            Obstacle::InDebt => "Debt is outstanding",
            Obstacle::OverLimit => "Over limit until funded",
            Obstacle::OverdraftSpent => "Overdraft limit exceeded",
            Obstacle::ZeroAllowance => "The allowance is 0",
            Obstacle::Stopped => {
                return format!("An operator has stopped this agent, through scope {scope}");
            }
            Obstacle::MaxLedgers => &format!(
                "Allowance {} has reached its max_ledgers, and makes none",
                scope.allowance().unwrap_or_default()
            ),
        };
        let (scope, remaining) = (audience.scope(scope), audience.amount(*unit, self.remaining));
        let [requested, debt, limit] =
            [self.requested, self.debt, self.overdraft_limit].map(|it| audience.figure(*unit, it));
        let mut message =
            format!("{cause} for scope {scope}: {remaining} remaining, {requested} requested");
        if self.may_owe() {
            message += &format!(", debt {debt}, overdraft limit {limit}");
        }
        if let Some(at) = self.renews_at {
            message += &format!("; renews at {at}");
        }
        message
    }

    fn details(&self) -> Value {
        let mut details =
            json!({"unit": self.unit, "remaining": self.remaining, "requested": self.requested});
        if self.may_owe() {
            details["debt"] = self.debt.into();
            details["overdraft_limit"] = self.overdraft_limit.into();
        }
        if let Some(at) = self.renews_at {
            details["renews_at"] = json!(at);
        }
        details
    }
}

impl Audience {
    fn scope(self, scope: &str) -> Cow<'_, str> {
        if self == Self::Programs { scope.into() } else { scope_for_people(scope) }
    }

    fn unit(self, unit: Unit) -> String {
        if self == Self::Programs { unit.to_string() } else { money::plain_unit(unit) }
    }

    /// The first amount of a sentence, which names the unit.
    fn amount(self, unit: Unit, amount: i64) -> String {
        match self {
            Self::Programs => format!("{amount} {unit}"),
            Self::People => money::display(unit, amount),
        }
    }

    fn figure(self, unit: Unit, amount: i64) -> String {
        if self == Self::Programs { amount.to_string() } else { self.amount(unit, amount) }
    }
}

impl From<Denial> for ApiError {
    fn from(denial: Denial) -> Self {
        let error = Self::new(denial.code(), denial.for_programs());
        Self {
            details: denial.details().map(|it| RawJson::of(&it)),
            reason: Some(Box::new(Reason::Denied(denial))),
            ..error
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Amount, parse_json};

    #[test]
    fn people_read_dollars_and_no_positions() {
        let error = ApiError::from(Denial::Ledger(LedgerDenial {
            obstacle: Obstacle::Short,
            scope: ScopePath::from_stored("tenant:acme/allowance:a/action_name:a%40b"),
            unit: Unit::UsdMicrocents,
            remaining: -50_000_000,
            requested: 7,
            debt: 50_000_000,
            overdraft_limit: 100_000_000,
            renews_at: None,
        }));
        let sent = |error: &ApiError| RawJson::of(&error.reason).parse::<Reason>().unwrap();
        assert_eq!(
            sent(&error).for_people(),
            "Insufficient remaining budget for scope tenant:acme/allowance:a/action_name:a@b: \
             -$0.50 remaining, $0.00000007 requested, debt $0.50, overdraft limit $1.00"
        );
        assert!(error.message.contains("a%40b: -50000000 USD_MICROCENTS remaining, 7 requested"));

        let error = parse_json::<Amount>(br#"{"unit": "TOKENS", "amount": -1}"#).unwrap_err();
        assert!(sent(&error).for_people().ends_with("not -1"));
        let Reason::Invalid { bounds: Some(bounds), .. } = sent(&error) else { panic!("{error}") };
        assert_eq!(bounds.wording(|it| format!("{it} tokens")), "must be at least 0 tokens");
        assert!(error.message.starts_with("amount: ") && error.message.ends_with("column 31"));
    }
}
