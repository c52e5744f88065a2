use std::fmt;

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use cyclesd_protocol::{EvidenceId, EvidenceRef};
use sha2::{Digest, Sha256};

use crate::{SCHEMA_VERSION, canonical};

/// A signed envelope, as it is stored and served.
#[derive(Clone, Debug)]
pub struct Envelope {
    pub evidence_id: EvidenceId,
    /// The start of the id, which makes a narrower index.
    pub id_prefix: i64,
    pub issued_at_ms: i64,
    pub body: String,
}

impl Envelope {
    pub fn prefix_of(id: &EvidenceId) -> i64 {
        i64::from_be_bytes(std::array::from_fn(|index| id[index]))
    }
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
    pub fn seal(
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
        let with =
            |id: &str, signature: &str| [&*opening, id, &middle, signature, &closing].concat();

        let evidence_id: EvidenceId = Sha256::digest(with("", "")).into();
        let id = hex::encode(evidence_id);
        let body = with(&id, &hex::encode(self.key.sign(with(&id, "").as_bytes())));
        Envelope { evidence_id, id_prefix: Envelope::prefix_of(&evidence_id), issued_at_ms, body }
    }
}

impl fmt::Debug for Notary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Notary({})", self.signer_did)
    }
}
