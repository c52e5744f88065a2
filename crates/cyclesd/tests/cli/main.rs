//! The operator's commands, run as processes against a live server.

#![cfg(unix)]

#[path = "../harness/mod.rs"]
mod harness;

mod allowances;
mod apply;
mod billing;
mod budgets;
mod connection;
mod edits;
mod export;
mod file_errors;
mod history;
mod keys;
mod operator;
mod policies;
mod tenants;
mod terminal;
mod webhooks;
mod wording;
