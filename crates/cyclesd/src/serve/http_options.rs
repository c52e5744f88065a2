use std::net::IpAddr;
use std::time::Duration;

use anyhow::Context;
use clap::value_parser;
use cyclesd_server::Settings;
use ipnet::IpNet;

use super::options::count;

#[derive(clap::Args)]
pub struct HttpOptions {
    /// Most open connections on each port; past it, the least recently active is closed
    #[arg(long, env = "CYCLES_MAX_CONNECTIONS", value_name = "N", default_value_t = Settings::MAX_CONNECTIONS)]
    #[arg(value_parser = count(1..=10_000_000))]
    max_connections: usize,

    /// How long an idle connection stays open. Keep it above that of any proxy in front
    #[arg(long, env = "CYCLES_IDLE_TIMEOUT_SECONDS", value_name = "SECONDS")]
    #[arg(default_value_t = Settings::IDLE_TIMEOUT_SECONDS, value_parser = value_parser!(u64).range(1..=86_400))]
    idle_timeout_seconds: u64,

    /// Memory for the large requests and answers of all connections
    #[arg(long, env = "CYCLES_BODY_MEMORY_MIB", value_name = "MIB")]
    #[arg(default_value_t = Settings::BODY_MEMORY_MIB, value_parser = count(32..=1_000_000))]
    body_memory_mib: usize,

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
    #[arg(long, env = "API_DOCS_ENABLED")]
    api_docs: bool,
}

fn listed(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

impl HttpOptions {
    pub fn apply(&self, settings: &mut Settings) -> anyhow::Result<()> {
        let proxy = |text: &str| {
            let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
            range.with_context(|| {
                format!("CYCLES_TRUSTED_PROXIES: {text:?} is not a range such as 10.0.0.0/8")
            })
        };
        settings.max_connections = self.max_connections;
        settings.idle_timeout = Duration::from_secs(self.idle_timeout_seconds);
        settings.body_memory_mib = self.body_memory_mib;
        settings.trusted_proxies =
            listed(&self.trusted_proxies).map(proxy).collect::<Result<_, _>>()?;
        settings.cors_origins =
            listed(&self.cors_origins).map(|it| it.trim_end_matches('/').into()).collect();
        settings.api_docs = self.api_docs;
        Ok(())
    }
}
