//! The two HTTP APIs, the batching writer behind them, and background work.

mod actuator;
mod admin;
mod app;
mod auth;
mod demo;
mod http;
mod runtime;
mod server;
mod settings;
mod sweep;
mod writer;

pub use auth::random_secret;
pub use server::{Server, StartError};
pub use settings::Settings;
