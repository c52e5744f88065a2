//! Reading the database beside its server, and building a new one beside its place.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::durability::{self, if_there};
use super::file::{self, DATABASE_FILE, LOCK_FILE, LOG_FILE, LOG_INDEX_FILE, cannot_open};
use super::session::Session;
use crate::{OpenError, migrations};

/// A transaction that has begun, and the schema version that it sees. It needs no folder lock.
pub(crate) fn snapshot(folder: &Path) -> Result<Option<(Session, i64)>, OpenError> {
    let path = folder.join(DATABASE_FILE);
    if !path.try_exists().map_err(cannot_open(&path))? {
        return Ok(None);
    }
    let connection = file::open_another(folder)?;
    let version = connection
        .execute_batch("BEGIN")
        .and_then(|()| connection.pragma_query_value(None, "user_version", |row| row.get(0)));
    Ok(Some((Session::new(connection), version.map_err(cannot_open(&path))?)))
}

/// A database under another name. It needs no journal, since it is thrown away on any failure.
pub(crate) struct Partial {
    folder: PathBuf,
    path: PathBuf,
    made_folder: bool,
    session: Option<Session>,
    indexes: Vec<String>,
    _folder_lock: File,
}

impl Partial {
    pub fn claim(folder: &Path) -> Result<Self, OpenError> {
        Ok(Self {
            made_folder: !folder.exists(),
            _folder_lock: file::lock_folder(folder)?,
            folder: folder.into(),
            path: folder.join(format!("{DATABASE_FILE}.partial")),
            session: None,
            indexes: Vec::new(),
        })
    }

    pub fn create(&mut self, version: i64) -> Result<Session, OpenError> {
        remove_if_there(&self.path)?;
        file::touch_owner_only(&self.path)?;
        let connection = self.lay_out(version).map_err(cannot_open(&self.path))?;
        Ok(self.session.insert(Session::new(connection)).clone())
    }

    fn lay_out(&mut self, version: i64) -> rusqlite::Result<Connection> {
        let connection = Connection::open(&self.path)?;
        connection.set_prepared_statement_cache_capacity(128);
        connection.execute_batch(
            "PRAGMA journal_mode = OFF;
             PRAGMA synchronous = OFF;
             PRAGMA cache_size = -65536;
             BEGIN",
        )?;
        connection.execute_batch(&migrations::between(0, version).concat())?;
        let plain: Vec<(String, String)> = connection
            .prepare("SELECT name, sql FROM sqlite_schema WHERE sql LIKE 'CREATE INDEX%'")?
            .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<Result<_, _>>()?;
        for (name, definition) in plain {
            connection.execute_batch(&format!("DROP INDEX {name}"))?;
            self.indexes.push(definition + ";");
        }
        Ok(connection)
    }

    pub fn finish(mut self, version: i64) -> Result<(), OpenError> {
        let newer = migrations::between(version, migrations::LATEST).concat();
        let script = format!(
            "{}\n{newer}\nPRAGMA user_version = {}; COMMIT",
            self.indexes.concat(),
            migrations::LATEST
        );
        self.session.take().expect("the database was created").run_script(&script)?;
        let failed = |error| OpenError(format!("cannot write {}: {error}", self.path.display()));
        File::open(&self.path).and_then(|file| file.sync_all()).map_err(failed)?;
        // The log of the empty database that this replaces must never be applied to it.
        for name in [LOG_FILE, LOG_INDEX_FILE] {
            remove_if_there(&self.folder.join(name))?;
        }
        durability::sync_path_to(&self.folder).map_err(failed)?;
        fs::rename(&self.path, self.folder.join(DATABASE_FILE)).map_err(failed)?;
        self.made_folder = false;
        durability::sync_path_to(&self.folder).map_err(cannot_open(&self.folder))
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        if self.made_folder {
            let _ = fs::remove_file(self.folder.join(LOCK_FILE));
            let _ = fs::remove_dir(&self.folder);
        }
    }
}

fn remove_if_there(path: &Path) -> Result<(), OpenError> {
    let removed = if_there(fs::remove_file(path)).map(drop);
    removed.map_err(|error| OpenError(format!("cannot remove {}: {error}", path.display())))
}
