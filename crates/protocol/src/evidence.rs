//! How responses point to signed evidence, and how its keys are published.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// The SHA-256 of an envelope.
pub type EvidenceId = [u8; 32];

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EvidenceRef {
    pub evidence_id: String,
    pub cycles_evidence_url: String,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReservationEvidence {
    pub reserve: Option<EvidenceRef>,
    pub commit: Option<EvidenceRef>,
    pub release: Option<EvidenceRef>,
}

/// A public key, and the time in which it signed. The end is exclusive.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct SigningKey {
    pub signer_did: String,
    #[serde(default)]
    pub kid: String,
    pub nbf_ms: i64,
    pub exp_ms: Option<i64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Jwks {
    pub keys: Vec<Jwk>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Jwk {
    pub kty: String,
    pub crv: String,
    pub alg: String,
    pub x: String,
    pub kid: String,
    pub cycles_nbf_ms: i64,
    pub cycles_exp_ms: Option<i64>,
    pub status: String,
}
