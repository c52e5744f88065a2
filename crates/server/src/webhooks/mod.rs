//! Sending events to subscribers, at least once.

mod attempt;
mod bookkeeping;
mod dispatcher;
mod exchange;
mod guard;
mod sender;
mod vault;

pub(crate) use bookkeeping::lifecycle;
pub(crate) use dispatcher::{Dispatcher, finish, wake, wake_due};
pub(crate) use guard::Guard;
pub(crate) use sender::{RESERVED_HEADERS, Senders};
pub use vault::Vault;
pub(crate) use vault::check_key;
