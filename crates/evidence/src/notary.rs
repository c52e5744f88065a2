use std::fmt;

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use cyclesd_protocol::{EvidenceId, EvidenceRef};
use sha2::{Digest, Sha256};

use crate::{SCHEMA_VERSION, canonical};

/// A signed envelope, as it is stored and served.
#[derive(Clone, Debug)]
pub struct Envelope {
    pub evidence_id: EvidenceId,
    pub issued_at_ms: i64,
    pub signer_did: String,
    pub body: String,
}

pub struct Notary {
    server_id: String,
    quoted_server_id: String,
    key: Ed25519KeyPair,
    signer_did: String,
}

impl Notary {
    /// `server_id` is the API's public base, with its `/v1`.
    pub fn new(server_id: &str, seed: &[u8; 32]) -> Self {
        let key = Ed25519KeyPair::from_seed_unchecked(seed).expect("any 32 bytes are a seed");
        Self {
            server_id: server_id.into(),
            quoted_server_id: canonical(&server_id).expect("a string has a canonical form"),
            signer_did: hex::encode(key.public_key()),
            key,
        }
    }

    /// The public key, in hex.
    pub fn signer_did(&self) -> &str {
        &self.signer_did
    }

    pub fn reference(&self, id: &EvidenceId) -> EvidenceRef {
        let evidence_id = hex::encode(id);
        let base = self.server_id.trim_end_matches('/');
        EvidenceRef { cycles_evidence_url: format!("{base}/evidence/{evidence_id}"), evidence_id }
    }

    /// `payload` is in canonical form already. The members around it are written in their
    /// canonical order, so that the three forms of the envelope cost one canonicalization.
    pub fn sign(
        &self,
        artifact: &str,
        payload: &str,
        trace_id: &str,
        issued_at_ms: i64,
    ) -> Envelope {
        let Self { quoted_server_id, signer_did, .. } = self;
        let opening = format!(r#"{{"artifact_type":"{artifact}","evidence_id":""#);
        let middle = format!(
            r#"","issued_at_ms":{issued_at_ms},"payload":{{"{artifact}":{payload}}},"schema_version":"{SCHEMA_VERSION}","server_id":{quoted_server_id},"signature":""#
        );
        let closing = format!(r#"","signer_did":"{signer_did}","trace_id":"{trace_id}"}}"#);
        let hash = Sha256::new_with_prefix(&opening).chain_update(&middle).chain_update(&closing);
        let evidence_id: EvidenceId = hash.finalize().into();
        let mut body = [&*opening, &hex::encode(evidence_id), &middle, &closing].concat();
        let signature = hex::encode(self.key.sign(body.as_bytes()));
        body.insert_str(body.len() - closing.len(), &signature);
        Envelope { evidence_id, issued_at_ms, signer_did: signer_did.clone(), body }
    }
}

impl fmt::Debug for Notary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Notary({})", self.signer_did)
    }
}
