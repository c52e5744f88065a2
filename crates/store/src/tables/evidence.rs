use cyclesd_evidence::Envelope;
use cyclesd_protocol::{EvidenceId, SigningKey};

use crate::record::{Record, record};
use crate::{Error, Result, Rows, Tx, params, system};

struct Stored {
    id_prefix: i64,
    issued_at_ms: i64,
    evidence_id: EvidenceId,
    signer_did: String,
    /// In LZ4, which halves it. Whole, most envelopes would take a page each.
    body: Vec<u8>,
}

record!(Stored in "evidence" { id_prefix, issued_at_ms, evidence_id, signer_did, body });

record!(SigningKey in "signing_keys" { nbf_ms, exp_ms, signer_did, kid });

/// The start of an id makes a narrower index.
fn prefix_of(id: &EvidenceId) -> i64 {
    i64::from_be_bytes(std::array::from_fn(|index| id[index]))
}

pub fn insert(tx: &Tx, envelopes: &[Envelope]) -> Result<()> {
    let stored = envelopes.iter().map(|envelope| Stored {
        id_prefix: prefix_of(&envelope.evidence_id),
        issued_at_ms: envelope.issued_at_ms,
        evidence_id: envelope.evidence_id,
        signer_did: envelope.signer_did.clone(),
        body: lz4_flex::block::compress_prepend_size(envelope.body.as_bytes()),
    });
    tx.insert_many(&stored.collect::<Vec<_>>())
}

pub async fn get(tx: &Tx, id: &EvidenceId) -> Result<Option<Envelope>> {
    let sql = Stored::select("WHERE id_prefix = ?1 AND evidence_id = ?2");
    let found = tx.query(&sql, params![prefix_of(id), id]).await?.pop();
    let Some(Stored { issued_at_ms, evidence_id, signer_did, body, .. }) = found else {
        return Ok(None);
    };
    let body =
        lz4_flex::block::decompress_size_prepended(&body).ok().and_then(|it| it.try_into().ok());
    let body = body.ok_or_else(|| Error::Fault("a stored envelope is unreadable".into()))?;
    Ok(Some(Envelope { evidence_id, issued_at_ms, signer_did, body }))
}

/// Whether the key signed a stored envelope before that time. It reads all that are older.
pub async fn signed_before(tx: &Tx, signer_did: &str, before_ms: i64) -> Result<bool> {
    let sql = "SELECT 1 FROM evidence WHERE issued_at_ms < ?1 AND signer_did = ?2 LIMIT 1";
    Ok(!tx.query::<i64>(sql, params![before_ms, signer_did]).await?.is_empty())
}

/// Oldest first.
pub fn signing_keys(tx: &Tx) -> Rows<SigningKey> {
    tx.query(&SigningKey::select("ORDER BY nbf_ms"), &[])
}

pub fn set_signing_keys(tx: &Tx, keys: &[SigningKey]) -> Result<()> {
    tx.execute("DELETE FROM signing_keys", &[])?;
    tx.insert_many(keys)?;
    system::raise_version(tx)
}
