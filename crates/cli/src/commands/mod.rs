//! A file for each command.

pub mod agent;
pub mod allowance;
pub mod audit;
pub mod budget;
pub mod charges;
pub mod events;
pub mod explain;
pub mod funding;
mod in_flight;
pub mod key;
pub mod policy;
pub mod prepaid;
pub mod refund;
pub mod reservation;
mod spend;
pub mod statement;
pub mod tenant;
pub mod usage;
pub mod webhook;
