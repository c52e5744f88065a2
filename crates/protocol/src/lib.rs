//! Wire types of the Cycles Protocol. A value of any type here has passed validation.

pub mod admin;
mod allowance_scope;
mod amount;
mod bounded;
mod calendar;
mod error;
mod evidence;
mod metadata;
pub mod money;
mod page;
mod parse;
mod query;
mod requests;
mod responses;
mod schemas;
mod scope;
mod subject;
mod time;
mod wire;

pub use allowance_scope::*;
pub use amount::*;
pub use bounded::*;
pub use calendar::*;
pub use error::*;
pub use evidence::*;
pub use metadata::*;
pub use page::*;
pub use parse::*;
pub use query::*;
pub use requests::*;
pub use responses::*;
pub use schemas::*;
pub use scope::*;
pub use subject::*;
pub use time::*;
