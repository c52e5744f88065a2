//! Moving a whole store: in from the reference's Redis, out to a backup and back, and checking it.
//!
//! These functions block between their awaits, so they need a thread to themselves.

mod backup;
mod check;
mod import;

pub use backup::{Backup, Manifest, back_up};
pub use check::{Recount, check};
pub use import::{Import, ImportOptions, import};
