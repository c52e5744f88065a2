//! The queries, one module for each kind of row.

pub mod activity;
pub mod answers;
pub mod attachments;
pub mod audit;
pub mod budgets;
pub mod changes;
pub mod deliveries;
pub mod events;
pub mod evidence;
pub mod holds;
pub mod keys;
pub mod overview;
pub mod policies;
pub mod reservations;
pub mod retention;
pub mod subscriptions;
pub mod system;
pub mod tenants;
