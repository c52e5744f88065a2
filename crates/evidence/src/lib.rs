//! CyclesEvidence: signed records of what the server decided, which anyone can verify offline.
//!
//! An envelope's id is the SHA-256 of its RFC 8785 form with `evidence_id` and `signature` empty.
//! The Ed25519 signature covers that form again, with the id filled in.

mod notary;
mod verify;

pub use notary::{Envelope, Notary};
pub use verify::{Invalid, Verified, verify};

const SCHEMA_VERSION: &str = "cycles-evidence/v0.1";

/// RFC 8785 reads every number as a double, so integers above 2^53 are rounded. It has no form for
/// those beyond a double's range.
pub fn canonical(value: &impl serde::Serialize) -> serde_json::Result<String> {
    serde_json_canonicalizer::to_string(value)
}
