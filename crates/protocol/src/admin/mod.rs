//! Wire types of the governance plane.

mod audit;
mod budgets;
mod keys;
mod tenants;

pub use audit::*;
pub use budgets::*;
pub use keys::*;
pub use tenants::*;
