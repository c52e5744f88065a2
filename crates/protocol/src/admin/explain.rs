//! `POST /v1/x-cyclesd/explain`, on both ports: what a reserve would meet. It reserves nothing
//! and is not counted as a denial.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{BudgetStatus, Caps, ScopePattern};
use crate::wire::objects_only;
use crate::{
    Action, Amount, Decision, Denial, ErrorCode, OveragePolicy, ScopePath, Subject, Text, Timestamp,
};

/// The subject must name its tenant.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct ExplainRequest {
    pub subject: Subject,
    pub action: Action,
    pub estimate: Amount,
}

objects_only!(ExplainRequest);

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    pub decision: Decision,
    /// With `message`, the refusal that a reserve would get.
    pub reason_code: Option<ErrorCode>,
    pub message: Option<String>,
    /// The same as a value, unless the tenant itself is the obstacle.
    pub cause: Option<Denial>,
    /// In the order in which they are checked.
    pub ledgers: Vec<ExplainedLedger>,
    /// In the order of their precedence.
    pub policies: Vec<ExplainedPolicy>,
    pub caps: Option<Caps>,
    /// Unless the request names one.
    pub overage_policy: OveragePolicy,
    pub default_ttl_ms: i64,
    pub max_ttl_ms: i64,
    pub max_extensions: i64,
}

/// Its figures are in the estimate's unit.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExplainedLedger {
    pub scope: ScopePath,
    pub allowance: Option<String>,
    /// An allowance's ledger does not exist before its first use.
    pub exists: bool,
    pub status: BudgetStatus,
    pub allocated: i64,
    pub remaining: i64,
    /// The prepaid credit that `remaining` includes.
    pub credit: i64,
    pub period_end: Option<Timestamp>,
    /// Why it would deny, if it would.
    pub denial: Option<String>,
    pub cause: Option<Denial>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExplainedPolicy {
    pub policy_id: String,
    pub name: Text<256>,
    pub scope_pattern: ScopePattern,
    pub priority: i64,
    /// Why its rate limit would deny, if it would.
    pub denial: Option<String>,
    pub cause: Option<Denial>,
}
