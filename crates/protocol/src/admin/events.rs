use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Search, TenantId, Term, TraceId};
use crate::{Action, ErrorCode, RawJson, ScopePath, Timestamp, Unit, string_enum};

string_enum!(EventCategory {
    Budget = "budget",
    Reservation = "reservation",
    Tenant = "tenant",
    ApiKey = "api_key",
    Policy = "policy",
    Webhook = "webhook",
    System = "system",
});

impl EventCategory {
    /// The others are for the operator's eyes only.
    pub const FOR_TENANTS: [Self; 3] = [Self::Budget, Self::Reservation, Self::Tenant];
}

string_enum!(EventType {
    BudgetCreated = "budget.created",
    BudgetUpdated = "budget.updated",
    BudgetFunded = "budget.funded",
    BudgetDebited = "budget.debited",
    BudgetReset = "budget.reset",
    BudgetResetSpent = "budget.reset_spent",
    BudgetDebtRepaid = "budget.debt_repaid",
    BudgetFrozen = "budget.frozen",
    BudgetUnfrozen = "budget.unfrozen",
    BudgetClosed = "budget.closed",
    BudgetClosedViaTenantCascade = "budget.closed_via_tenant_cascade",
    BudgetThresholdCrossed = "budget.threshold_crossed",
    BudgetExhausted = "budget.exhausted",
    BudgetOverLimitEntered = "budget.over_limit_entered",
    BudgetOverLimitExited = "budget.over_limit_exited",
    BudgetDebtIncurred = "budget.debt_incurred",
    BudgetBurnRateAnomaly = "budget.burn_rate_anomaly",
    ReservationDenied = "reservation.denied",
    ReservationDenialRateSpike = "reservation.denial_rate_spike",
    ReservationExpired = "reservation.expired",
    ReservationExpiryRateSpike = "reservation.expiry_rate_spike",
    ReservationCommitOverage = "reservation.commit_overage",
    ReservationReleasedViaTenantCascade = "reservation.released_via_tenant_cascade",
    TenantCreated = "tenant.created",
    TenantUpdated = "tenant.updated",
    TenantSuspended = "tenant.suspended",
    TenantReactivated = "tenant.reactivated",
    TenantClosed = "tenant.closed",
    TenantSettingsChanged = "tenant.settings_changed",
    WebhookCreated = "webhook.created",
    WebhookUpdated = "webhook.updated",
    WebhookPaused = "webhook.paused",
    WebhookResumed = "webhook.resumed",
    WebhookDisabled = "webhook.disabled",
    WebhookDeleted = "webhook.deleted",
    WebhookDisabledViaTenantCascade = "webhook.disabled_via_tenant_cascade",
    ApiKeyCreated = "api_key.created",
    ApiKeyRevoked = "api_key.revoked",
    ApiKeyRevokedViaTenantCascade = "api_key.revoked_via_tenant_cascade",
    ApiKeyExpired = "api_key.expired",
    ApiKeyPermissionsChanged = "api_key.permissions_changed",
    ApiKeyAuthFailed = "api_key.auth_failed",
    ApiKeyAuthFailureRateSpike = "api_key.auth_failure_rate_spike",
    PolicyCreated = "policy.created",
    PolicyUpdated = "policy.updated",
    PolicyDeleted = "policy.deleted",
    SystemStoreConnectionLost = "system.store_connection_lost",
    SystemStoreConnectionRestored = "system.store_connection_restored",
    SystemHighLatency = "system.high_latency",
    SystemWebhookDeliveryFailed = "system.webhook_delivery_failed",
    SystemWebhookTest = "system.webhook_test",
});

impl EventType {
    pub fn category(self) -> EventCategory {
        let prefix = self.as_str().split('.').next().unwrap_or_default();
        prefix.parse().expect("every type begins with its category")
    }
}

string_enum!(ActorType {
    Admin = "admin",
    ApiKey = "api_key",
    AdminOnBehalfOf = "admin_on_behalf_of",
    System = "system",
    Scheduler = "scheduler",
});

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EventActor {
    pub r#type: ActorType,
    pub key_id: Option<String>,
    pub source_ip: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub event_id: String,
    pub event_type: EventType,
    pub category: EventCategory,
    pub timestamp: Timestamp,
    #[serde(deserialize_with = "TenantId::read_owner")]
    pub tenant_id: TenantId,
    pub scope: Option<ScopePath>,
    pub actor: EventActor,
    pub source: String,
    pub data: RawJson,
    pub correlation_id: Option<String>,
    pub request_id: Option<String>,
    pub trace_id: String,
    /// Those of the request's `traceparent`, if it had one.
    #[serde(skip)]
    pub trace_flags: Option<String>,
    /// The threshold that set it off. Only subscriptions with that threshold receive it.
    #[serde(skip)]
    pub trigger: Option<Trigger>,
}

/// What the `data` of events of many types has. Its figures are in `unit`.
#[derive(Debug, Deserialize)]
pub struct EventData {
    pub unit: Option<Unit>,
    pub allocated: Option<i64>,
    pub remaining: Option<i64>,
    pub requested_amount: Option<i64>,
    /// A ledger's figures after a change.
    pub new_state: Option<Box<Self>>,
    pub threshold: Option<f64>,
    pub reason_code: Option<String>,
    pub reason: Option<String>,
    #[serde(alias = "key_name")]
    pub name: Option<String>,
    pub changed_fields: Option<Vec<String>>,
}

/// The `data` of `reservation.denied`.
#[derive(Clone, Debug, Deserialize)]
pub struct DenialData {
    /// The scope that refused. The event's own is the caller's.
    pub scope: ScopePath,
    pub unit: Unit,
    pub reason_code: ErrorCode,
    pub requested_amount: i64,
    pub remaining: Option<i64>,
    pub policy_id: Option<String>,
    pub action: Action,
}

/// A level, and the window over which a rate is measured against it (0 for a utilization).
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Trigger {
    pub level: f64,
    pub window_seconds: i64,
}

string_enum!(EventSort {
    EventType = "event_type",
    Category = "category",
    Scope = "scope",
    TenantId = "tenant_id",
    Timestamp = "timestamp",
});

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct EventFilter {
    pub tenant_id: Option<Term>,
    pub event_type: Option<EventType>,
    pub category: Option<EventCategory>,
    pub scope: Option<Term>,
    pub correlation_id: Option<Term>,
    pub trace_id: Option<TraceId>,
    pub request_id: Option<Term>,
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    pub search: Option<Search>,
}

/// Asks for the latest denial of each caller by each scope and for each reason.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DenialQuery {
    pub tenant_id: Option<Term>,
    pub from: Timestamp,
}
