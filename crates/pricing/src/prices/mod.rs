//! What models cost: the table, and an operator's own prices.

mod kind;
mod model;
mod overrides;
mod table;

pub use kind::Kind;
pub(crate) use kind::Tokens;
pub use model::{Card, Model, Tier};
pub(crate) use model::{Exact, MAX_PRICE};
pub use overrides::{Dollars, Override};
pub use table::{Table, TableError};
