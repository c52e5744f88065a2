//! Bodies of runtime responses. Their schemas are closed: an extra field or a `null` fails an SDK.

use compact_str::CompactString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use uuid::Uuid;

use crate::{
    AffectedScopes, ErrorCode, EvidenceRef, IdempotencyKey, RawJson, ReservationEvidence,
    ScopePath, SignedAmount, string_enum,
};

/// The message of a 404 that is about the path, and not about anything that it names.
pub const NO_SUCH_ROUTE: &str = "No such route on this port";

string_enum!(Decision { Allow = "ALLOW", AllowWithCaps = "ALLOW_WITH_CAPS", Deny = "DENY" });

impl Decision {
    pub fn granting(caps: &Option<RawJson>) -> Self {
        if caps.is_some() { Self::AllowWithCaps } else { Self::Allow }
    }
}

string_enum!(ReservationStatus {
    Active = "ACTIVE",
    Committed = "COMMITTED",
    Released = "RELEASED",
    Expired = "EXPIRED",
});

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Balance {
    #[schemars(with = "String")]
    pub scope: CompactString,
    pub scope_path: ScopePath,
    pub remaining: SignedAmount,
    pub reserved: SignedAmount,
    pub spent: SignedAmount,
    pub allocated: SignedAmount,
    pub debt: Option<SignedAmount>,
    pub overdraft_limit: Option<SignedAmount>,
    pub is_over_limit: Option<bool>,
}

/// The answer to a decide or a dry run. Only a dry run has `scope_path`, `reserved` and `balances`.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Evaluation {
    pub decision: Decision,
    #[schemars(with = "Option<crate::admin::Caps>")]
    pub caps: Option<RawJson>,
    pub reason_code: Option<ErrorCode>,
    pub retry_after_ms: Option<i64>,
    pub affected_scopes: AffectedScopes,
    pub scope_path: Option<ScopePath>,
    pub reserved: Option<SignedAmount>,
    pub balances: Option<Vec<Balance>>,
    pub cycles_evidence: Option<EvidenceRef>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ReserveResponse {
    pub decision: Decision,
    #[schemars(with = "Option<crate::admin::Caps>")]
    pub caps: Option<RawJson>,
    pub reservation_id: Uuid,
    pub reserved: SignedAmount,
    pub expires_at_ms: i64,
    pub remaining_ttl_ms: Option<i64>,
    pub scope_path: ScopePath,
    pub affected_scopes: AffectedScopes,
    pub balances: Vec<Balance>,
    pub cycles_evidence: Option<EvidenceRef>,
}

/// Only describes the two shapes that a reserve is answered in.
#[derive(JsonSchema)]
#[schemars(untagged)]
pub enum ReserveAnswer {
    Live(ReserveResponse),
    DryRun(Evaluation),
}

/// The answer to a commit or a release.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SettleResponse {
    pub status: ReservationStatus,
    pub charged: Option<SignedAmount>,
    pub released: Option<SignedAmount>,
    pub balances: Vec<Balance>,
    pub cycles_evidence: Option<EvidenceRef>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExtendResponse {
    pub status: ReservationStatus,
    pub expires_at_ms: i64,
    pub remaining_ttl_ms: i64,
    pub balances: Vec<Balance>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "status", rename = "APPLIED")]
pub struct DirectEventResponse {
    pub event_id: Uuid,
    pub charged: Option<SignedAmount>,
    pub balances: Vec<Balance>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReservationDetail {
    pub reservation_id: Uuid,
    pub status: ReservationStatus,
    pub idempotency_key: IdempotencyKey,
    /// A [`Subject`](crate::Subject), as it was sent.
    pub subject: RawJson,
    /// An [`Action`](crate::Action).
    pub action: RawJson,
    pub reserved: SignedAmount,
    pub committed: Option<SignedAmount>,
    pub created_at_ms: i64,
    pub expires_at_ms: i64,
    pub finalized_at_ms: Option<i64>,
    pub scope_path: ScopePath,
    pub affected_scopes: AffectedScopes,
    pub metadata: Option<RawJson>,
    pub committed_metadata: Option<RawJson>,
    pub evidence: Option<ReservationEvidence>,
}
