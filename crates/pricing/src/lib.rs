//! What a call to a model provider can cost, and what it did cost. No I/O and no clock.
//!
//! A call passes through these steps:
//!
//! 1. [`Route::of`] says whether its path is served, and whether it is free.
//! 2. [`Request::read`] finds what decides its cost, or why that has no bound.
//! 3. [`Quote::new`] prices it, and [`Quote::fit`] gives a [`Hold`] within what is left.
//! 4. [`Request::edits`] writes that hold's cap into the body.
//! 5. An [`AnswerReader`] watches the answer go by, and [`Quote::bill`] prices what it saw.
//!
//! A [`Failure`] words any refusal as the provider would.
//!
//! Money is in USD microcents. Sums are exact, and each call's is rounded up once, to a microcent.

mod answer;
mod bill;
mod failure;
mod prices;
mod quote;
mod refusal;
mod request;
mod route;
mod upstream;

pub use answer::{Answer, AnswerReader};
pub use bill::{Bill, Item, Line};
pub use failure::{ErrorReply, Failure};
pub use prices::{Card, Dollars, Kind, Model, Override, Table, TableError, Tier};
pub use quote::{Hold, Limits, MIN_LOWERED_CAP, Quote};
pub use refusal::Refusal;
pub use request::{Edit, Request};
pub use route::{Api, Endpoint, Route, forwarded_query};
pub use upstream::{CapField, Provider, Upstream};
