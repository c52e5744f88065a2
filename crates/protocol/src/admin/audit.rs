use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use uuid::Uuid;

use super::{AnyOf, Search, Term, TraceId};
use crate::{ApiError, ErrorCode, Int, RawJson, Timestamp, check_order, check_window, string_enum};

/// The `tenant_id` of an entry that the admin key caused and no one tenant is concerned in.
pub const ADMIN_SENTINEL: &str = "__admin__";
/// The `tenant_id` of a request that failed to sign in.
pub const UNAUTHENTICATED_SENTINEL: &str = "__unauth__";

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    pub log_id: Uuid,
    pub timestamp: Timestamp,
    pub tenant_id: String,
    /// Empty for none, as `resource_type` is: lists are sorted by both.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub key_id: String,
    pub user_agent: Option<String>,
    pub source_ip: String,
    pub operation: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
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

/// What the `metadata` of entries of many operations has.
#[derive(Debug, Default, Deserialize)]
pub struct AuditDetails {
    /// An [`ActorType`](super::ActorType), unless the entry was imported.
    pub actor_type: Option<String>,
    pub scope: Option<String>,
    pub reason: Option<String>,
}

string_enum!(AuditSort {
    Timestamp = "timestamp",
    Operation = "operation",
    ResourceType = "resource_type",
    TenantId = "tenant_id",
    KeyId = "key_id",
    Status = "status",
});

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct AuditFilter {
    pub tenant_id: Option<Term>,
    pub key_id: Option<Term>,
    pub operation: Option<AnyOf>,
    pub resource_type: Option<AnyOf>,
    pub resource_id: Option<Term>,
    pub error_code: Option<AnyOf>,
    pub error_code_exclude: Option<AnyOf>,
    pub status: Option<i64>,
    pub status_min: Option<Int<100, 599>>,
    pub status_max: Option<Int<100, 599>>,
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    pub search: Option<Search>,
    pub trace_id: Option<TraceId>,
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
