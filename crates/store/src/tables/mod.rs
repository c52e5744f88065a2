//! The queries, one module for each kind of row.

pub mod answers;
pub mod audit;
pub mod budgets;
pub mod changes;
pub mod holds;
pub mod keys;
pub mod reservations;
pub mod retention;
pub mod tenants;
