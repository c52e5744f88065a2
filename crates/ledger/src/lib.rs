//! The budget rules: `(state, command, now) -> (changes, reply)`, with no I/O and no clock.
//!
//! The caller loads what a tenant's commands need into a [`Book`], applies them in order and
//! stores the book's [`Changes`].

mod access;
mod allowance;
mod attest;
mod book;
mod budget;
mod charge;
mod command;
mod commit;
mod direct_event;
mod events;
mod expire;
mod explain;
mod extend;
mod fund;
mod idempotency;
mod ledgers;
mod period;
mod policy;
mod rate_limit;
mod release;
mod report;
mod reservation;
mod reserve;
mod room;
mod storage;
mod throttle;
mod usage;
mod window;

pub use access::{Credential, Need, TenantRules, hash_secret};
pub use allowance::Grant;
pub use attest::Witness;
pub use book::{Book, Changes, Spend, Terms};
pub use budget::{Budget, Figures};
pub use command::{Command, Intent, Operation, Outcome, Reply, Success};
pub use direct_event::DirectEvent;
pub use events::Occurrence;
pub use idempotency::{Answer, Fingerprint, Idempotency, Namespace};
pub use period::Parked;
pub use policy::Policies;
pub use report::{Repeats, Tally};
pub use reservation::{Attached, Attachment, Hold, Reservation};
pub use room::Room;
pub use throttle::Throttle;
pub use usage::{Refusal, Tokens, Usage};
pub use window::{Slice, Window};
