//! Events and audit entries, written in the transaction that causes them.

mod matching;
mod outbox;

pub use matching::wants;
pub(crate) use matching::{all_triggers, utilization_levels};
pub(crate) use outbox::Published;
pub use outbox::{Outbox, delivery};
use uuid::Uuid;

/// An id that sorts by the time it was made.
pub fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", Uuid::now_v7().simple())
}

/// The millisecond, so that the indexes of these grow at one end, and then random bits. Samplers look
/// at the last seven bytes.
pub fn new_trace_id() -> Uuid {
    let [time, random] = [Uuid::now_v7(), Uuid::new_v4()].map(|it| it.as_u128());
    Uuid::from_u128(time >> 80 << 80 | random << 48 >> 48)
}
