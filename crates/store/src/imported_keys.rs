//! Keys that came from the reference and have not been used since.

use cyclesd_protocol::admin::TenantId;

use crate::record::{Record, record};
use crate::{Lock, Result, Rows, Tx, params, tenants};

/// It has no `Debug`, to stay out of logs.
#[derive(Clone)]
pub struct ImportedKey {
    pub key_id: String,
    pub tenant_id: TenantId,
    pub key_prefix: String,
    pub bcrypt_hash: String,
}

record!(ImportedKey in "imported_keys" { key_id, tenant_id, key_prefix, bcrypt_hash });

pub fn insert(tx: &Tx, key: &ImportedKey) -> Result<()> {
    tx.insert_many(std::slice::from_ref(key))
}

pub fn with_prefix(tx: &Tx, key_prefix: &str) -> Rows<ImportedKey> {
    tx.query(&ImportedKey::select("WHERE key_prefix = ?1"), params![key_prefix])
}

/// Makes it a key like any other.
pub async fn adopt(tx: &Tx, key: &ImportedKey, secret_hash: &[u8; 32]) -> Result<()> {
    // An edit of the key writes its whole row, under this lock.
    tenants::lock(tx, [&*key.tenant_id], Lock::Wait).await?;
    let sql = "UPDATE api_keys SET secret_hash = ?2 WHERE key_id = ?1";
    tx.execute(sql, params![key.key_id, secret_hash])?;
    tx.execute("DELETE FROM imported_keys WHERE key_id = ?1", params![key.key_id])
}
