//! The budget rules: `(state, command, now) -> (changes, reply)`, with no I/O and no clock.
//!
//! The caller loads what a tenant's commands need into a [`Book`], applies them in order and
//! stores the book's [`Changes`].

mod access;
mod attest;
mod book;
mod budget;
mod charge;
mod command;
mod commit;
mod direct_event;
mod events;
mod expire;
mod extend;
mod fund;
mod idempotency;
mod release;
mod report;
mod reservation;
mod reserve;
mod throttle;

pub use access::{Credential, Need, TenantRules, hash_secret};
pub use attest::Witness;
pub use book::{Book, Changes, Spend, Terms};
pub use budget::{Budget, Figures};
pub use command::{Command, Intent, Operation, Outcome, Reply, Success};
pub use direct_event::DirectEvent;
pub use events::Occurrence;
pub use idempotency::{Answer, Fingerprint, Idempotency, Namespace};
pub use report::{Repeats, Tally};
pub use reservation::{Attached, Attachment, Hold, Reservation};
pub use throttle::Throttle;
