//! `cyclesd serve`.

mod audit_options;
mod evidence_options;
mod http_options;
mod options;
mod webhook_options;

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::pin::pin;

use anyhow::{Context, ensure};
use cyclesd_server::{Server, Settings, WebhookSettings};
use cyclesd_store::whole::Location;
use cyclesd_store::{Clock, DATABASE_FILE, Store, system};
use tokio::signal::unix::{SignalKind, signal};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub use self::options::Options;
use self::options::{LogFormat, LogOptions, StoreOptions};
use crate::secrets::{ADMIN_KEY, ENCRYPTION_KEY, EVIDENCE_SEED, PREVIOUS_ADMIN_KEY};

pub const DEFAULT_DATA_DIR: &str = "cyclesd-data";

/// Descriptors besides connections of clients and to receivers: the store and standard streams.
const OTHER_FILES: u64 = 256;

pub fn run(options: Options) -> anyhow::Result<()> {
    start_logging(&options.logs);
    // One core is left for the store's writer.
    let workers = std::thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).max(1));
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
    let served = runtime.block_on(serve(options));
    // A name lookup that hangs must not keep the process alive.
    runtime.shutdown_background();
    served
}

fn start_logging(options: &LogOptions) {
    let terminal = std::io::stderr().is_terminal();
    let lines = tracing_subscriber::fmt::layer()
        .with_ansi(terminal)
        .with_writer(std::io::stderr)
        .log_internal_errors(false);
    let as_text = options.log_format.map_or(terminal, |format| format == LogFormat::Text);
    let lines = if as_text { lines.boxed() } else { lines.json().flatten_event(true).boxed() };
    // Libraries' debug lines quote statements' parameters and webhook URLs.
    let libraries = options.log_level.min(LevelFilter::WARN);
    let levels = Targets::new().with_default(libraries).with_target("cyclesd", options.log_level);
    tracing_subscriber::registry().with(lines).with(levels).init();
}

async fn serve(options: Options) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut stop = pin!(async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    });
    let (store, server) = tokio::select! {
        started = start(&options) => started?,
        () = &mut stop => return Ok(()),
    };
    stop.await;
    tracing::info!("stopping: finishing the requests in progress");
    server.shutdown().await;
    store.close().await;
    Ok(())
}

async fn start(options: &Options) -> anyhow::Result<(Store, Server)> {
    let folder = options.store.choice.folder();
    let signs = options.evidence.server_id().is_some();
    let admin_key = ADMIN_KEY.given(options.admin_api_key.as_deref())?;
    let encryption_key =
        ENCRYPTION_KEY.given(options.webhooks.webhook_encryption_key.as_deref())?;
    let seed = EVIDENCE_SEED.given(options.evidence.evidence_seed.as_deref())?;
    let missing = [
        (ADMIN_KEY.variable, admin_key.is_none()),
        (ENCRYPTION_KEY.variable, encryption_key.is_none()),
        (EVIDENCE_SEED.variable, signs && seed.is_none()),
    ];
    let missing: Vec<_> =
        missing.into_iter().filter_map(|(name, missing)| missing.then_some(name)).collect();
    let store = open_store(&options.store, folder, &missing).await?;

    let has_secrets =
        store.read(|tx| async move { system::key_fingerprint(&tx).await }).await?.is_some();
    ensure!(
        !has_secrets || encryption_key.is_some() || ENCRYPTION_KEY.path(folder).exists(),
        "this store's webhook encryption key is missing. Set {}, or put back {}",
        ENCRYPTION_KEY.variable,
        ENCRYPTION_KEY.path(folder).display(),
    );
    let admin_key = ADMIN_KEY.or_generated(admin_key, folder)?;
    let mut settings =
        Settings::new(admin_key.into(), ENCRYPTION_KEY.or_generated(encryption_key, folder)?);
    settings.admin_keys.extend(
        PREVIOUS_ADMIN_KEY.given(options.admin_api_key_previous.as_deref())?.map(Into::into),
    );
    let seed = signs.then(|| EVIDENCE_SEED.or_generated(seed, folder)).transpose()?;
    options.apply(&mut settings, seed)?;
    settings.max_connections = affordable_connections(settings.max_connections)?;
    let console = Some(cyclesd_console::router());
    let server = Server::start_with_pages(store.clone(), settings, console).await?;

    let mut notice = format!(
        "Runtime API: http://{}\nAdmin API: http://{admin}\nConsole: http://{admin}/\n",
        server.runtime_addr(),
        admin = server.admin_addr()
    );
    if missing.contains(&ADMIN_KEY.variable) {
        notice += &format!("Admin key: in {}\n", ADMIN_KEY.path(folder).display());
    }
    if options.demo {
        let request = server.set_up_demo().await.context("cannot set up the demo")?;
        notice += &format!(
            "\nThe tenant \"demo\" has a budget of $1. Reserve 25 cents of it:\n\n{request}\n\n"
        );
    }
    // A closed terminal is no reason to stop serving.
    let _ = std::io::stdout().write_all(notice.as_bytes());
    Ok((store, server))
}

async fn open_store(
    options: &StoreOptions,
    folder: &Path,
    missing_secrets: &[&str],
) -> anyhow::Result<Store> {
    if let Location::Postgres(url) = &options.choice.location()? {
        ensure!(
            missing_secrets.is_empty(),
            "{} must be set with DATABASE_URL, so that all replicas have the same",
            missing_secrets.join(" and ")
        );
        return Ok(Store::open_postgres(url, options.database_connections, Clock::default()).await?);
    }
    let chosen = options.choice.data_dir.is_some() || folder.join(DATABASE_FILE).exists();
    ensure!(
        chosen || std::env::var_os("REDIS_HOST").is_none(),
        "REDIS_HOST is set, but cyclesd does not use Redis, and would start with an empty ledger. \
         Run `cyclesd import` as docs/migration.md says, or choose a store with CYCLES_DATA_DIR or \
         DATABASE_URL"
    );
    let store = Store::open_sqlite(folder, Clock::default()).await?;
    if let Some(mib) = options.disk_floor_mib {
        store.set_disk_floor(u64::from(mib) << 20);
    }
    Ok(store)
}

/// Raises the limit on open files, and keeps both ports' connections within it.
fn affordable_connections(wanted: usize) -> anyhow::Result<usize> {
    let senders = WebhookSettings::MAX_SENDERS as u64;
    let files = rlimit::increase_nofile_limit(2 * wanted as u64 + senders + OTHER_FILES)?;
    let for_clients = files.saturating_sub(OTHER_FILES + senders.min(files / 4));
    let affordable = (for_clients / 2).clamp(1, wanted as u64) as usize;
    if affordable < wanted {
        tracing::warn!(
            "the limit of {files} open files allows {affordable} connections on each port"
        );
    }
    Ok(affordable)
}
