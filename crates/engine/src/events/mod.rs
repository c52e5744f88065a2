//! Events and audit entries, written in the transaction that causes them.

mod matching;
mod outbox;

pub use matching::wants;
pub(crate) use matching::{all_triggers, utilization_levels};
pub use outbox::Outbox;
pub(crate) use outbox::Published;

/// An id that sorts by the time it was made.
pub fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::now_v7().simple())
}
