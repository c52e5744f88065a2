use cyclesd_evidence::Envelope;
use cyclesd_protocol::{EvidenceId, SigningKey};

use crate::record::{Record, record};
use crate::{Result, Rows, Tx, params, system};

record!(Envelope in "evidence" { id_prefix, issued_at_ms, evidence_id, body });

record!(SigningKey in "signing_keys" { nbf_ms, exp_ms, signer_did, kid });

pub fn insert(tx: &Tx, envelopes: &[Envelope]) -> Result<()> {
    tx.insert_many(envelopes)
}

pub async fn get(tx: &Tx, id: &EvidenceId) -> Result<Option<Envelope>> {
    let sql = Envelope::select("WHERE id_prefix = ?1 AND evidence_id = ?2");
    Ok(tx.query(&sql, params![Envelope::prefix_of(id), id]).await?.pop())
}

/// Whether the key signed a stored envelope before that time. It reads all that are older.
pub async fn signed_before(tx: &Tx, signer_did: &str, before_ms: i64) -> Result<bool> {
    let sql = "SELECT 1 FROM evidence WHERE issued_at_ms < ?1 AND body LIKE ?2 LIMIT 1";
    let signer = format!(r#"%"signer_did":"{signer_did}"%"#);
    Ok(!tx.query::<i64>(sql, params![before_ms, signer]).await?.is_empty())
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
