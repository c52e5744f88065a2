//! What every request goes through, on either port.

mod call;
mod correlation;
mod extract;
mod listener;
mod openapi;
mod port;
mod rate_limit;
mod reply;
mod routes;

pub(crate) use call::{Call, Principal};
pub(crate) use extract::{Body, Id, OptionalBody, Query, RawBody};
pub(crate) use listener::serve;
pub(crate) use openapi::{Described, Operation};
pub(crate) use port::{Plane, Port};
pub(crate) use rate_limit::RateLimiter;
pub(crate) use reply::{Answer, Failure, Json};
pub(crate) use routes::{Caller, Routes};
