//! The two HTTP APIs: routes and sign-in. What they ask for is done by the engine.

mod actuator;
mod admin;
mod app;
mod auth;
mod demo;
mod evidence;
mod failures;
mod http;
mod metrics;
mod ownership;
mod runtime;
mod server;
mod settings;

pub use auth::sessions::SESSION_LIFETIME_MS;
pub use cyclesd_engine::{
    AuditSettings, EngineSettings, EvidenceSettings, WebhookSettings, random_secret,
};
pub use http::{Loopback, Plane};
pub use server::{Server, StartError};
pub use settings::Settings;
