//! Every setting, as a flag and an environment variable. Names without `CYCLES_` are the reference's.

use std::net::IpAddr;

use anyhow::{Context, ensure};
use clap::builder::{BoolishValueParser, RangedU64ValueParser};
use clap::{ArgAction, value_parser};
use cyclesd_server::{AuditSettings, EvidenceSettings, Settings, WebhookSettings};
use ipnet::IpNet;
use tracing::level_filters::LevelFilter;

use crate::location::StoreChoice;

fn count(range: std::ops::RangeInclusive<u64>) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(range)
}

/// Serve the runtime and admin APIs
#[derive(clap::Args)]
pub struct Options {
    /// Where agents connect
    #[arg(long, env = "CYCLES_RUNTIME_ADDR", value_name = "HOST:PORT", default_value = Settings::RUNTIME_ADDR)]
    runtime_addr: String,

    /// Where operators connect
    #[arg(long, env = "CYCLES_ADMIN_ADDR", value_name = "HOST:PORT", default_value = Settings::ADMIN_ADDR)]
    admin_addr: String,

    /// Key for the admin API. Required with PostgreSQL [default: generated into the data folder]
    #[arg(long, env = "ADMIN_API_KEY", value_name = "KEY", hide_env_values = true)]
    pub admin_api_key: Option<String>,

    /// A second admin key that is accepted while the first is rolled out
    #[arg(long, env = "ADMIN_API_KEY_PREVIOUS", value_name = "KEY", hide_env_values = true)]
    pub admin_api_key_previous: Option<String>,

    /// Also create a tenant, a key and a $1 budget, and print a request to try
    #[arg(long, env = "CYCLES_DEMO", value_parser = BoolishValueParser::new())]
    pub demo: bool,

    #[command(flatten, next_help_heading = "Store")]
    pub store: StoreOptions,

    #[command(flatten, next_help_heading = "HTTP")]
    http: HttpOptions,

    #[command(flatten, next_help_heading = "Logs and metrics")]
    pub logs: LogOptions,

    #[command(flatten, next_help_heading = "Audit")]
    audit: AuditOptions,

    #[command(flatten, next_help_heading = "Events and webhooks")]
    pub webhooks: WebhookOptions,

    #[command(flatten, next_help_heading = "Evidence")]
    pub evidence: EvidenceOptions,
}

#[derive(clap::Args)]
pub struct StoreOptions {
    #[command(flatten)]
    pub choice: StoreChoice,

    /// Most connections to PostgreSQL
    #[arg(long, env = "CYCLES_DATABASE_CONNECTIONS", value_name = "N", default_value_t = 16)]
    #[arg(value_parser = count(8..=1_000))]
    pub database_connections: usize,

    /// Free space below which SQLite refuses new spend [default: 256, at most a quarter of the volume]
    #[arg(long, env = "CYCLES_DISK_FLOOR_MIB", value_name = "MIB")]
    pub disk_floor_mib: Option<u32>,

    /// How long finished reservations and direct events are kept
    #[arg(long, env = "CYCLES_RETENTION_DAYS", value_name = "DAYS", default_value_t = Settings::RETENTION_DAYS)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    retention_days: u32,

    /// How long usage totals are kept; 0 is forever
    #[arg(long, env = "CYCLES_USAGE_RETENTION_DAYS", value_name = "DAYS", default_value_t = Settings::USAGE_RETENTION_DAYS)]
    usage_retention_days: u32,
}

#[derive(clap::Args)]
struct HttpOptions {
    /// Most open connections on each port; past it, the least recently active is closed
    #[arg(long, env = "CYCLES_MAX_CONNECTIONS", value_name = "N", default_value_t = Settings::MAX_CONNECTIONS)]
    #[arg(value_parser = count(1..=10_000_000))]
    max_connections: usize,

    /// Addresses or ranges of the proxies whose X-Forwarded-For is believed, separated by commas
    #[arg(
        long,
        env = "CYCLES_TRUSTED_PROXIES",
        value_name = "RANGES",
        default_value = "",
        hide_default_value = true
    )]
    trusted_proxies: String,

    /// Origins whose pages may call the admin API, separated by commas
    #[arg(long, env = "DASHBOARD_CORS_ORIGIN", value_name = "ORIGINS", default_value = Settings::CORS_ORIGIN)]
    cors_origins: String,

    /// Serve each port's OpenAPI document at /api-docs, to the admin key
    #[arg(long, env = "API_DOCS_ENABLED", value_parser = BoolishValueParser::new())]
    api_docs: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct LogOptions {
    /// off, error, warn, info, debug or trace
    #[arg(long, env = "LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    pub log_level: LevelFilter,

    /// [default: text on a terminal, json otherwise]
    #[arg(long, env = "CYCLES_LOG_FORMAT", value_name = "FORMAT", ignore_case = true)]
    pub log_format: Option<LogFormat>,

    /// Whether metrics have a tenant label
    #[arg(
        long,
        env = "CYCLES_METRICS_TENANT_TAG_ENABLED",
        value_name = "BOOL",
        default_value_t = true
    )]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    tenant_labels: bool,
}

#[derive(clap::Args)]
struct AuditOptions {
    /// How long entries of signed-in callers are kept; 0 is forever [default: 400]
    #[arg(long, env = "AUDIT_RETENTION_AUTHENTICATED_DAYS", value_name = "DAYS")]
    audit_retention_days: Option<u32>,

    /// The name that the reference's runtime server gives that setting
    #[arg(long, env = "AUDIT_RETENTION_DAYS", hide = true)]
    runtime_audit_retention_days: Option<u32>,

    /// How long entries of failed sign-ins are kept; 0 is forever
    #[arg(long, env = "AUDIT_RETENTION_UNAUTHENTICATED_DAYS", value_name = "DAYS")]
    #[arg(default_value_t = AuditSettings::UNAUTHENTICATED_RETENTION_DAYS)]
    audit_unauthenticated_retention_days: u32,

    /// Record one in this many failed sign-ins
    #[arg(long, env = "AUDIT_SAMPLE_UNAUTHENTICATED", value_name = "N", default_value_t = 1)]
    audit_unauthenticated_sample: i64,

    /// Whether an address whose keys keep failing hears 429. A valid key is never refused
    #[arg(
        long,
        env = "AUTH_FAILURE_RATE_LIMIT_ENABLED",
        value_name = "BOOL",
        default_value_t = true
    )]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    auth_failure_limit: bool,

    /// Failures a minute from one address before that
    #[arg(long, env = "AUTH_FAILURE_RATE_LIMIT_MAX_PER_MINUTE", value_name = "N")]
    #[arg(default_value_t = AuditSettings::FAILURES_PER_MINUTE, value_parser = value_parser!(u32).range(1..))]
    auth_failures_per_minute: u32,

    /// Addresses that are counted apart; the rest share one count
    #[arg(long, env = "AUTH_FAILURE_RATE_LIMIT_MAX_TRACKED_SOURCES", value_name = "N")]
    #[arg(default_value_t = AuditSettings::MAX_TRACKED_SOURCES, value_parser = count(1..=10_000_000))]
    max_tracked_sources: usize,
}

#[derive(clap::Args)]
pub struct WebhookOptions {
    /// 32 bytes in base64. Required with PostgreSQL [default: generated into the data folder]
    #[arg(long, env = "WEBHOOK_SECRET_ENCRYPTION_KEY", value_name = "KEY", hide_env_values = true)]
    pub webhook_encryption_key: Option<String>,

    /// Let the stored security configuration admit loopback and private addresses
    #[arg(long, env = "WEBHOOK_URL_GUARD_ALLOW_PRIVATE_NETWORKS", value_parser = BoolishValueParser::new())]
    allow_private_webhooks: bool,

    /// How long events are kept; 0 is forever
    #[arg(long, env = "EVENT_TTL_DAYS", value_name = "DAYS", default_value_t = Settings::EVENT_RETENTION_DAYS)]
    event_retention_days: u32,

    /// How long deliveries are kept; 0 is forever
    #[arg(long, env = "DELIVERY_TTL_DAYS", value_name = "DAYS", default_value_t = WebhookSettings::RETENTION_DAYS)]
    delivery_retention_days: u32,

    /// A delivery that has waited longer fails unsent
    #[arg(long, env = "MAX_DELIVERY_AGE_MS", value_name = "MS", default_value_t = WebhookSettings::MAX_DELIVERY_AGE_MS)]
    #[arg(value_parser = value_parser!(i64).range(1..))]
    max_delivery_age_ms: i64,
}

#[derive(clap::Args)]
pub struct EvidenceOptions {
    /// Turns evidence on: the runtime API's public base, such as https://cycles.example.com/v1
    #[arg(long, env = "EVIDENCE_SERVER_ID", value_name = "URL")]
    evidence_server_id: Option<String>,

    /// The Ed25519 seed, as 64 hex digits. Required with PostgreSQL [default: generated into the data folder]
    #[arg(
        long,
        env = "EVIDENCE_SIGNING_PRIVATE_KEY_HEX",
        value_name = "SEED",
        hide_env_values = true
    )]
    pub evidence_seed: Option<String>,

    /// Refuse to start unless the seed has this public key
    #[arg(long, env = "EVIDENCE_SIGNING_SIGNER_DID", value_name = "KEY")]
    evidence_signer: Option<String>,

    /// The key's published id [default: the first 16 digits of the public key]
    #[arg(long, env = "EVIDENCE_SIGNING_KID", value_name = "ID")]
    evidence_kid: Option<String>,

    /// When a new key's validity starts, unless the key before it was retired later
    #[arg(long, env = "EVIDENCE_SIGNING_NBF_MS", value_name = "MS", default_value_t = 0)]
    #[arg(value_parser = value_parser!(i64).range(0..))]
    evidence_not_before_ms: i64,

    /// Keys from before this store, as a JSON array of {signer_did, kid, nbf_ms, exp_ms}
    #[arg(long, env = "EVIDENCE_SIGNING_RETIRED_KEYS", value_name = "JSON")]
    evidence_retired_keys: Option<String>,

    /// How long envelopes are kept; 0 is forever
    #[arg(long, env = "CYCLES_EVIDENCE_RETENTION_DAYS", value_name = "DAYS", default_value_t = Settings::EVIDENCE_RETENTION_DAYS)]
    evidence_retention_days: u32,

    /// Whether envelopes and keys are served at a limited rate to each address
    #[arg(
        long,
        env = "CYCLES_PUBLIC_RATE_LIMIT_ENABLED",
        value_name = "BOOL",
        default_value_t = true
    )]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    public_rate_limit: bool,

    /// That rate
    #[arg(long, env = "CYCLES_PUBLIC_RATE_LIMIT_REQUESTS_PER_MINUTE", value_name = "N")]
    #[arg(default_value_t = Settings::PUBLIC_REQUESTS_PER_MINUTE, value_parser = value_parser!(u32).range(1..))]
    public_requests_per_minute: u32,
}

fn unless_blank(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn listed(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

impl Options {
    /// `base` has the secrets.
    pub fn settings(&self, base: Settings, seed: Option<[u8; 32]>) -> anyhow::Result<Settings> {
        let Self { http, audit, webhooks, evidence, .. } = self;
        let proxy = |text: &str| {
            let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
            range.with_context(|| {
                format!("CYCLES_TRUSTED_PROXIES: {text:?} is not a range such as 10.0.0.0/8")
            })
        };
        let audit_days = audit.audit_retention_days.or(audit.runtime_audit_retention_days);
        Ok(Settings {
            runtime_addr: self.runtime_addr.clone(),
            admin_addr: self.admin_addr.clone(),
            retention_days: self.store.retention_days,
            usage_retention_days: self.store.usage_retention_days,
            event_retention_days: webhooks.event_retention_days,
            max_connections: http.max_connections,
            trusted_proxies: listed(&http.trusted_proxies).map(proxy).collect::<Result<_, _>>()?,
            cors_origins: listed(&http.cors_origins)
                .map(|it| it.trim_end_matches('/').into())
                .collect(),
            api_docs: http.api_docs,
            tenant_labels: self.logs.tenant_labels,
            audit: AuditSettings {
                retention_days: audit_days.unwrap_or(AuditSettings::RETENTION_DAYS),
                unauthenticated_retention_days: audit.audit_unauthenticated_retention_days,
                unauthenticated_sample: audit.audit_unauthenticated_sample.max(1) as u64,
                failures_per_minute: audit
                    .auth_failure_limit
                    .then_some(audit.auth_failures_per_minute),
                max_tracked_sources: audit.max_tracked_sources,
            },
            webhooks: WebhookSettings {
                allow_private_networks: webhooks.allow_private_webhooks,
                retention_days: webhooks.delivery_retention_days,
                max_delivery_age_ms: webhooks.max_delivery_age_ms,
                ..base.webhooks
            },
            evidence: evidence
                .server_id()
                .zip(seed)
                .map(|(id, seed)| evidence.settings(id, seed))
                .transpose()?,
            evidence_retention_days: evidence.evidence_retention_days,
            public_requests_per_minute: evidence
                .public_rate_limit
                .then_some(evidence.public_requests_per_minute),
            ..base
        })
    }
}

impl EvidenceOptions {
    /// `None` means that evidence is off.
    pub fn server_id(&self) -> Option<&str> {
        unless_blank(&self.evidence_server_id)
    }

    fn settings(&self, server_id: &str, seed: [u8; 32]) -> anyhow::Result<EvidenceSettings> {
        ensure!(
            reqwest::Url::parse(server_id).is_ok_and(|url| url.has_host()),
            "EVIDENCE_SERVER_ID must be a URL such as https://cycles.example.com/v1"
        );
        let retired =
            serde_json::from_str(unless_blank(&self.evidence_retired_keys).unwrap_or("[]"));
        Ok(EvidenceSettings {
            server_id: server_id.into(),
            seed,
            signer_did: unless_blank(&self.evidence_signer).map(Into::into),
            kid: unless_blank(&self.evidence_kid).map(Into::into),
            nbf_ms: self.evidence_not_before_ms,
            retired_keys: retired.context("EVIDENCE_SIGNING_RETIRED_KEYS")?,
        })
    }
}
