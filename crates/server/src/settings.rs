use std::time::Duration;

use secrecy::SecretString;

#[derive(Clone, Debug)]
pub struct Settings {
    pub admin_key: SecretString,
    /// `host:port`.
    pub runtime_addr: String,
    pub admin_addr: String,
    /// How long finished reservations and direct events are kept. At least 1, since a
    /// reservation answers the retries of its reserve for a day.
    pub retention_days: u32,
    pub audit_retention_days: u32,
    /// For each port. At the limit, the least recently active connection is closed.
    pub max_connections: usize,
    /// Also ends idle connections, so it must outlast the 90 s for which the Rust SDK keeps one.
    pub header_timeout: Duration,
    pub body_timeout: Duration,
    /// `None` leaves expiry and retention to [`crate::Server::sweep`].
    pub sweep_interval: Option<Duration>,
}

impl Settings {
    pub const RUNTIME_ADDR: &str = "127.0.0.1:7878";
    pub const ADMIN_ADDR: &str = "127.0.0.1:7979";
    pub const RETENTION_DAYS: u32 = 30;
    pub const AUDIT_RETENTION_DAYS: u32 = 400;
    pub const MAX_CONNECTIONS: usize = 10_000;

    pub fn new(admin_key: SecretString) -> Self {
        Self {
            admin_key,
            runtime_addr: Self::RUNTIME_ADDR.into(),
            admin_addr: Self::ADMIN_ADDR.into(),
            retention_days: Self::RETENTION_DAYS,
            audit_retention_days: Self::AUDIT_RETENTION_DAYS,
            max_connections: Self::MAX_CONNECTIONS,
            header_timeout: Duration::from_secs(120),
            body_timeout: Duration::from_secs(10),
            sweep_interval: Some(Duration::from_secs(1)),
        }
    }

    pub(crate) fn retention_ms(&self) -> i64 {
        i64::from(self.retention_days) * cyclesd_protocol::DAY_MS
    }
}
