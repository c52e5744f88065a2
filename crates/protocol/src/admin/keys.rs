use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::TenantId;
use crate::wire::objects_only;
use crate::{Metadata, RawJson, ScopeFilter, Text, Timestamp, string_enum};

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

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct KeyCreateRequest {
    pub tenant_id: TenantId,
    pub name: Text<256>,
    pub description: Option<Text<1024>>,
    pub permissions: Option<Vec<Permission>>,
    pub scope_filter: Option<ScopeFilter>,
    pub expires_at: Option<Timestamp>,
    pub metadata: Option<Metadata>,
}

objects_only!(KeyCreateRequest);

/// The only response that ever holds a key's secret. It has no `Debug`, to stay out of logs.
#[derive(Serialize)]
pub struct KeyCreateResponse {
    pub key_id: String,
    pub key_secret: String,
    pub key_prefix: String,
    pub tenant_id: TenantId,
    pub permissions: Vec<Permission>,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
}

#[derive(Debug, Deserialize)]
pub struct KeyRevokeQuery {
    pub reason: Option<Text<512>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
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
