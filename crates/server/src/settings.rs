use std::time::Duration;

use cyclesd_engine::EngineSettings;
use ipnet::IpNet;
use secrecy::SecretString;

#[derive(Clone)]
pub struct Settings {
    pub engine: EngineSettings,
    /// Each is accepted. There are two while the key is being rotated.
    pub admin_keys: Vec<SecretString>,
    /// `host:port`.
    pub runtime_addr: String,
    pub admin_addr: String,
    /// For each port. At the limit, the least recently active connection is closed.
    pub max_connections: usize,
    /// Must outlast a proxy's, or the proxy may send a request on a connection that is closing.
    pub idle_timeout: Duration,
    /// From the first byte of a request.
    pub header_timeout: Duration,
    pub body_timeout: Duration,
    /// For a client to take each mebibyte of an answer.
    pub send_timeout: Duration,
    /// For the large bodies of both ports, in both directions.
    pub body_memory_mib: usize,
    /// The peers whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<IpNet>,
    pub cors_origins: Vec<String>,
    pub api_docs: bool,
    pub tenant_labels: bool,
    /// Requests a minute from one address to the routes that need no key.
    pub public_requests_per_minute: Option<u32>,
    /// `None` leaves background work to [`crate::Server::sweep`].
    pub sweep_interval: Option<Duration>,
}

impl Settings {
    pub const RUNTIME_ADDR: &str = "127.0.0.1:7878";
    pub const ADMIN_ADDR: &str = "127.0.0.1:7979";
    pub const CORS_ORIGIN: &str = "http://localhost:5173";
    pub const MAX_CONNECTIONS: usize = 10_000;
    /// Google's load balancer keeps an idle connection for 600.
    pub const IDLE_TIMEOUT_SECONDS: u64 = 620;
    pub const BODY_MEMORY_MIB: usize = 128;
    pub const PUBLIC_REQUESTS_PER_MINUTE: u32 = 300;

    pub fn new(admin_key: SecretString, encryption_key: [u8; 32]) -> Self {
        Self {
            engine: EngineSettings::new(encryption_key),
            admin_keys: vec![admin_key],
            runtime_addr: Self::RUNTIME_ADDR.into(),
            admin_addr: Self::ADMIN_ADDR.into(),
            max_connections: Self::MAX_CONNECTIONS,
            idle_timeout: Duration::from_secs(Self::IDLE_TIMEOUT_SECONDS),
            header_timeout: Duration::from_secs(120),
            body_timeout: Duration::from_secs(10),
            send_timeout: Duration::from_secs(30),
            body_memory_mib: Self::BODY_MEMORY_MIB,
            trusted_proxies: Vec::new(),
            cors_origins: vec![Self::CORS_ORIGIN.into()],
            api_docs: false,
            tenant_labels: true,
            public_requests_per_minute: Some(Self::PUBLIC_REQUESTS_PER_MINUTE),
            sweep_interval: Some(Duration::from_secs(1)),
        }
    }
}
