use std::sync::Mutex;
use std::{fmt, thread};

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use cyclesd_protocol::{EvidenceId, EvidenceRef};
use sha2::{Digest, Sha256};

use crate::{SCHEMA_VERSION, canonical};

/// Fewer take less time to sign than a thread takes to start.
const WORTH_A_THREAD: usize = 8;

/// A signed envelope, as it is stored and served.
#[derive(Clone, Debug)]
pub struct Envelope {
    pub evidence_id: EvidenceId,
    pub issued_at_ms: i64,
    pub signer_did: String,
    pub body: String,
}

/// An envelope that has its id, which is all that an answer needs, and no signature yet.
#[derive(Debug)]
pub struct Draft {
    envelope: Envelope,
    signature_at: usize,
}

impl Draft {
    pub fn evidence_id(&self) -> EvidenceId {
        self.envelope.evidence_id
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
    pub fn draft(&self, artifact: &str, payload: &str, trace_id: &str, issued_at_ms: i64) -> Draft {
        let Self { quoted_server_id, signer_did, .. } = self;
        let opening = format!(r#"{{"artifact_type":"{artifact}","evidence_id":""#);
        let middle = format!(
            r#"","issued_at_ms":{issued_at_ms},"payload":{{"{artifact}":{payload}}},"schema_version":"{SCHEMA_VERSION}","server_id":{quoted_server_id},"signature":""#
        );
        let closing = format!(r#"","signer_did":"{signer_did}","trace_id":"{trace_id}"}}"#);
        let hash = Sha256::new_with_prefix(&opening).chain_update(&middle).chain_update(&closing);
        let evidence_id: EvidenceId = hash.finalize().into();
        let body = [&*opening, &hex::encode(evidence_id), &middle, &closing].concat();
        let (signature_at, signer_did) = (body.len() - closing.len(), signer_did.clone());
        Draft { envelope: Envelope { evidence_id, issued_at_ms, signer_did, body }, signature_at }
    }

    /// Signs on another thread while `work` runs on this one, which then signs what is left.
    pub fn sign_during<T>(
        &self,
        mut drafts: Vec<Draft>,
        work: impl FnOnce() -> T,
    ) -> (Vec<Envelope>, T) {
        let shared = drafts.len() >= WORTH_A_THREAD;
        let waiting = Mutex::new(drafts.iter_mut());
        let next = || waiting.lock().expect("taking a draft cannot panic").next();
        let sign_the_rest = || {
            while let Some(Draft { envelope: Envelope { body, .. }, signature_at }) = next() {
                let signature = hex::encode(self.key.sign(body.as_bytes()));
                body.insert_str(*signature_at, &signature);
            }
        };
        let done = thread::scope(|scope| {
            if shared {
                // If it cannot start, this thread signs them all.
                drop(thread::Builder::new().name("sign".into()).spawn_scoped(scope, sign_the_rest));
            }
            let done = work();
            sign_the_rest();
            done
        });
        (drafts.into_iter().map(|signed| signed.envelope).collect(), done)
    }
}

impl fmt::Debug for Notary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Notary({})", self.signer_did)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_draft_is_signed_once_by_whichever_thread() {
        let notary = Notary::new("https://cycles.example.com/v1", &[1; 32]);
        for count in [0, WORTH_A_THREAD - 1, 200] {
            let draft = |at| notary.draft("decide", "{}", "trace", at as i64);
            let (envelopes, ()) = notary.sign_during((0..count).map(draft).collect(), || ());
            let issued = |it: &Envelope| crate::verify(it.body.as_bytes()).unwrap().issued_at_ms;
            assert!(envelopes.iter().map(issued).eq(0..count as i64));
        }
    }
}
