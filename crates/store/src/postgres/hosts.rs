//! Finding the right server among the URL's hosts, and following it when it changes.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use deadpool::managed::{self, Manager, Metrics, RecycleError, RecycleResult};
use deadpool_postgres::ClientWrapper;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::net::lookup_host;
use tokio::time::{sleep, timeout_at};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, LoadBalanceHosts};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::role::{Role, STATE};
use super::{CONNECT_TIMEOUT, describe};

pub(super) type Pool = managed::Pool<Hosts>;
pub(super) type Pooled = managed::Object<Hosts>;

/// Opens the pool's connections. The driver could try several hosts itself, but would wait for a
/// silent one without end.
pub(super) struct Hosts {
    /// Each names one host.
    configs: Vec<Config>,
    tls: MakeRustlsConnect,
    wanted: Role,
    /// The host that answered last. It is tried first, so an old primary that returns is not.
    current: AtomicUsize,
    /// Connections from before this are not used again.
    retired_at: Mutex<Instant>,
}

impl Hosts {
    pub fn new(config: &Config, tls: MakeRustlsConnect, wanted: Role) -> Result<Self, String> {
        let configs = one_for_each_host(config)?;
        let first = match config.get_load_balance_hosts() {
            LoadBalanceHosts::Random => RandomState::new().hash_one(()) as usize % configs.len(),
            _ => 0,
        };
        Ok(Self { configs, tls, wanted, current: first.into(), retired_at: Instant::now().into() })
    }

    /// Spares each open connection from finding out for itself that its server is the wrong one.
    pub fn retire_connections(&self) {
        *self.retired_at.lock() = Instant::now();
    }

    /// A name can have several addresses, and any of them can be silent.
    async fn connect_to_host(&self, config: &Config) -> Result<ClientWrapper, String> {
        let ([Host::Tcp(name)], []) = (config.get_hosts(), config.get_hostaddrs()) else {
            return self.connect(config).await;
        };
        let addresses = lookup_host((&**name, 0)).await.map_err(|error| error.to_string())?;
        let configs: Vec<_> =
            addresses.map(|it| config.clone().hostaddr(it.ip()).clone()).collect();
        first_success(configs.iter().map(|config| self.connect(config)).collect()).await
    }

    async fn connect(&self, config: &Config) -> Result<ClientWrapper, String> {
        let failed = |error: tokio_postgres::Error| describe(&error);
        let (client, connection) = config.connect(self.tls.clone()).await.map_err(failed)?;
        let task = tokio::spawn(async {
            if let Err(error) = connection.await {
                tracing::warn!("a connection to PostgreSQL failed: {}", describe(&error));
            }
        });
        let client = ClientWrapper::new(client, task);
        let state = client.query_typed_one(&format!("SELECT {STATE}"), &[]).await;
        self.wanted.check(&state.map_err(failed)?)?;
        Ok(client)
    }
}

impl Manager for Hosts {
    type Type = ClientWrapper;
    type Error = String;

    async fn create(&self) -> Result<ClientWrapper, String> {
        let deadline = tokio::time::Instant::now() + CONNECT_TIMEOUT;
        let attempt = async |index: usize| {
            let config = &self.configs[index];
            let connected = timeout_at(deadline, self.connect_to_host(config)).await;
            let connected = connected.unwrap_or_else(|_| Err("it did not answer in time".into()));
            let client = connected.map_err(|cause| format!("{}: {cause}", name_of(config)))?;
            Ok((index, client))
        };
        let (first, count) = (self.current.load(Ordering::Relaxed), self.configs.len());
        let attempts = (first..first + count).map(|index| attempt(index % count));
        let (index, client) = first_success(attempts.collect()).await?;
        if self.current.swap(index, Ordering::Relaxed) != index {
            tracing::info!("connected to PostgreSQL at {}", name_of(&self.configs[index]));
            self.retire_connections();
        }
        Ok(client)
    }

    async fn recycle(&self, client: &mut ClientWrapper, age: &Metrics) -> RecycleResult<String> {
        match client.is_closed() || age.created < *self.retired_at.lock() {
            true => Err(RecycleError::message("closed or retired")),
            false => Ok(()),
        }
    }
}

/// Starts each attempt when an earlier one has failed, or the last has had its share of the time.
/// Slow ones go on meanwhile. The error has every cause.
async fn first_success<T>(
    attempts: Vec<impl Future<Output = Result<T, String>>>,
) -> Result<T, String> {
    let share = CONNECT_TIMEOUT / attempts.len().max(1) as u32;
    let (mut waiting, mut running) = (attempts.into_iter(), FuturesUnordered::new());
    let mut causes = Vec::new();
    loop {
        running.extend(waiting.next());
        tokio::select! {
            ended = running.next() => match ended {
                Some(Ok(success)) => return Ok(success),
                Some(Err(cause)) => causes.push(cause),
                None => return Err(causes.join("; ")),
            },
            () = sleep(share), if waiting.len() > 0 => {}
        }
    }
}

fn one_for_each_host(config: &Config) -> Result<Vec<Config>, String> {
    let (hosts, addresses, ports) =
        (config.get_hosts(), config.get_hostaddrs(), config.get_ports());
    let count = hosts.len().max(addresses.len());
    if count == 0 {
        return Err("names no host".into());
    }
    let fits = |given: usize| given == 0 || given == count;
    if !fits(hosts.len()) || !fits(addresses.len()) || (ports.len() > 1 && !fits(ports.len())) {
        return Err("has different numbers of hosts, addresses and ports".into());
    }
    let one = |index: usize| {
        let mut one = without_hosts(config);
        match hosts.get(index) {
            Some(Host::Tcp(name)) => one.host(name),
            Some(Host::Unix(folder)) => one.host_path(folder),
            None => one.host(addresses[index].to_string()),
        };
        addresses.get(index).map(|address| one.hostaddr(*address));
        one.port(*ports.get(index).or(ports.first()).unwrap_or(&5432));
        one
    };
    Ok((0..count).map(one).collect())
}

/// The driver's `Config` can gain hosts, but not lose them.
fn without_hosts(config: &Config) -> Config {
    let mut copy = Config::new();
    config.get_user().map(|it| copy.user(it));
    config.get_password().map(|it| copy.password(it));
    config.get_dbname().map(|it| copy.dbname(it));
    config.get_options().map(|it| copy.options(it));
    config.get_application_name().map(|it| copy.application_name(it));
    config.get_connect_timeout().map(|it| copy.connect_timeout(*it));
    config.get_tcp_user_timeout().map(|it| copy.tcp_user_timeout(*it));
    config.get_keepalives_interval().map(|it| copy.keepalives_interval(it));
    config.get_keepalives_retries().map(|it| copy.keepalives_retries(it));
    copy.keepalives(config.get_keepalives())
        .keepalives_idle(config.get_keepalives_idle())
        .ssl_mode(config.get_ssl_mode())
        .ssl_negotiation(config.get_ssl_negotiation())
        .channel_binding(config.get_channel_binding());
    copy
}

fn name_of(config: &Config) -> String {
    match &config.get_hosts()[0] {
        Host::Tcp(name) => format!("{name} port {}", config.get_ports()[0]),
        Host::Unix(folder) => folder.display().to_string(),
    }
}
