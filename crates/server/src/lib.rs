//! The two HTTP APIs, the batching writer behind them, and background work.

mod actuator;
mod admin;
mod app;
mod auth;
mod background;
mod demo;
mod events;
mod evidence;
mod http;
mod log;
mod metrics;
mod runtime;
mod server;
mod settings;
mod webhooks;
mod writer;

pub use auth::random_secret;
pub use auth::sessions::SESSION_LIFETIME_MS;
pub use http::{Loopback, Plane};
pub use server::{Server, StartError};
pub use settings::{AuditSettings, EvidenceSettings, Settings, WebhookSettings};
pub use webhooks::Vault;
