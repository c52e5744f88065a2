//! What every request goes through, on either port.

mod call;
mod correlation;
mod extract;
mod listener;
mod port;
mod reply;

pub(crate) use call::Call;
pub(crate) use extract::{Body, Id, OptionalBody, Query, RawBody};
pub(crate) use listener::serve;
pub(crate) use port::Port;
pub(crate) use reply::{Answer, Failure, Json};
