//! Wire types of the Cycles Protocol. A value of any type here has passed validation.

pub mod admin;
mod amount;
mod bounded;
mod error;
mod metadata;
mod parse;
mod query;
mod requests;
mod responses;
mod scope;
mod subject;
mod time;
mod wire;

pub use amount::*;
pub use bounded::*;
pub use error::*;
pub use metadata::*;
pub use parse::*;
pub use query::*;
pub use requests::*;
pub use responses::*;
pub use scope::*;
pub use subject::*;
pub use time::*;
