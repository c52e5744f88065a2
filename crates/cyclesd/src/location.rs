//! Which store a command works on.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use cyclesd_store::whole::Location;

use crate::secrets::DATABASE_URL;
use crate::serve::DEFAULT_DATA_DIR;

#[derive(clap::Args)]
pub struct StoreChoice {
    /// Folder of the SQLite database and generated secrets [default: ./cyclesd-data]
    #[arg(long, env = "CYCLES_DATA_DIR", value_name = "FOLDER")]
    pub data_dir: Option<PathBuf>,

    /// Use this PostgreSQL database instead of SQLite: postgres://user:password@host/database
    #[arg(long, env = "DATABASE_URL", value_name = "URL", hide_env_values = true)]
    database_url: Option<String>,
}

impl StoreChoice {
    pub fn folder(&self) -> &Path {
        self.data_dir.as_deref().unwrap_or(Path::new(DEFAULT_DATA_DIR))
    }

    pub fn location(&self) -> anyhow::Result<Location> {
        let url = DATABASE_URL.given(self.database_url.as_deref())?;
        // Never read as "use SQLite": each replica would then grant the whole budget.
        ensure!(
            url.is_some() || self.database_url.is_none() && !DATABASE_URL.has_file_variable(),
            "DATABASE_URL is empty. Unset it, and DATABASE_URL_FILE, to use SQLite"
        );
        Ok(url.map_or_else(|| Location::Folder(self.folder().into()), Location::Postgres))
    }
}
