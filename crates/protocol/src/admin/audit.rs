use serde::Serialize;
use serde_with::skip_serializing_none;
use uuid::Uuid;

use crate::{ErrorCode, RawJson, Timestamp};

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
pub struct AuditEntry {
    pub log_id: Uuid,
    pub timestamp: Timestamp,
    pub tenant_id: String,
    pub key_id: Option<String>,
    pub user_agent: Option<String>,
    pub source_ip: String,
    pub operation: String,
    pub resource_type: Option<String>,
    pub resource_id: Option<String>,
    pub request_id: String,
    pub trace_id: String,
    pub status: i64,
    pub error_code: Option<ErrorCode>,
    pub metadata: RawJson,
    /// Fixed when the entry is written, so that a shorter setting never deletes it early.
    #[serde(skip)]
    pub keep_until_ms: i64,
}
