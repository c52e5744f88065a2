//! `cyclesd import`, `backup`, `restore` and `check`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cyclesd_engine::Vault;
use cyclesd_evidence::Notary;
use cyclesd_store::whole::{Location, secrets};
use cyclesd_transfer::{Backup, ImportOptions, Manifest};

use crate::location::StoreChoice;
use crate::secrets::{ADMIN_KEY, ENCRYPTION_KEY, EVIDENCE_SEED, REDIS_URL, Secret};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Fill an empty store from the Redis of a stopped Java deployment, which is only read
    Import(Import),
    /// Write one consistent moment of a store to a file. Servers can keep running
    Backup(TakeBackup),
    /// Fill an empty store, of either kind, from a backup
    Restore(Restore),
    /// Recompute each ledger from its holds. Exits with 1 if any differs
    Check(StoreChoice),
}

#[derive(clap::Args)]
pub struct Import {
    /// redis://:password@host:6379/0
    #[arg(long, env = "REDIS_URL", value_name = "URL", hide_env_values = true)]
    redis: Option<String>,

    /// Do everything but keep the result. The Java services may still be running
    #[arg(long)]
    dry_run: bool,

    /// Import despite the problems that are listed, each in the way that its line says
    #[arg(long)]
    accept_problems: bool,

    /// Where the Java services keep signed evidence
    #[arg(long, env = "EVIDENCE_STORE_KEY_PREFIX", value_name = "PREFIX")]
    #[arg(default_value = "evidence:envelope:", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    evidence_prefix: String,

    #[command(flatten)]
    key: EncryptionKey,

    #[command(flatten)]
    store: StoreChoice,
}

#[derive(clap::Args)]
pub struct TakeBackup {
    /// Where to write, or - for standard output. Only an older backup is replaced
    file: PathBuf,

    /// Stop rather than leave less than this free beside FILE or a SQLite database
    #[arg(long, value_name = "MB", default_value_t = 500)]
    keep_free_mb: u64,

    #[command(flatten)]
    store: StoreChoice,
}

#[derive(clap::Args)]
pub struct Restore {
    /// A file that `cyclesd backup` wrote
    file: PathBuf,

    /// Only check the file and the secrets, and touch no store
    #[arg(long)]
    dry_run: bool,

    /// Go on without a secret that is lost: webhooks are paused until they get new signing secrets
    /// and headers, and evidence gets a new signer
    #[arg(long)]
    without_secrets: bool,

    #[command(flatten)]
    key: EncryptionKey,

    /// The seed that signed evidence [default: the one in the data folder]
    #[arg(long, env = "EVIDENCE_SIGNING_PRIVATE_KEY_HEX", value_name = "SEED")]
    #[arg(hide_env_values = true)]
    evidence_seed: Option<String>,

    #[command(flatten)]
    store: StoreChoice,
}

#[derive(clap::Args)]
struct EncryptionKey {
    /// The key of the webhook secrets [default: the one in the data folder]
    #[arg(long, env = "WEBHOOK_SECRET_ENCRYPTION_KEY", value_name = "KEY", hide_env_values = true)]
    webhook_encryption_key: Option<String>,
}

pub fn run(command: Command) -> Result<()> {
    // The work blocks this thread, so PostgreSQL's connection needs another.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    runtime.block_on(async {
        match command {
            Command::Import(options) => import(options).await,
            Command::Backup(options) => back_up(options).await,
            Command::Restore(options) => restore(options).await,
            Command::Check(store) => check(store).await,
        }
    })
}

/// A closed pipe is no reason to call finished work a failure.
fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// The secret that a server on this store would have, short of generating one.
fn at_hand<T>(
    secret: &Secret<T>,
    given: &Option<String>,
    location: &Location,
) -> Result<Option<T>> {
    match (secret.given(given.as_deref())?, location) {
        (None, Location::Folder(folder)) => secret.read(folder),
        (given, _) => Ok(given),
    }
}

async fn import(options: Import) -> Result<()> {
    let location = options.store.location()?;
    let redis_url = REDIS_URL.given(options.redis.as_deref())?.context("--redis is required")?;
    let given = at_hand(&ENCRYPTION_KEY, &options.key.webhook_encryption_key, &location)?;
    ensure!(
        given.is_some() || matches!(location, Location::Folder(_)),
        "{} must be set with DATABASE_URL: to the Java services' key, or if they have none, to the \
         one that the replicas will have",
        ENCRYPTION_KEY.variable
    );
    let (fresh_key, fresh_text) = ENCRYPTION_KEY.fresh()?;
    let source = ImportOptions {
        redis_url,
        evidence_prefix: options.evidence_prefix,
        encryption_key: given.unwrap_or(fresh_key),
        rehearsal: options.dry_run,
    };
    let import = cyclesd_transfer::import(source, &location).await?;
    ensure!(
        import.problems == 0 || options.accept_problems,
        "nothing was imported, because of the problems listed above ({}). Mend them in the Java \
         deployment, or pass --accept-problems",
        import.problems
    );
    if options.dry_run {
        say("This was a dry run, and nothing was kept.");
        return Ok(());
    }
    if given.is_none() && import.uses_encryption_key {
        ENCRYPTION_KEY.save(options.store.folder(), &fresh_text)?;
    }
    import.draft.commit().await?;
    say(format_args!("Imported into {location}."));
    Ok(())
}

async fn back_up(options: TakeBackup) -> Result<()> {
    let location = options.store.location()?;
    let path = Some(&*options.file).filter(|path| *path != Path::new("-"));
    let (manifest, rows) = cyclesd_transfer::back_up(&location, path, options.keep_free_mb).await?;
    // Standard output may be the backup.
    eprintln!("Backed up {rows} rows of {location}, as of {}.", manifest.taken_at);
    for (secret, needed) in
        [(&ENCRYPTION_KEY, &manifest.encryption_key), (&EVIDENCE_SEED, &manifest.evidence_signer)]
    {
        if needed.is_some() {
            eprintln!(
                "A restore needs {}, which the backup does not hold.",
                secret.places(&location)
            );
        }
    }
    Ok(())
}

async fn restore(options: Restore) -> Result<()> {
    let (location, backup) = (options.store.location()?, Backup::open(&options.file)?);
    let Manifest { taken_at, encryption_key, evidence_signer, .. } = &backup.manifest;
    let key = at_hand(&ENCRYPTION_KEY, &options.key.webhook_encryption_key, &location)?;
    let key = key.map(|key| Vault::new(&key).fingerprint().to_owned());
    let seed = at_hand(&EVIDENCE_SEED, &options.evidence_seed, &location)?;
    let signer = seed.map(|seed| Notary::new("", &seed).signer_did().to_owned());
    for (secret, purpose, needed, held) in [
        (&ENCRYPTION_KEY, "encrypts its webhook secrets", encryption_key, &key),
        (&EVIDENCE_SEED, "signs its evidence", evidence_signer, &signer),
    ] {
        ensure!(
            needed.is_none() || needed == held || options.without_secrets,
            "this backup needs the key that {purpose}, and {}. Provide the original as {}. If it \
             is lost, pass --without-secrets",
            if held.is_some() { "the one given is another" } else { "none was given" },
            secret.places(&location)
        );
    }
    let (taken_at, key_is_lost) = (*taken_at, encryption_key.is_some() && *encryption_key != key);
    if options.dry_run {
        say(format_args!("The backup of {taken_at} is intact and can be restored."));
        return Ok(());
    }

    let keeps_key = encryption_key.is_some() && !key_is_lost;
    let (draft, rows) = backup.load(&location).await?;
    if !keeps_key {
        secrets::forget_encryption_key(&draft.tx)?;
    }
    draft.commit().await?;
    say(format_args!("Restored {rows} rows into {location}, as of {taken_at}."));
    if key_is_lost {
        say("Its webhook subscriptions are paused, and need new signing secrets and headers.");
    }
    if matches!(&location, Location::Folder(folder) if !ADMIN_KEY.path(folder).exists()) {
        say("The admin key is not in a backup. Without ADMIN_API_KEY, the server makes a new one.");
    }
    Ok(())
}

async fn check(store: StoreChoice) -> Result<()> {
    let recount = cyclesd_transfer::check(&store.location()?).await?;
    let differences = recount.differences();
    differences.iter().for_each(say);
    say(format_args!(
        "Ledgers: {}. Active holds: {}. Differences: {}.",
        recount.ledgers,
        recount.holds,
        differences.len()
    ));
    ensure!(differences.is_empty(), "the ledgers and their holds disagree");
    Ok(())
}
