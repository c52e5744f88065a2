use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Event, Term};
use crate::{ScopePath, Timestamp, Unit};

/// Counts by name: `total`, `active` and so on.
pub type Counts = BTreeMap<String, i64>;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct OverviewQuery {
    pub tenant_id: Option<Term>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Overview {
    pub as_of: Timestamp,
    pub event_window_seconds: i64,
    pub tenant_counts: Counts,
    pub budget_counts: BudgetCounts,
    pub over_limit_scopes: Vec<OverLimitScope>,
    pub debt_scopes: Vec<DebtScope>,
    pub webhook_counts: Counts,
    pub failing_webhooks: Vec<FailingWebhook>,
    pub event_counts: EventCounts,
    pub recent_denials: Vec<Event>,
    pub recent_expiries: Vec<Event>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct BudgetCounts {
    #[serde(flatten)]
    pub counts: Counts,
    pub by_unit: Counts,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct EventCounts {
    pub total_recent: i64,
    pub by_category: Counts,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct OverLimitScope {
    pub scope: ScopePath,
    pub unit: Unit,
    pub allocated: i64,
    pub remaining: i64,
    pub debt: i64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct DebtScope {
    pub scope: ScopePath,
    pub unit: Unit,
    pub debt: i64,
    pub overdraft_limit: i64,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FailingWebhook {
    pub subscription_id: String,
    pub url: String,
    pub consecutive_failures: i64,
    pub last_failure_at: Option<Timestamp>,
}
