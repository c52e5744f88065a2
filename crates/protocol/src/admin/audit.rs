use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use uuid::Uuid;

use super::{AnyOf, Search, Term, TraceId};
use crate::parse::blank_as_none;
use crate::{ApiError, ErrorCode, Int, RawJson, Timestamp, check_order, check_window, string_enum};

/// The `tenant_id` of an entry that the admin key caused and no one tenant is concerned in.
pub const ADMIN_SENTINEL: &str = "__admin__";
/// The `tenant_id` of a request that failed to sign in.
pub const UNAUTHENTICATED_SENTINEL: &str = "__unauth__";

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct AuditEntry {
    pub log_id: Uuid,
    pub timestamp: Timestamp,
    pub tenant_id: String,
    /// Empty for none, as `resource_type` is: lists are sorted by both.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub key_id: String,
    pub user_agent: Option<String>,
    pub source_ip: String,
    pub operation: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub resource_type: String,
    pub resource_id: Option<String>,
    pub request_id: String,
    pub trace_id: String,
    pub status: i64,
    pub error_code: Option<ErrorCode>,
    pub amount: Option<RawJson>,
    pub metadata: RawJson,
    /// Fixed when the entry is written, so that a shorter setting never deletes it early.
    #[serde(skip)]
    pub keep_until_ms: i64,
}

string_enum!(AuditSort {
    Timestamp = "timestamp",
    Operation = "operation",
    ResourceType = "resource_type",
    TenantId = "tenant_id",
    KeyId = "key_id",
    Status = "status",
});

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AuditFilter {
    #[serde(deserialize_with = "blank_as_none")]
    pub tenant_id: Option<Term>,
    #[serde(deserialize_with = "blank_as_none")]
    pub key_id: Option<Term>,
    #[serde(deserialize_with = "blank_as_none")]
    pub operation: Option<AnyOf>,
    #[serde(deserialize_with = "blank_as_none")]
    pub resource_type: Option<AnyOf>,
    #[serde(deserialize_with = "blank_as_none")]
    pub resource_id: Option<Term>,
    #[serde(deserialize_with = "blank_as_none")]
    pub error_code: Option<AnyOf>,
    #[serde(deserialize_with = "blank_as_none")]
    pub error_code_exclude: Option<AnyOf>,
    pub status: Option<i64>,
    pub status_min: Option<Int<100, 599>>,
    pub status_max: Option<Int<100, 599>>,
    #[serde(deserialize_with = "blank_as_none")]
    pub from: Option<Timestamp>,
    #[serde(deserialize_with = "blank_as_none")]
    pub to: Option<Timestamp>,
    #[serde(deserialize_with = "blank_as_none")]
    pub search: Option<Search>,
    #[serde(deserialize_with = "blank_as_none")]
    pub trace_id: Option<TraceId>,
    #[serde(deserialize_with = "blank_as_none")]
    pub request_id: Option<Term>,
}

impl AuditFilter {
    pub fn check(&self) -> Result<(), ApiError> {
        if self.status.is_some() && self.status_min.or(self.status_max).is_some() {
            return Err(ApiError::invalid(
                "status",
                "cannot be combined with status_min or status_max",
            ));
        }
        check_order(("status_min", self.status_min), ("status_max", self.status_max))?;
        check_window("", self.from, self.to)
    }
}
