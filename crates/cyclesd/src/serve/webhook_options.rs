use clap::value_parser;
use cyclesd_server::{EngineSettings, Settings, WebhookSettings};

#[derive(clap::Args)]
pub struct WebhookOptions {
    /// 32 bytes in base64. Required with PostgreSQL [default: generated into the data folder]
    #[arg(long, env = "WEBHOOK_SECRET_ENCRYPTION_KEY", value_name = "KEY", hide_env_values = true)]
    pub webhook_encryption_key: Option<String>,

    /// Let the stored security configuration admit loopback and private addresses
    #[arg(long, env = "WEBHOOK_URL_GUARD_ALLOW_PRIVATE_NETWORKS")]
    allow_private_webhooks: bool,

    /// How long events are kept; 0 is forever
    #[arg(long, env = "EVENT_TTL_DAYS", value_name = "DAYS", default_value_t = EngineSettings::EVENT_RETENTION_DAYS)]
    event_retention_days: u32,

    /// How long deliveries are kept; 0 is forever
    #[arg(long, env = "DELIVERY_TTL_DAYS", value_name = "DAYS", default_value_t = WebhookSettings::RETENTION_DAYS)]
    delivery_retention_days: u32,

    /// A delivery that has waited longer fails unsent
    #[arg(long, env = "MAX_DELIVERY_AGE_MS", value_name = "MS", default_value_t = WebhookSettings::MAX_DELIVERY_AGE_MS)]
    #[arg(value_parser = value_parser!(i64).range(1..))]
    max_delivery_age_ms: i64,
}

impl WebhookOptions {
    pub fn apply(&self, settings: &mut Settings) {
        settings.engine.event_retention_days = self.event_retention_days;
        settings.engine.webhooks.allow_private_networks = self.allow_private_webhooks;
        settings.engine.webhooks.retention_days = self.delivery_retention_days;
        settings.engine.webhooks.max_delivery_age_ms = self.max_delivery_age_ms;
    }
}
