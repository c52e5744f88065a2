//! Opening the data folder and the database in it.

use std::fmt::Display;
use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::durability;
use super::volume::Volume;
use crate::{OpenError, migrations};

pub const DATABASE_FILE: &str = "cyclesd.db";
pub(super) const LOG_FILE: &str = "cyclesd.db-wal";
pub(super) const LOG_INDEX_FILE: &str = "cyclesd.db-shm";
pub(super) const LOCK_FILE: &str = "cyclesd.lock";

pub(super) fn cannot_open<E: Display>(path: &Path) -> impl Fn(E) -> OpenError {
    move |error| OpenError(format!("cannot open {}: {error}", path.display()))
}

pub(super) fn touch_owner_only(path: &Path) -> Result<File, OpenError> {
    OpenOptions::new().create(true).append(true).mode(0o600).open(path).map_err(cannot_open(path))
}

/// The lock lasts as long as the returned file is open, and ends with the process however it dies.
pub(super) fn lock_folder(folder: &Path) -> Result<File, OpenError> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(cannot_open(folder))?;
    let lock = touch_owner_only(&folder.join(LOCK_FILE))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(OpenError(format!(
            "another cyclesd is already serving the data folder {}. Replicas need PostgreSQL \
             (DATABASE_URL)",
            folder.display()
        ))),
        Err(TryLockError::Error(error)) => Err(cannot_open(folder)(error)),
    }
}

pub(super) fn create(folder: &Path) -> Result<File, OpenError> {
    // SQLite gives its other files the permissions of this one.
    touch_owner_only(&folder.join(DATABASE_FILE))
}

pub(super) fn open_writer(folder: &Path, volume: Volume) -> Result<Connection, OpenError> {
    let path = folder.join(DATABASE_FILE);
    durability::settle_log(folder)
        .and_then(|()| durability::forget_copies(folder))
        .map_err(cannot_open(&path))?;
    let mut connection = connect(&path).map_err(cannot_open(&path))?;
    let version = connection.pragma_query_value(None, "user_version", |row| row.get(0));
    let pending =
        migrations::pending(&path.display().to_string(), version.map_err(cannot_open(&path))?)?;
    prepare_writer(&mut connection, volume, pending).map_err(cannot_open(&path))?;
    // SQLite syncs the folder for a new log too, but ignores the outcome.
    durability::sync_path_to(folder).map_err(cannot_open(folder))?;
    Ok(connection)
}

fn prepare_writer(
    connection: &mut Connection,
    volume: Volume,
    migrations: &[&str],
) -> rusqlite::Result<()> {
    // An automatic checkpoint would discard its errors.
    connection.execute_batch(&format!(
        "PRAGMA journal_mode = WAL;
         PRAGMA wal_autocheckpoint = 0;
         PRAGMA cache_size = -16384;
         PRAGMA journal_size_limit = {};",
        volume.longest_log()
    ))?;
    if migrations.is_empty() {
        return Ok(());
    }
    // A migration may sort more than fits in memory.
    connection.pragma_update(None, "temp_store", "FILE")?;
    let transaction = connection.transaction()?;
    migrations.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
    transaction.pragma_update(None, "user_version", migrations::LATEST)?;
    transaction.commit()?;
    connection.pragma_update(None, "temp_store", "MEMORY")
}

pub(super) fn open_another(folder: &Path) -> Result<Connection, OpenError> {
    let path = folder.join(DATABASE_FILE);
    let connection = connect(&path).map_err(cannot_open(&path))?;
    connection.pragma_update(None, "query_only", true).map_err(cannot_open(&path))?;
    Ok(connection)
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.set_prepared_statement_cache_capacity(128);
    // Otherwise binding a LIMIT or a LIKE pattern prepares the statement again.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.execute_batch(
        "PRAGMA synchronous = FULL;
         PRAGMA fullfsync = ON;
         PRAGMA temp_store = MEMORY;",
    )?;
    Ok(connection)
}
