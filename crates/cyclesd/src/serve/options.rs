//! Every setting, as a flag and an environment variable. Names without `CYCLES_` are the reference's.

use clap::builder::{BoolishValueParser, RangedU64ValueParser};
use clap::{Arg, ArgAction, value_parser};
use cyclesd_server::{EngineSettings, Settings};
use tracing::level_filters::LevelFilter;

use super::audit_options::AuditOptions;
use super::evidence_options::EvidenceOptions;
use super::http_options::HttpOptions;
use super::webhook_options::WebhookOptions;
use crate::location::StoreChoice;

pub fn count(range: std::ops::RangeInclusive<u64>) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(range)
}

/// Lets every switch stand alone, or take `true` or `false`.
fn with_optional_value(argument: Arg) -> Arg {
    if !matches!(argument.get_action(), ArgAction::SetTrue) {
        return argument;
    }
    let is_on = argument.get_default_values().iter().any(|default| default == "true");
    argument
        .action(ArgAction::Set)
        .num_args(0..=1)
        .value_name("BOOL")
        .value_parser(BoolishValueParser::new())
        .hide_possible_values(true)
        .default_value(if is_on { "true" } else { "false" })
        .default_missing_value("true")
}

/// Serve the runtime and admin APIs
#[derive(clap::Args)]
#[command(mut_args = with_optional_value)]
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
    #[arg(long, env = "CYCLES_DEMO")]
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

    /// The most metadata that one tenant stores in an hour, past 4 KiB a request; 0 is no limit
    #[arg(long, env = "CYCLES_TENANT_MIB_PER_HOUR", value_name = "MIB", default_value_t = EngineSettings::STORED_MIB_PER_HOUR)]
    tenant_mib_per_hour: u32,

    /// How long finished reservations and direct events are kept
    #[arg(long, env = "CYCLES_RETENTION_DAYS", value_name = "DAYS", default_value_t = EngineSettings::RETENTION_DAYS)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    retention_days: u32,

    /// How long usage totals are kept; 0 is forever
    #[arg(long, env = "CYCLES_USAGE_RETENTION_DAYS", value_name = "DAYS", default_value_t = EngineSettings::USAGE_RETENTION_DAYS)]
    usage_retention_days: u32,

    /// How long line items are kept; 0 is as long as the totals
    #[arg(long, env = "CYCLES_LINE_ITEM_RETENTION_DAYS", value_name = "DAYS", default_value_t = 0)]
    line_item_retention_days: u32,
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
    #[arg(long, env = "CYCLES_METRICS_TENANT_TAG_ENABLED", default_value_t = true)]
    tenant_labels: bool,
}

impl Options {
    /// `settings` comes with the secrets.
    pub fn apply(&self, settings: &mut Settings, seed: Option<[u8; 32]>) -> anyhow::Result<()> {
        settings.runtime_addr = self.runtime_addr.clone();
        settings.admin_addr = self.admin_addr.clone();
        settings.engine.retention_days = self.store.retention_days;
        settings.engine.usage_retention_days = self.store.usage_retention_days;
        settings.engine.line_item_retention_days = self.store.line_item_retention_days;
        settings.engine.stored_bytes_per_hour =
            Some(i64::from(self.store.tenant_mib_per_hour) << 20).filter(|&it| it > 0);
        settings.tenant_labels = self.logs.tenant_labels;
        settings.engine.audit = self.audit.settings();
        self.webhooks.apply(settings);
        self.http.apply(settings)?;
        self.evidence.apply(settings, seed)
    }
}
