//! Query strings of runtime reads. Each type reads its own parameters from the same string.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    AnyText, ApiError, IdempotencyKey, Int, Level, ReservationStatus, ScopeFilter,
    ScopeFilterEntry, Timestamp, string_enum,
};

string_enum!(SortDirection { Ascending = "asc", Descending = "desc" });

string_enum!(ReservationSort {
    ReservationId = "reservation_id",
    Tenant = "tenant",
    ScopePath = "scope_path",
    Status = "status",
    Reserved = "reserved",
    CreatedAt = "created_at_ms",
    ExpiresAt = "expires_at_ms",
});

#[derive(Clone, Debug)]
pub struct PageRequest {
    pub limit: usize,
    pub cursor: Option<String>,
}

impl PageRequest {
    pub const DEFAULT_LIMIT: i64 = 50;
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct PageQuery {
    limit: Option<Int<1, 200>>,
    cursor: Option<String>,
}

impl From<PageQuery> for PageRequest {
    fn from(query: PageQuery) -> Self {
        let limit = query.limit.map_or(Self::DEFAULT_LIMIT, Int::get);
        Self { limit: limit as usize, cursor: query.cursor }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SubjectQuery {
    pub tenant: Option<AnyText>,
    pub workspace: Option<AnyText>,
    pub app: Option<AnyText>,
    pub workflow: Option<AnyText>,
    pub agent: Option<AnyText>,
    pub toolset: Option<AnyText>,
}

impl SubjectQuery {
    /// The levels below the tenant, which is matched apart from them.
    pub fn scope_filter(&self) -> ScopeFilter {
        let names = [&self.workspace, &self.app, &self.workflow, &self.agent, &self.toolset];
        let entries = Level::ALL[1..].iter().zip(names).filter_map(|(&level, name)| {
            Some(ScopeFilterEntry { level, name: Some(name.as_ref()?.to_ascii_lowercase()) })
        });
        ScopeFilter(entries.collect())
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct BalanceQuery {
    /// Checked, then ignored: descendants are always included.
    pub include_children: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReservationQuery {
    /// Finds an expired one too. With it, the admin key need not name the tenant.
    pub reservation_id: Option<uuid::Uuid>,
    pub idempotency_key: Option<IdempotencyKey>,
    pub status: Option<ReservationStatus>,
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    pub expires_from: Option<Timestamp>,
    pub expires_to: Option<Timestamp>,
    pub finalized_from: Option<Timestamp>,
    pub finalized_to: Option<Timestamp>,
    pub sort_by: Option<ReservationSort>,
    pub sort_dir: Option<SortDirection>,
    pub include: String,
}

impl ReservationQuery {
    pub fn check_windows(&self) -> Result<(), ApiError> {
        check_window("", self.from, self.to)?;
        check_window("expires_", self.expires_from, self.expires_to)?;
        check_window("finalized_", self.finalized_from, self.finalized_to)
    }

    pub fn includes(&self, field: &str) -> bool {
        self.include.split(',').any(|token| token.trim() == field)
    }
}

pub fn check_window(
    prefix: &str,
    from: Option<Timestamp>,
    to: Option<Timestamp>,
) -> Result<(), ApiError> {
    check_order((&format!("{prefix}from"), from), (&format!("{prefix}to"), to))
}

/// Checks a pair of bounds, each given with its name.
pub fn check_order<T: PartialOrd>(
    low: (&str, Option<T>),
    high: (&str, Option<T>),
) -> Result<(), ApiError> {
    match low.1.zip(high.1) {
        Some((from, to)) if from > to => {
            Err(ApiError::invalid(low.0, format!("must not be past {}", high.0)))
        }
        _ => Ok(()),
    }
}
