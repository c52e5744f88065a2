use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use compact_str::CompactString;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_with::{DeserializeFromStr, skip_serializing_none};

use super::{Search, Term};
use crate::wire::objects_only;
use crate::{
    AnyText, ApiError, Bounds, Count, OveragePolicy, RawJson, Text, TextMap, Timestamp, TtlMs,
    string_enum,
};

string_enum!(TenantStatus { Active = "ACTIVE", Suspended = "SUSPENDED", Closed = "CLOSED" });

string_enum!(ExpiryPolicy {
    AutoRelease = "AUTO_RELEASE",
    /// Lapsed holds stay until someone releases them.
    ManualCleanup = "MANUAL_CLEANUP",
    GraceOnly = "GRACE_ONLY",
});

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, DeserializeFromStr)]
pub struct TenantId(CompactString);

impl TenantId {
    /// Owns the events and subscriptions that are no tenant's. No request can name it as a tenant.
    pub const SYSTEM: Self = Self(CompactString::const_new("__system__"));

    /// As `parse`, and admits [`Self::SYSTEM`] too.
    pub fn of_owner(id: &str) -> Result<Self, &'static str> {
        if id == &*Self::SYSTEM { Ok(Self::SYSTEM) } else { id.parse() }
    }

    pub(crate) fn read_owner<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::of_owner(&CompactString::deserialize(from)?).map_err(serde::de::Error::custom)
    }

    /// What a client has where the server keeps the owner to itself. It is no tenant's.
    pub(crate) fn unsent() -> Self {
        Self(CompactString::default())
    }
}

impl FromStr for TenantId {
    type Err = &'static str;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
        if (3..=64).contains(&id.len()) && id.bytes().all(allowed) {
            Ok(Self(id.into()))
        } else {
            Err("must be 3 to 64 lowercase letters, digits or hyphens")
        }
    }
}

impl Deref for TenantId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for TenantId {
    fn borrow(&self) -> &str {
        self
    }
}

impl fmt::Display for TenantId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

pub type TenantMetadata = TextMap<32, AnyText>;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct TenantCreateRequest {
    pub tenant_id: TenantId,
    pub name: Text<256>,
    pub parent_tenant_id: Option<Text<256>>,
    pub metadata: Option<TenantMetadata>,
    pub default_commit_overage_policy: Option<OveragePolicy>,
    pub default_reservation_ttl_ms: Option<TtlMs>,
    pub max_reservation_ttl_ms: Option<TtlMs>,
    pub max_reservation_extensions: Option<Count>,
    pub reservation_expiry_policy: Option<ExpiryPolicy>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct TenantUpdateRequest {
    pub name: Option<Text<256>>,
    pub status: Option<TenantStatus>,
    pub metadata: Option<TenantMetadata>,
    pub default_commit_overage_policy: Option<OveragePolicy>,
    pub default_reservation_ttl_ms: Option<TtlMs>,
    pub max_reservation_ttl_ms: Option<TtlMs>,
    pub max_reservation_extensions: Option<Count>,
}

objects_only!(TenantCreateRequest, TenantUpdateRequest);

string_enum!(TenantSort {
    TenantId = "tenant_id",
    Name = "name",
    Status = "status",
    CreatedAt = "created_at",
});

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TenantFilter {
    pub status: Option<TenantStatus>,
    pub parent_tenant_id: Option<Term>,
    pub search: Option<Search>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Tenant {
    pub tenant_id: TenantId,
    pub name: Text<256>,
    pub status: TenantStatus,
    pub parent_tenant_id: Option<Text<256>>,
    pub default_commit_overage_policy: OveragePolicy,
    pub default_reservation_ttl_ms: i64,
    pub max_reservation_ttl_ms: i64,
    pub max_reservation_extensions: i64,
    pub reservation_expiry_policy: ExpiryPolicy,
    pub metadata: Option<RawJson>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub suspended_at: Option<Timestamp>,
    pub closed_at: Option<Timestamp>,
}

impl Tenant {
    pub const OVERAGE_POLICY: OveragePolicy = OveragePolicy::AllowIfAvailable;
    pub const TTL_MS: i64 = 60_000;
    pub const MAX_TTL_MS: i64 = 3_600_000;
    pub const MAX_EXTENSIONS: i64 = 10;

    pub fn new(request: TenantCreateRequest, now: Timestamp) -> Self {
        Self {
            tenant_id: request.tenant_id,
            name: request.name,
            status: TenantStatus::Active,
            parent_tenant_id: request.parent_tenant_id,
            default_commit_overage_policy: request
                .default_commit_overage_policy
                .unwrap_or(Self::OVERAGE_POLICY),
            default_reservation_ttl_ms: request
                .default_reservation_ttl_ms
                .map_or(Self::TTL_MS, TtlMs::get),
            max_reservation_ttl_ms: request
                .max_reservation_ttl_ms
                .map_or(Self::MAX_TTL_MS, TtlMs::get),
            max_reservation_extensions: request
                .max_reservation_extensions
                .map_or(Self::MAX_EXTENSIONS, Count::get),
            reservation_expiry_policy: request
                .reservation_expiry_policy
                .unwrap_or(ExpiryPolicy::AutoRelease),
            metadata: request.metadata.as_ref().map(RawJson::of),
            created_at: now,
            updated_at: now,
            suspended_at: None,
            closed_at: None,
        }
    }

    /// The built-in default is nobody's choice, so it just yields to a shorter longest hold.
    pub fn check_holds(&self) -> Result<(), ApiError> {
        let chosen = Some(self.default_reservation_ttl_ms).filter(|&it| it != Self::TTL_MS);
        check_default_hold("default_reservation_ttl_ms", chosen, Some(self.max_reservation_ttl_ms))
    }
}

/// A default above the longest hold would never be granted.
pub fn check_default_hold(
    field: &str,
    default_ms: Option<i64>,
    longest_ms: Option<i64>,
) -> Result<(), ApiError> {
    match default_ms.zip(longest_ms) {
        Some((default, longest)) if default > longest => {
            let problem = format!("must be at most the longest hold, {longest} ms");
            Err(ApiError::invalid(field, problem)
                .within(Some(Bounds { least: None, most: longest_ms })))
        }
        _ => Ok(()),
    }
}
