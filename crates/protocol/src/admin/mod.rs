//! Wire types of the governance plane.

mod allowances;
mod audit;
mod budgets;
mod bulk;
mod charges;
mod edit;
mod event_scopes;
mod events;
mod explain;
mod keys;
mod lists;
mod overview;
mod policies;
mod tenants;
mod usage;
mod webhooks;

pub use allowances::*;
pub use audit::*;
pub use budgets::*;
pub use bulk::*;
pub use charges::*;
pub use edit::*;
pub use event_scopes::*;
pub use events::*;
pub use explain::*;
pub use keys::*;
pub use lists::*;
pub use overview::*;
pub use policies::*;
pub use tenants::*;
pub use usage::*;
pub use webhooks::*;
