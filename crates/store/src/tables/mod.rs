//! The queries, one module for each kind of row.

pub mod activity;
pub mod allowances;
pub mod answers;
pub mod attachments;
pub mod audit;
pub mod budgets;
pub mod changes;
pub mod charges;
pub mod chores;
pub mod deliveries;
pub mod events;
pub mod evidence;
pub mod holds;
pub mod keys;
pub mod overview;
pub mod policies;
pub mod rate_windows;
pub mod reports;
pub mod reservations;
pub mod retention;
pub mod sessions;
pub mod subscriptions;
pub mod system;
pub mod tenants;
pub mod usage;
