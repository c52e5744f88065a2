//! Sending events to subscribers, at least once.

mod attempt;
mod bookkeeping;
mod dispatcher;
mod exchange;
mod guard;
mod sender;
mod vault;

pub use bookkeeping::lifecycle;
pub use dispatcher::Dispatcher;
pub use guard::Guard;
pub use sender::{RESERVED_HEADERS, Senders};
pub use vault::Vault;
