//! Everything between the routes and the store: the writer that commits the ledger's decisions, the
//! audit log, events and their webhooks, and background work. It serves no HTTP.
//!
//! Each part uses only those before it: [`Context`], the webhook dispatcher, [`Writer`], [`Engine`].

mod activity;
mod audited;
mod background;
mod caller;
mod chore;
mod context;
mod engine;
pub mod events;
pub mod keys;
pub mod ledgers;
pub mod log;
pub mod metrics;
mod settings;
mod signing_keys;
pub mod webhooks;
mod writer;

pub use audited::Locked;
pub use caller::{Caller, Origin, Request};
pub use context::Context;
pub use engine::{Engine, StartError};
pub use keys::random_secret;
pub use settings::{AuditSettings, EngineSettings, EvidenceSettings, WebhookSettings};
pub use webhooks::Vault;
pub use writer::Writer;
