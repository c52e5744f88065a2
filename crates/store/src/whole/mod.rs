//! Reading or filling a whole store in one transaction, on a connection of its own and without the
//! deadlines that requests have.

mod draft;
pub mod recount;
mod schema;
pub mod secrets;
mod snapshot;

use std::fmt;
use std::path::PathBuf;

pub use self::draft::Draft;
pub use self::schema::{Schema, Table};
pub use self::snapshot::Snapshot;
use crate::{Error, OpenError};

/// It has no `Debug`, since the URL holds a password.
#[derive(Clone)]
pub enum Location {
    Folder(PathBuf),
    Postgres(String),
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => write!(f, "the data folder {}", folder.display()),
            Self::Postgres(_) => f.write_str("the PostgreSQL database"),
        }
    }
}

impl From<Error> for OpenError {
    fn from(error: Error) -> Self {
        Self(error.to_string())
    }
}
