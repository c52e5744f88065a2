use std::net::IpAddr;

use anyhow::Context;
use cyclesd_server::Settings;
use ipnet::IpNet;

use super::options::count;

#[derive(clap::Args)]
pub struct HttpOptions {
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
        settings.trusted_proxies =
            listed(&self.trusted_proxies).map(proxy).collect::<Result<_, _>>()?;
        settings.cors_origins =
            listed(&self.cors_origins).map(|it| it.trim_end_matches('/').into()).collect();
        settings.api_docs = self.api_docs;
        Ok(())
    }
}
