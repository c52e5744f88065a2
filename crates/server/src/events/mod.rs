//! Events, written with their webhook deliveries in the transaction that causes them.

mod matching;
mod origin;
mod outbox;

pub(crate) use matching::{all_triggers, utilization_levels, wants};
pub(crate) use origin::Origin;
pub(crate) use outbox::{Outbox, Published, delivery};

/// An id that sorts by the time it was made.
pub(crate) fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::now_v7().simple())
}
