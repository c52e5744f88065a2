//! What the test suites share: an HTTP client that checks every response against the protocol's
//! OpenAPI files, and scratch PostgreSQL databases.
//!
//! ```no_run
//! # async fn example() {
//! let admin = cyclesd_testkit::Client::new("http://127.0.0.1:7878", "http://127.0.0.1:7979")
//!     .with_admin_key("the-admin-key");
//! let acme = admin.provision("acme", 1_000).await;
//!
//! let id = acme.reserve("tenant:acme/agent:bot", 600).set("ttl_ms", 5_000).await.id();
//! acme.reserve("tenant:acme", 600).await.refused(409, "BUDGET_EXCEEDED");
//! acme.commit(&id, 250).await.ok();
//! assert_eq!(admin.ledger("tenant:acme").await.remaining, 750);
//! # }
//! ```
//!
//! | Variable | Effect |
//! |---|---|
//! | `CYCLESD_SPEC_DIR` | The folder of OpenAPI files. Unset, bodies are not validated |
//! | `CYCLESD_REQUIRE_SPEC` | Makes a missing `CYCLESD_SPEC_DIR` a failure |
//! | `CYCLESD_TEST_DATABASE_URL` | A superuser URL of a private PostgreSQL cluster |
//!
//! The crate depends on no other part of cyclesd, so that it judges the wire and not the types.

mod client;
mod database;
mod request;
mod response;
mod spec;

pub use client::{Client, Ledger, UNIT, amount, subject};
pub use database::ScratchDatabase;
pub use request::{Plane, Request};
pub use response::Response;
pub use serde_json::{Value, json};
pub use spec::Spec;
