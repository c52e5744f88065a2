//! Who is acting, and what a key may do.

use std::sync::Arc;

use cyclesd_protocol::admin::{ExpiryPolicy, KeyStatus, Permission, TenantId, TenantStatus};
use cyclesd_protocol::{ApiError, ErrorCode, OveragePolicy, ScopeFilter, ScopePath, Timestamp};
use sha2::{Digest, Sha256};

/// Secrets are long and random, so a slow hash would protect nothing and invite CPU floods.
pub fn hash_secret(secret: &[u8]) -> [u8; 32] {
    Sha256::digest(secret).into()
}

#[derive(Clone, Debug)]
pub enum Actor {
    Key(Arc<Credential>),
    Operator,
    /// The server's own upkeep.
    System,
}

/// The part of a tenant that the rules read.
#[derive(Clone, Debug)]
pub struct TenantRules {
    pub tenant_id: TenantId,
    /// Rises whenever the tenant changes, or anything of the tenant's that replicas cache.
    pub version: i64,
    pub status: TenantStatus,
    pub default_commit_overage_policy: OveragePolicy,
    pub default_reservation_ttl_ms: i64,
    pub max_reservation_ttl_ms: i64,
    pub max_reservation_extensions: i64,
    pub reservation_expiry_policy: ExpiryPolicy,
    pub closed_at: Option<Timestamp>,
    /// How many line items it has ever had.
    pub journal_length: i64,
}

impl TenantRules {
    /// The time that its ledgers follow, which stops when it is closed.
    pub fn ledger_time(&self, now_ms: i64) -> Timestamp {
        self.closed_at.filter(|_| self.status == TenantStatus::Closed).unwrap_or(Timestamp(now_ms))
    }

    pub fn require_open(&self) -> Result<(), ApiError> {
        if self.status == TenantStatus::Closed {
            let message = format!("Tenant {} is closed", self.tenant_id);
            return Err(ApiError::new(ErrorCode::TenantClosed, message));
        }
        Ok(())
    }

    pub(crate) fn require_unsuspended(&self) -> Result<(), ApiError> {
        if self.status == TenantStatus::Suspended {
            let message = format!("Tenant {} is suspended", self.tenant_id);
            return Err(ApiError::new(ErrorCode::TenantSuspended, message));
        }
        Ok(())
    }

    pub(crate) fn reclaims_lapsed_holds(&self) -> bool {
        // A closed tenant's holds are released, whatever their age.
        self.reservation_expiry_policy != ExpiryPolicy::ManualCleanup
            && self.status != TenantStatus::Closed
    }
}

/// What an operation asks of a key.
#[derive(Clone, Copy, Debug)]
pub struct Need {
    permission: Option<Permission>,
    open_while_suspended: bool,
}

impl Need {
    pub const RESERVE: Self = Self::to_change(Permission::ReservationsCreate);
    pub const DIRECT_EVENT: Self = Self::to_change(Permission::ReservationsCommit);
    pub const EXTEND: Self = Self::to_change(Permission::ReservationsExtend);
    pub const COMMIT: Self = Self::to_read_or_settle(Permission::ReservationsCommit);
    pub const RELEASE: Self = Self::to_read_or_settle(Permission::ReservationsRelease);

    pub const WRITE_BUDGETS: Self = Self::to_change(Permission::BudgetsWrite);

    /// A working key of a tenant that is not suspended.
    pub const GOOD_STANDING: Self = Self { permission: None, open_while_suspended: false };
    pub const NOTHING: Self = Self { permission: None, open_while_suspended: true };

    pub const fn to_change(permission: Permission) -> Self {
        Self { permission: Some(permission), open_while_suspended: false }
    }

    /// A suspended tenant may still look, and finish what it began.
    pub const fn to_read_or_settle(permission: Permission) -> Self {
        Self { permission: Some(permission), open_while_suspended: true }
    }
}

/// A key as it stood at one version of its tenant.
#[derive(Clone, Debug)]
pub struct Credential {
    pub key_id: String,
    pub tenant_id: TenantId,
    pub secret_hash: [u8; 32],
    pub status: KeyStatus,
    pub expires_at: Timestamp,
    pub permissions: Vec<Permission>,
    pub scope_filter: ScopeFilter,
    pub tenant_status: TenantStatus,
    pub tenant_version: i64,
}

impl Credential {
    /// Why the key is of no use at all, if it is not.
    pub fn defect(&self, now_ms: i64) -> Option<ErrorCode> {
        match self.status {
            KeyStatus::Revoked => Some(ErrorCode::KeyRevoked),
            // A stored EXPIRED only says that the event is out, perhaps by a wrong clock.
            _ if now_ms <= self.expires_at.0 => None,
            _ => Some(ErrorCode::KeyExpired),
        }
    }

    pub fn authorize(&self, need: Need, now_ms: i64) -> Result<(), ApiError> {
        let suspended = self.tenant_status == TenantStatus::Suspended && !need.open_while_suspended;
        if let Some(reason) =
            self.defect(now_ms).or(suspended.then_some(ErrorCode::TenantSuspended))
        {
            let why = match reason {
                ErrorCode::KeyRevoked => "this API key has been revoked".into(),
                ErrorCode::KeyExpired => format!("this API key expired at {}", self.expires_at),
                _ => format!("tenant {} may only read, commit and release", self.tenant_id),
            };
            return Err(ApiError::bad_key(reason.as_str(), why));
        }
        match need.permission {
            Some(needed) if !self.permissions.iter().any(|held| held.grants(needed)) => {
                Err(forbidden(format!("This API key lacks the permission {needed}")))
            }
            _ => Ok(()),
        }
    }

    pub fn require_tenant(&self, tenant: &str) -> Result<(), ApiError> {
        if tenant != &*self.tenant_id {
            return Err(forbidden(format!(
                "This API key belongs to tenant {}, and the request concerns another",
                self.tenant_id
            )));
        }
        Ok(())
    }

    pub fn require_scope(&self, path: &ScopePath) -> Result<(), ApiError> {
        if !self.scope_filter.admits(path) {
            let entries: Vec<_> = self.scope_filter.0.iter().map(ToString::to_string).collect();
            return Err(forbidden(format!(
                "The scope is outside this API key's scope_filter [{}]",
                entries.join(", ")
            )));
        }
        Ok(())
    }
}

pub(crate) fn forbidden(message: impl Into<String>) -> ApiError {
    ApiError::new(ErrorCode::Forbidden, message)
}
