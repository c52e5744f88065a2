use std::collections::BTreeMap;

use aws_lc_rs::signature::{ED25519, UnparsedPublicKey};
use hex::FromHex;
use serde::Deserialize;
use serde::de::IgnoredAny;
use sha2::{Digest, Sha256};

use crate::canonical::Json;
use crate::{SCHEMA_VERSION, canonical};

#[derive(Debug, thiserror::Error)]
pub enum Invalid {
    #[error("not an evidence envelope")]
    Malformed(#[from] serde_json::Error),
    #[error("schema_version is not {SCHEMA_VERSION}")]
    UnknownVersion,
    #[error("the payload is not the one that artifact_type names")]
    WrongPayload,
    #[error("signer_did is not a public key in 64 hex digits; the did:cycles form is not resolved")]
    UnknownSigner,
    #[error("evidence_id is not the hash of the content: the envelope has been changed")]
    WrongId,
    #[error("the signature is not signer_did's signature of this content")]
    WrongSignature,
}

/// What an envelope says of itself, once its id and signature hold. Whether the signer speaks for
/// the server is another question, which the server's published keys answer.
#[derive(Debug, Deserialize)]
pub struct Verified {
    schema_version: String,
    pub artifact_type: String,
    pub server_id: String,
    pub signer_did: String,
    pub issued_at_ms: i64,
    pub evidence_id: String,
    signature: String,
    payload: BTreeMap<String, IgnoredAny>,
}

pub fn verify(json: &[u8]) -> Result<Verified, Invalid> {
    let claims: Verified = serde_json::from_slice(json)?;
    if claims.schema_version != SCHEMA_VERSION {
        return Err(Invalid::UnknownVersion);
    }
    if !claims.payload.keys().eq([&claims.artifact_type]) {
        return Err(Invalid::WrongPayload);
    }
    // Readers disagree on which of two members of one name counts, so `Json` admits none.
    let Json::Object(mut envelope) = serde_json::from_slice(json)? else {
        return Err(Invalid::Malformed(serde::de::Error::custom("it is not an object")));
    };
    envelope.insert("signature".into(), Json::Text(String::new()));
    let signed = canonical(&envelope)?;
    envelope.insert("evidence_id".into(), Json::Text(String::new()));
    if hex::encode(Sha256::digest(canonical(&envelope)?)) != claims.evidence_id {
        return Err(Invalid::WrongId);
    }
    let signer = <[u8; 32]>::from_hex(&claims.signer_did).map_err(|_| Invalid::UnknownSigner)?;
    let signature = hex::decode(&claims.signature).map_err(|_| Invalid::WrongSignature)?;
    let checked = UnparsedPublicKey::new(&ED25519, signer).verify(signed.as_bytes(), &signature);
    checked.map(|()| claims).map_err(|_| Invalid::WrongSignature)
}
