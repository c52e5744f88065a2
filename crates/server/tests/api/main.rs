//! The HTTP API, judged from outside against the protocol.
//!
//! Each test starts its own server, with a clock that moves only when the test moves it. The store
//! is SQLite, or PostgreSQL when `CYCLESD_TEST_DATABASE_URL` is set. `cyclesd_testkit` checks every
//! response against the OpenAPI files.

mod harness;
mod routes;

mod amounts;
mod authentication;
mod authorization;
mod bad_input;
mod balances;
mod budgets;
mod concurrency;
mod connections;
mod correlation;
mod denials;
mod expiry;
mod fairness;
mod funding;
mod governance;
mod idempotency;
mod keys;
mod limits;
mod listing;
mod memory;
mod missing_rows;
mod notifications;
mod on_behalf;
mod outages;
mod overage;
mod replicas;
mod reservations;
mod retention;
mod simulation;
mod storage;
mod telemetry;
mod tenants;
