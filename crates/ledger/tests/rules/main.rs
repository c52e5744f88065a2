//! The budget rules, through the crate's public API: tables of cases, and a model that judges
//! random histories.

mod admission;
mod funding;
mod leases;
mod limits;
mod model;
mod overage;
mod random;
mod retries;
mod stored_format;
mod terms;
mod world;
