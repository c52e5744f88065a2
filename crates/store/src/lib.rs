//! The schema, its queries, and the SQLite and PostgreSQL drivers.
//!
//! A query is a function over [`Tx`], written once for both stores. A driver holds only what really
//! differs: connections, locking and bulk statements.

mod clock;
mod error;
pub mod imported_keys;
mod list;
mod migrations;
mod postgres;
mod record;
mod sqlite;
mod store;
mod tables;
mod turns;
mod tx;
mod value;
pub mod whole;

pub use clock::Clock;
pub use cyclesd_ledger::Room;
pub use error::{Error, OpenError, Result};
pub use record::{FromRow, Row};
pub use sqlite::DATABASE_FILE;
pub use store::Store;
pub use tables::*;
pub use tx::{Lock, Rows, Tx};
pub use value::{FromValue, ToValue, Value};
