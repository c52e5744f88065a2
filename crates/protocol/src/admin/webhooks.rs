use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_with::skip_serializing_none;

use super::{EventCategory, EventType, Search, TenantId, Term};
use crate::wire::objects_only;
use crate::{
    ApiError, AtMost, Fraction, Int, Metadata, RawJson, Real, Text, TextMap, Timestamp, string_enum,
};

string_enum!(WebhookStatus { Active = "ACTIVE", Paused = "PAUSED", Disabled = "DISABLED" });

/// Of one owner.
pub const MOST_WEBHOOKS: usize = 1_000;

pub type WindowSeconds = Int<60, 86_400>;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct Thresholds {
    pub budget_utilization: Option<AtMost<20, Vec<Fraction>>>,
    pub burn_rate_multiplier: Option<Real<15, { i64::MAX }>>,
    pub burn_rate_window_seconds: Option<WindowSeconds>,
    pub denial_rate_threshold: Option<Fraction>,
    pub expiry_rate_threshold: Option<Fraction>,
    pub auth_failure_rate_threshold: Option<Fraction>,
    pub rate_window_seconds: Option<WindowSeconds>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", default, deny_unknown_fields)]
#[schemars(!remote)]
pub struct RetryPolicy {
    pub max_retries: Int<0, 10>,
    pub initial_delay_ms: Int<100, 60_000>,
    pub backoff_multiplier: Real<10, 100>,
    pub max_delay_ms: Int<1_000, 3_600_000>,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        const {
            Self {
                max_retries: Int::new(5).unwrap(),
                initial_delay_ms: Int::new(1_000).unwrap(),
                backoff_multiplier: Real::new(2.0).unwrap(),
                max_delay_ms: Int::new(60_000).unwrap(),
            }
        }
    }
}

/// The body of a create or an update. It has no `Debug`, to keep its secrets out of logs.
#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct WebhookRequest {
    pub name: Option<Text<256>>,
    pub description: Option<Text<1024>>,
    /// Required to create.
    pub url: Option<Text<2048>>,
    /// Required, and not empty, to create.
    pub event_types: Option<AtMost<100, Vec<EventType>>>,
    pub event_categories: Option<AtMost<100, Vec<EventCategory>>>,
    pub scope_filter: Option<Text<1024>>,
    pub thresholds: Option<Thresholds>,
    pub signing_secret: Option<Text<1024>>,
    pub headers: Option<TextMap<32, Text<4096>>>,
    pub retry_policy: Option<RetryPolicy>,
    pub disable_after_failures: Option<Int<1, { i64::MAX }>>,
    /// Only to update.
    pub status: Option<WebhookStatus>,
    pub metadata: Option<Metadata>,
}

impl WebhookRequest {
    pub fn check_for_creation(&self) -> Result<(), ApiError> {
        if self.url.is_none() {
            Err(ApiError::invalid("url", "is required"))
        } else if self.event_types.as_ref().is_none_or(|types| types.is_empty()) {
            Err(ApiError::invalid("event_types", "must name at least one type"))
        } else if self.status.is_some() {
            Err(ApiError::invalid("status", "can only be set by an update"))
        } else {
            Ok(())
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self")]
#[schemars(!remote)]
pub struct ReplayRequest {
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    pub event_types: Option<AtMost<100, Vec<EventType>>>,
    pub max_events: Option<Int<1, 1_000>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", default, deny_unknown_fields)]
#[schemars(!remote)]
pub struct WebhookSecurity {
    pub blocked_cidr_ranges: Vec<Text<64>>,
    pub allowed_url_patterns: Vec<Text<2048>>,
    pub allow_http: bool,
}

impl Default for WebhookSecurity {
    fn default() -> Self {
        let private = [
            "10.0.0.0/8",
            "172.16.0.0/12",
            "192.168.0.0/16",
            "127.0.0.0/8",
            "169.254.0.0/16",
            "::1/128",
            "fc00::/7",
        ];
        Self {
            blocked_cidr_ranges: private.iter().flat_map(|range| range.parse()).collect(),
            allowed_url_patterns: Vec::new(),
            allow_http: false,
        }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct WebhookSecurityUpdate {
    pub blocked_cidr_ranges: Option<Vec<Text<64>>>,
    pub allowed_url_patterns: Option<Vec<Text<2048>>>,
    pub allow_http: Option<bool>,
}

objects_only!(Thresholds, RetryPolicy, WebhookRequest, ReplayRequest);
objects_only!(WebhookSecurity, WebhookSecurityUpdate);

/// What every read shows in place of a header's value.
pub const MASK: &str = "********";

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Subscription {
    pub subscription_id: String,
    #[serde(deserialize_with = "TenantId::read_owner")]
    pub tenant_id: TenantId,
    pub name: Option<Text<256>>,
    pub description: Option<Text<1024>>,
    pub url: String,
    pub event_types: Vec<EventType>,
    pub event_categories: Vec<EventCategory>,
    pub scope_filter: Option<Text<1024>>,
    pub thresholds: Option<Thresholds>,
    /// Encrypted, as the values of `headers` are.
    #[serde(skip)]
    pub signing_secret: String,
    #[serde(default, serialize_with = "masked", skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    pub status: WebhookStatus,
    pub retry_policy: RetryPolicy,
    pub disable_after_failures: i64,
    pub consecutive_failures: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub last_triggered_at: Option<Timestamp>,
    pub last_success_at: Option<Timestamp>,
    pub last_failure_at: Option<Timestamp>,
    pub metadata: Option<RawJson>,
}

impl Subscription {
    pub fn selects(&self, event_type: EventType) -> bool {
        self.event_types.contains(&event_type)
            || self.event_categories.contains(&event_type.category())
    }
}

fn masked<S: Serializer>(headers: &BTreeMap<String, String>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(headers.keys().map(|name| (name, MASK)))
}

/// The only response that holds the signing secret.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct WebhookCreateResponse {
    pub subscription: Subscription,
    pub signing_secret: String,
}

/// Names a tenant. The admin routes call the parameter `tenant_id`, and the tenants' list `tenant`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct OwnerQuery {
    pub tenant_id: Option<Term>,
    pub tenant: Option<Term>,
}

string_enum!(WebhookSort {
    Url = "url",
    TenantId = "tenant_id",
    Status = "status",
    ConsecutiveFailures = "consecutive_failures",
});

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct WebhookFilter {
    pub tenant_id: Option<Term>,
    pub status: Option<WebhookStatus>,
    pub event_type: Option<EventType>,
    pub search: Option<Search>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct WebhookTestResponse {
    pub success: bool,
    pub response_status: Option<i64>,
    pub response_time_ms: i64,
    pub error_message: Option<String>,
    pub event_id: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReplayResponse {
    pub replay_id: String,
    pub events_queued: usize,
}

string_enum!(DeliveryStatus {
    Pending = "PENDING",
    Success = "SUCCESS",
    Failed = "FAILED",
    Retrying = "RETRYING",
});

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Delivery {
    pub delivery_id: String,
    pub subscription_id: String,
    #[serde(skip, default = "TenantId::unsent")]
    pub tenant_id: TenantId,
    pub event_id: String,
    pub event_type: EventType,
    pub status: DeliveryStatus,
    /// When it was queued.
    pub attempted_at: Timestamp,
    /// When to send it next. `None` once it has succeeded or failed for good.
    #[serde(skip)]
    pub due_at: Option<Timestamp>,
    pub completed_at: Option<Timestamp>,
    pub attempts: i64,
    pub response_status: Option<i64>,
    pub response_time_ms: Option<i64>,
    pub error_message: Option<String>,
    pub next_retry_at: Option<Timestamp>,
    pub trace_id: String,
    pub trace_flags: Option<String>,
    pub traceparent_inbound_valid: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct DeliveryFilter {
    pub status: Option<DeliveryStatus>,
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
}
