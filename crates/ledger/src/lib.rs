//! The budget rules: `(state, actor, command, now) -> (changes, events, reply)`, with no I/O and no
//! clock.
//!
//! The caller loads what a tenant's commands need into a [`Book`], applies them in order and
//! stores the book's [`Changes`].

mod access;
mod admin;
mod allowance;
mod apply;
mod attest;
mod audit;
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
mod grant;
mod idempotency;
mod imported;
mod journal;
mod labels;
mod ledgers;
mod operation;
mod period;
mod policy;
mod rate_limit;
mod release;
mod replay;
mod report;
mod reservation;
mod reserve;
mod room;
mod storage;
mod throttle;
mod unbooked;
mod window;

pub use access::{Actor, Credential, Need, TenantRules, hash_secret};
pub use admin::*;
pub use allowance::{Allowances, Edition};
pub use apply::{Needs, Outcome, Reply, Success};
pub use attest::Witness;
pub use audit::AuditNote;
pub use book::{Book, Changes, Spend, Terms};
pub use budget::{Budget, Figures};
pub use command::Command;
pub use direct_event::DirectEvent;
pub use events::Occurrence;
pub use grant::Grant;
pub use idempotency::{Answer, Fingerprint, Idempotency, Namespace};
pub use journal::{Call, Cost, LineItem, Tokens};
pub use labels::Labels;
pub use operation::{Intent, Operation, Upkeep};
pub use period::Parked;
pub use policy::Policies;
pub use report::{EventThrottle, Tally};
pub use reservation::{Attached, Attachment, Hold, Reservation};
pub use room::Room;
pub use throttle::Throttle;
pub use unbooked::{Fate, Unbooked};
pub use window::{Counter, Slice, Window};
