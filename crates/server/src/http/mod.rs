//! What every request goes through, on either port.

mod call;
mod correlation;
mod extract;
mod failure_limits;
mod front_end;
mod listener;
mod memory;
mod openapi;
mod port;
mod rate_limit;
mod reply;
mod room;
mod routes;
mod socket;

pub(crate) use call::{Call, Principal};
pub(crate) use extract::{Body, Id, Ids, OptionalBody, Query, RawBody};
pub(crate) use failure_limits::FailureLimits;
pub(crate) use front_end::FrontEnd;
pub use front_end::Loopback;
pub(crate) use listener::serve;
pub(crate) use memory::Memory;
pub(crate) use openapi::{Described, Operation};
pub use port::Plane;
pub(crate) use port::Port;
pub(crate) use rate_limit::RateLimiter;
pub(crate) use reply::{Answer, Failure, Json};
pub(crate) use room::SMALL_BODY;
pub(crate) use routes::{Caller, Routes};
