//! CyclesEvidence: signed records of what the server decided, which anyone can verify offline.
//!
//! An envelope's id is the SHA-256 of its RFC 8785 form with `evidence_id` and `signature` empty.
//! The Ed25519 signature covers that form again, with the id filled in.

mod canonical;
mod notary;
mod verify;

pub use canonical::canonical;
pub use notary::{Envelope, Notary};
pub use verify::{Invalid, Verified, verify};

const SCHEMA_VERSION: &str = "cycles-evidence/v0.1";
