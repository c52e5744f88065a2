//! The command line.

use anyhow::{Context, ensure};
use clap::value_parser;

use crate::endpoint::Endpoint;

/// Measure reserve+commit throughput and latency of any Cycles server
#[derive(clap::Args)]
pub struct Options {
    /// Runtime API; repeat, or separate with commas, to spread connections over replicas
    #[arg(long, env = "CYCLES_BASE_URL", default_value = "http://127.0.0.1:7878")]
    #[arg(value_delimiter = ',')]
    pub(crate) url: Vec<Endpoint>,

    /// Admin API, where the benchmark creates its own tenants, keys and budgets
    #[arg(long, env = "CYCLES_ADMIN_URL", default_value = "http://127.0.0.1:7979")]
    #[arg(value_name = "URL")]
    pub(crate) admin_url: Endpoint,

    /// Key for the admin API
    #[arg(long, env = "ADMIN_API_KEY", hide_env_values = true, value_name = "KEY")]
    pub admin_api_key: Option<String>,

    /// Connections, each with one request in flight
    #[arg(long, default_value_t = 64, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub(crate) connections: u32,

    /// Tenants, each with a tenant, a workspace and an agent budget; every pair picks one at random
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub(crate) tenants: u32,

    /// How long to measure
    #[arg(long, default_value_t = 10, value_name = "SECONDS")]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_SECONDS))]
    pub(crate) duration: u32,

    /// Load before the measurement; it counts only towards errors and the balance check
    #[arg(long, default_value_t = 2, value_name = "SECONDS")]
    #[arg(value_parser = value_parser!(u32).range(..=MAX_SECONDS))]
    pub(crate) warmup: u32,

    /// Start this many pairs a second and time each reserve from when it was due [default: as fast
    /// as the server answers]
    #[arg(long, value_name = "PAIRS", value_parser = value_parser!(u32).range(1..))]
    pub(crate) rate: Option<u32>,

    /// Print the report as JSON
    #[arg(long)]
    pub(crate) json: bool,
}

/// Warm-up and measurement together must end before an uncommitted hold expires, after a day.
const MAX_SECONDS: i64 = 36_000;

impl Options {
    pub(crate) fn admin_key(&self) -> anyhow::Result<&str> {
        let key = self.admin_api_key.as_deref().map(str::trim).filter(|key| !key.is_empty());
        let key = key.context("no admin key: pass --admin-api-key or set ADMIN_API_KEY")?;
        ensure!(!key.contains(char::is_control), "the admin key contains a control character");
        Ok(key)
    }
}
