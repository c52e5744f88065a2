use cyclesd_ledger::Answer;

use crate::record::{Record, record};
use crate::{Result, Rows, ToValue, Tx};

record!(Answer in "answers" { tenant_id, key_hash, keep_until_ms, qualified_key, fingerprint, body });

pub fn by_key_hashes<'a>(tx: &Tx, hashes: impl IntoIterator<Item = &'a i64>) -> Rows<Answer> {
    let keys = hashes.into_iter().map(|hash| [hash.to_value()]);
    tx.query_each(&Answer::select("WHERE key_hash = ?1"), keys)
}

pub fn insert(tx: &Tx, answers: &[Answer]) -> Result<()> {
    tx.insert_many(answers)
}
