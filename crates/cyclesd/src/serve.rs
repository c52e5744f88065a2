//! `cyclesd serve`.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::builder::{BoolishValueParser, RangedU64ValueParser};
use clap::value_parser;
use cyclesd_server::{Server, Settings};
use cyclesd_store::{Clock, DATABASE_FILE, Store};
use tokio::signal::unix::{SignalKind, signal};
use tracing::level_filters::LevelFilter;

use crate::admin_key;

pub const DEFAULT_DATA_DIR: &str = "cyclesd-data";

/// Descriptors besides the clients' connections: the store, listeners and standard streams.
const OTHER_FILES: u64 = 256;

/// Serve the runtime and admin APIs
#[derive(clap::Args)]
pub struct Options {
    /// Where agents connect
    #[arg(long, env = "CYCLES_RUNTIME_ADDR", value_name = "HOST:PORT", default_value = Settings::RUNTIME_ADDR)]
    runtime_addr: String,

    /// Where operators connect
    #[arg(long, env = "CYCLES_ADMIN_ADDR", value_name = "HOST:PORT", default_value = Settings::ADMIN_ADDR)]
    admin_addr: String,

    /// Folder of the SQLite database and generated secrets [default: ./cyclesd-data]
    #[arg(long, env = "CYCLES_DATA_DIR", value_name = "FOLDER")]
    data_dir: Option<PathBuf>,

    /// Use this PostgreSQL database instead of SQLite: postgres://user:password@host/database
    #[arg(long, env = "DATABASE_URL", value_name = "URL", hide_env_values = true)]
    database_url: Option<String>,

    /// Most connections to PostgreSQL
    #[arg(long, env = "CYCLES_DATABASE_CONNECTIONS", value_name = "N", default_value_t = 16)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(4..=1_000))]
    database_connections: usize,

    /// Key for the admin API. Required with PostgreSQL [default: generated into the data folder]
    #[arg(long, env = "ADMIN_API_KEY", value_name = "KEY", hide_env_values = true)]
    admin_api_key: Option<String>,

    /// How long finished reservations and direct events are kept
    #[arg(long, env = "CYCLES_RETENTION_DAYS", value_name = "DAYS", default_value_t = Settings::RETENTION_DAYS)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    retention_days: u32,

    /// How long audit entries are kept
    #[arg(long, env = "AUDIT_RETENTION_DAYS", value_name = "DAYS", default_value_t = Settings::AUDIT_RETENTION_DAYS)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    audit_retention_days: u32,

    /// Most open connections on each port; past it, the least recently active is closed
    #[arg(long, env = "CYCLES_MAX_CONNECTIONS", value_name = "N", default_value_t = Settings::MAX_CONNECTIONS)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=10_000_000))]
    max_connections: usize,

    /// off, error, warn, info, debug or trace
    #[arg(long, env = "LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,

    /// Also create a tenant, a key and a $1 budget, and print a request to try
    #[arg(long, env = "CYCLES_DEMO", value_parser = BoolishValueParser::new())]
    demo: bool,
}

pub fn run(options: Options) -> anyhow::Result<()> {
    tracing_subscriber::fmt()
        .with_max_level(options.log_level)
        .with_ansi(std::io::stderr().is_terminal())
        .with_writer(std::io::stderr)
        .log_internal_errors(false)
        .init();
    // One core is left for the store's writer.
    let workers = std::thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).max(1));
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
    runtime.block_on(serve(options))
}

async fn serve(options: Options) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;

    // Compose passes an unset variable on as an empty one.
    let given_key = options.admin_api_key.as_deref().filter(|key| !key.trim().is_empty());
    let given_key = given_key.map(admin_key::check).transpose().context("ADMIN_API_KEY")?;
    let folder = options.data_dir.as_deref().unwrap_or(Path::new(DEFAULT_DATA_DIR));
    let store = open_store(&options, folder, given_key.is_some()).await?;
    let admin_key = match given_key {
        Some(key) => key.to_owned(),
        None => admin_key::read_or_generate(folder)?,
    };
    let settings = Settings {
        runtime_addr: options.runtime_addr,
        admin_addr: options.admin_addr,
        retention_days: options.retention_days,
        audit_retention_days: options.audit_retention_days,
        max_connections: affordable_connections(options.max_connections)?,
        ..Settings::new(admin_key.into())
    };
    let server = Server::start(store.clone(), settings).await?;

    let mut notice = format!(
        "Runtime API: http://{}\nAdmin API: http://{}\n",
        server.runtime_addr(),
        server.admin_addr()
    );
    if given_key.is_none() {
        notice += &format!("Admin key: in {}\n", admin_key::path(folder).display());
    }
    if options.demo {
        let request = server.set_up_demo().await.context("cannot set up the demo")?;
        notice += &format!(
            "\nThe tenant \"demo\" has a budget of $1. Reserve 25 cents of it:\n\n{request}\n\n"
        );
    }
    // A closed terminal is no reason to stop serving.
    let _ = std::io::stdout().write_all(notice.as_bytes());

    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tracing::info!("stopping: finishing the requests in progress");
    server.shutdown().await;
    store.close().await;
    Ok(())
}

async fn open_store(
    options: &Options,
    folder: &Path,
    has_admin_key: bool,
) -> anyhow::Result<Store> {
    if let Some(url) = &options.database_url {
        // Never read as "use SQLite": each replica would then grant the whole budget.
        ensure!(!url.trim().is_empty(), "DATABASE_URL is empty. Unset it to use SQLite");
        ensure!(
            has_admin_key,
            "ADMIN_API_KEY must be set with DATABASE_URL, so that all replicas share it"
        );
        return Ok(Store::open_postgres(
            url.trim(),
            options.database_connections,
            Clock::default(),
        )
        .await?);
    }
    let chosen = options.data_dir.is_some() || folder.join(DATABASE_FILE).exists();
    ensure!(
        chosen || std::env::var_os("REDIS_HOST").is_none(),
        "REDIS_HOST is set, but cyclesd does not use Redis, and would start with an empty ledger. \
         Read docs/migration.md, then choose a store with CYCLES_DATA_DIR or DATABASE_URL"
    );
    Ok(Store::open_sqlite(folder, Clock::default()).await?)
}

/// Raises the limit on open files, and keeps both ports' connections within it.
fn affordable_connections(wanted: usize) -> anyhow::Result<usize> {
    let files = rlimit::increase_nofile_limit(2 * wanted as u64 + OTHER_FILES)?;
    let affordable = (files.saturating_sub(OTHER_FILES) / 2).clamp(1, wanted as u64) as usize;
    if affordable < wanted {
        tracing::warn!(
            "the limit of {files} open files allows {affordable} connections on each port"
        );
    }
    Ok(affordable)
}
