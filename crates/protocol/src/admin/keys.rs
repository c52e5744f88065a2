use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Search, TenantId, Term};
use crate::wire::objects_only;
use crate::{DAY_MS, Int, Metadata, RawJson, ScopeFilter, Text, Timestamp, string_enum};

string_enum!(KeyStatus { Active = "ACTIVE", Revoked = "REVOKED", Expired = "EXPIRED" });

string_enum!(Permission {
    ReservationsCreate = "reservations:create",
    ReservationsCommit = "reservations:commit",
    ReservationsRelease = "reservations:release",
    ReservationsExtend = "reservations:extend",
    ReservationsList = "reservations:list",
    BalancesRead = "balances:read",
    BudgetsRead = "budgets:read",
    BudgetsWrite = "budgets:write",
    PoliciesRead = "policies:read",
    PoliciesWrite = "policies:write",
    WebhooksRead = "webhooks:read",
    WebhooksWrite = "webhooks:write",
    EventsRead = "events:read",
    AdminRead = "admin:read",
    AdminWrite = "admin:write",
    AdminTenantsRead = "admin:tenants:read",
    AdminTenantsWrite = "admin:tenants:write",
    AdminBudgetsRead = "admin:budgets:read",
    AdminBudgetsWrite = "admin:budgets:write",
    AdminPoliciesRead = "admin:policies:read",
    AdminPoliciesWrite = "admin:policies:write",
    AdminApiKeysRead = "admin:apikeys:read",
    AdminApiKeysWrite = "admin:apikeys:write",
    AdminWebhooksRead = "admin:webhooks:read",
    AdminWebhooksWrite = "admin:webhooks:write",
    AdminEventsRead = "admin:events:read",
    AdminAuditRead = "admin:audit:read",
});

impl Permission {
    /// Enough to spend, and no way for an agent to fund itself.
    pub const DEFAULT: [Self; 6] = [
        Self::ReservationsCreate,
        Self::ReservationsCommit,
        Self::ReservationsRelease,
        Self::ReservationsExtend,
        Self::ReservationsList,
        Self::BalancesRead,
    ];

    pub fn grants(self, needed: Self) -> bool {
        match self {
            Self::AdminRead => needed.as_str().ends_with(":read"),
            Self::AdminWrite => needed.as_str().ends_with(":write"),
            _ => self == needed,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct KeyCreateRequest {
    pub tenant_id: TenantId,
    pub name: Text<256>,
    pub description: Option<Text<1024>>,
    pub permissions: Option<Vec<Permission>>,
    pub scope_filter: Option<ScopeFilter>,
    pub expires_at: Option<Timestamp>,
    pub metadata: Option<Metadata>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct KeyUpdateRequest {
    pub name: Option<Text<256>>,
    pub description: Option<Text<1024>>,
    pub permissions: Option<Vec<Permission>>,
    pub scope_filter: Option<ScopeFilter>,
    pub metadata: Option<Metadata>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct KeyRotateRequest {
    /// How much longer the old key works, at most.
    pub overlap_ms: Int<0, { 365 * DAY_MS }>,
    /// Of the new key.
    pub expires_at: Option<Timestamp>,
}

/// It has no `Debug`, to stay out of logs.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self")]
#[schemars(!remote)]
pub struct KeyValidationRequest {
    pub key_secret: String,
}

objects_only!(KeyCreateRequest, KeyUpdateRequest, KeyRotateRequest, KeyValidationRequest);

#[skip_serializing_none]
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct KeyValidation {
    pub valid: bool,
    /// Empty if the key is unknown.
    pub tenant_id: String,
    pub key_id: Option<String>,
    pub permissions: Option<Vec<Permission>>,
    pub scope_filter: Option<ScopeFilter>,
    pub expires_at: Option<Timestamp>,
    pub reason: Option<&'static str>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Introspection {
    pub authenticated: bool,
    pub auth_type: String,
    pub permissions: Vec<String>,
    pub capabilities: BTreeMap<String, bool>,
    pub tenant_id: Option<TenantId>,
    pub scope_filter: Option<ScopeFilter>,
}

string_enum!(KeySort {
    KeyId = "key_id",
    Name = "name",
    TenantId = "tenant_id",
    Status = "status",
    CreatedAt = "created_at",
    ExpiresAt = "expires_at",
});

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct KeyFilter {
    pub tenant_id: Option<Term>,
    pub status: Option<KeyStatus>,
    pub search: Option<Search>,
}

/// The only response that ever holds a key's secret. It has no `Debug`, to stay out of logs.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct KeyCreateResponse {
    pub key_id: String,
    pub key_secret: String,
    pub key_prefix: String,
    pub tenant_id: TenantId,
    pub permissions: Vec<Permission>,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct KeyRevokeQuery {
    pub reason: Option<Text<512>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ApiKey {
    pub key_id: String,
    pub tenant_id: TenantId,
    #[serde(skip)]
    pub secret_hash: [u8; 32],
    pub key_prefix: String,
    pub name: Text<256>,
    pub description: Option<Text<1024>>,
    pub permissions: Vec<Permission>,
    pub scope_filter: ScopeFilter,
    pub status: KeyStatus,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    pub last_used_at: Option<Timestamp>,
    pub revoked_at: Option<Timestamp>,
    pub revoked_reason: Option<Text<512>>,
    pub metadata: Option<RawJson>,
}

/// The member of a rotated key's metadata that has the id of its successor.
const REPLACED_BY: &str = "cyclesd.replaced_by";

impl ApiKey {
    pub fn replaced_by(&self) -> Option<String> {
        self.labels().get(REPLACED_BY)?.parse().ok()
    }

    /// Returns the metadata for the successor, which is not replaced.
    pub fn mark_replaced(&mut self, successor_id: &str) -> Option<RawJson> {
        let mut labels = self.labels();
        labels.remove(REPLACED_BY);
        let inherited = (!labels.is_empty()).then(|| RawJson::of(&labels));
        labels.insert(REPLACED_BY.into(), RawJson::of(&successor_id));
        self.metadata = Some(RawJson::of(&labels));
        inherited
    }

    fn labels(&self) -> BTreeMap<String, RawJson> {
        self.metadata.as_ref().and_then(|it| it.parse().ok()).unwrap_or_default()
    }

    /// Shows the key as the clock has it, whatever a sweep has stored.
    pub fn as_of(mut self, now: Timestamp) -> Self {
        if self.status != KeyStatus::Revoked {
            self.status =
                if now > self.expires_at { KeyStatus::Expired } else { KeyStatus::Active };
        }
        self
    }
}
