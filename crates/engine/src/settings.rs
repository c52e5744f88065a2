use std::time::Duration;

use cyclesd_protocol::{DAY_MS, SigningKey};

#[derive(Clone)]
pub struct EngineSettings {
    /// How long finished reservations and direct events are kept. At least 1, since a
    /// reservation answers the retries of its reserve for a day.
    pub retention_days: u32,
    pub event_retention_days: u32,
    pub usage_retention_days: u32,
    /// Line items never outlast their totals.
    pub line_item_retention_days: u32,
    /// Bounds each tenant's free-form bytes, and apart from them its decides and dry runs.
    pub stored_bytes_per_hour: Option<i64>,
    pub audit: AuditSettings,
    pub webhooks: WebhookSettings,
    pub evidence: Option<EvidenceSettings>,
    pub evidence_retention_days: u32,
}

/// A retention of 0 days keeps entries forever.
#[derive(Clone)]
pub struct AuditSettings {
    pub retention_days: u32,
    pub unauthenticated_retention_days: u32,
    /// One in this many failed sign-ins is written.
    pub unauthenticated_sample: u64,
    /// Refusals a minute of one source's keys, past which it hears 429 and is not audited.
    pub failures_per_minute: Option<u32>,
    pub max_tracked_sources: usize,
}

#[derive(Clone)]
pub struct WebhookSettings {
    pub encryption_key: [u8; 32],
    pub allow_private_networks: bool,
    pub retention_days: u32,
    pub max_delivery_age_ms: i64,
    pub response_timeout: Duration,
}

#[derive(Clone)]
pub struct EvidenceSettings {
    /// The runtime API's public base, with its `/v1`.
    pub server_id: String,
    pub seed: [u8; 32],
    /// If given, it must be the seed's public key.
    pub signer_did: Option<String>,
    pub kid: Option<String>,
    pub nbf_ms: i64,
    /// Keys that signed before this store existed.
    pub retired_keys: Vec<SigningKey>,
}

impl EngineSettings {
    pub const RETENTION_DAYS: u32 = 30;
    pub const EVENT_RETENTION_DAYS: u32 = 90;
    pub const USAGE_RETENTION_DAYS: u32 = 400;
    pub const EVIDENCE_RETENTION_DAYS: u32 = 400;
    pub const STORED_MIB_PER_HOUR: u32 = 256;

    pub fn new(encryption_key: [u8; 32]) -> Self {
        Self {
            retention_days: Self::RETENTION_DAYS,
            event_retention_days: Self::EVENT_RETENTION_DAYS,
            usage_retention_days: Self::USAGE_RETENTION_DAYS,
            line_item_retention_days: 0,
            stored_bytes_per_hour: Some(i64::from(Self::STORED_MIB_PER_HOUR) << 20),
            audit: AuditSettings {
                retention_days: AuditSettings::RETENTION_DAYS,
                unauthenticated_retention_days: AuditSettings::UNAUTHENTICATED_RETENTION_DAYS,
                unauthenticated_sample: 1,
                failures_per_minute: Some(AuditSettings::FAILURES_PER_MINUTE),
                max_tracked_sources: AuditSettings::MAX_TRACKED_SOURCES,
            },
            webhooks: WebhookSettings {
                encryption_key,
                allow_private_networks: false,
                retention_days: WebhookSettings::RETENTION_DAYS,
                max_delivery_age_ms: WebhookSettings::MAX_DELIVERY_AGE_MS,
                response_timeout: Duration::from_secs(30),
            },
            evidence: None,
            evidence_retention_days: Self::EVIDENCE_RETENTION_DAYS,
        }
    }
}

impl AuditSettings {
    pub const RETENTION_DAYS: u32 = 400;
    pub const UNAUTHENTICATED_RETENTION_DAYS: u32 = 30;
    pub const FAILURES_PER_MINUTE: u32 = 300;
    pub const MAX_TRACKED_SOURCES: usize = 10_000;
}

impl WebhookSettings {
    pub const RETENTION_DAYS: u32 = 14;
    pub const MAX_DELIVERY_AGE_MS: i64 = DAY_MS;
    /// The most subscriptions that one replica sends for at once, each on one connection.
    pub const MAX_SENDERS: usize = 2_048;
}

/// A retention in milliseconds. 0 days is forever, or long enough that adding a time still fits.
pub(crate) fn retention_ms(days: u32) -> i64 {
    i64::from(if days == 0 { u32::MAX } else { days }) * DAY_MS
}
