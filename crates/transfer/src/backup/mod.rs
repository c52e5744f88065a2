//! Backups, which either kind of store writes and reads.

mod archive;
mod restore;
mod take;

use cyclesd_protocol::Timestamp;
use cyclesd_store::whole::Schema;
use serde::{Deserialize, Serialize};

pub use self::restore::Backup;
pub use self::take::back_up;

/// A backup's first frame. Each table's frames of rows follow, ended by an empty one.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub release: String,
    pub taken_at: Timestamp,
    /// The fingerprint of the key that its webhook secrets are encrypted with, if it has any.
    pub encryption_key: Option<String>,
    /// The public key that was signing evidence.
    pub evidence_signer: Option<String>,
    schema_version: i64,
    /// Each table's name and columns.
    tables: Vec<(String, Vec<String>)>,
}

fn outline(schema: &Schema) -> Vec<(String, Vec<String>)> {
    schema.tables.iter().map(|table| (table.name.clone(), table.columns.clone())).collect()
}
