//! Wire types of the governance plane.

mod audit;
mod budgets;
mod bulk;
mod events;
mod keys;
mod lists;
mod overview;
mod policies;
mod tenants;
mod webhooks;

pub use audit::*;
pub use budgets::*;
pub use bulk::*;
pub use events::*;
pub use keys::*;
pub use lists::*;
pub use overview::*;
pub use policies::*;
pub use tenants::*;
pub use webhooks::*;
