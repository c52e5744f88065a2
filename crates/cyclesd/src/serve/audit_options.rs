use clap::value_parser;
use cyclesd_server::AuditSettings;

use super::options::count;

#[derive(clap::Args)]
pub struct AuditOptions {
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
    #[arg(long, env = "AUTH_FAILURE_RATE_LIMIT_ENABLED", default_value_t = true)]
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

impl AuditOptions {
    pub fn settings(&self) -> AuditSettings {
        let days = self.audit_retention_days.or(self.runtime_audit_retention_days);
        AuditSettings {
            retention_days: days.unwrap_or(AuditSettings::RETENTION_DAYS),
            unauthenticated_retention_days: self.audit_unauthenticated_retention_days,
            unauthenticated_sample: self.audit_unauthenticated_sample.max(1) as u64,
            failures_per_minute: self.auth_failure_limit.then_some(self.auth_failures_per_minute),
            max_tracked_sources: self.max_tracked_sources,
        }
    }
}
