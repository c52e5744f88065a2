//! The budget rules, through the crate's public API: tables of cases, and a model that judges
//! random histories.

mod admission;
mod funding;
mod leases;
mod limits;
#[expect(dead_code, reason = "the simulator uses more of it")]
mod oracle;
mod overage;
mod random;
mod retries;
mod stored_format;
mod world;

use oracle::terms;
