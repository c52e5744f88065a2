//! The API's operations on `protocol`'s types. Each method of [`Client`] makes a [`Call`], which is
//! sent when it is awaited.

mod call;
mod cuts;
mod error;
mod month;
mod operations;
mod periods;
mod statement;
mod stops;

use std::sync::Arc;

pub use call::Call;
pub use cuts::effect_of_cut;
pub use error::{Error, Refusal, Result};
pub use futures_util::future::BoxFuture;
pub use month::Month;
pub use periods::{parse_period, spoken_period};
pub use statement::{BillingPeriod, Statement, StatementLine, StatementQuery};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    Runtime,
    Admin,
}

/// Its URI is a path and a query.
pub type Request = http::Request<Vec<u8>>;

/// A way to one server, as one caller.
pub trait Transport: Send + Sync {
    /// Adds the caller's key, and returns the answer's status and body, whatever they are.
    fn send(&self, port: Port, request: Request) -> BoxFuture<'_, Result<(u16, Vec<u8>)>>;
}

#[derive(Clone)]
pub struct Client {
    pub transport: Arc<dyn Transport>,
    /// Whether the caller is an operator, who has other paths to events and webhooks than a tenant.
    pub is_admin: bool,
}
