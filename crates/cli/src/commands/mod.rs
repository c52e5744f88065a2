//! A file for each command.

pub mod agent;
pub mod allowance;
pub mod audit;
pub mod budget;
pub mod events;
pub mod explain;
mod in_flight;
pub mod key;
pub mod policy;
pub mod reservation;
pub mod tenant;
pub mod usage;
pub mod webhook;
