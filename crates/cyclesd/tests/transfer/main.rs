//! The commands that move a whole store, through the real binary.
//!
//! Each test that fills a store does so on SQLite, and on PostgreSQL too if
//! `CYCLESD_TEST_DATABASE_URL` is set. Those that import need `redis-server`.

#![cfg(unix)]

#[path = "../harness/mod.rs"]
mod harness;

mod backup;
mod check;
mod import;
mod import_problems;
mod imported_keys;
mod imported_retries;
mod reference;
mod releases;
mod secret_files;
mod store;
