use cyclesd_ledger::Credential;
use cyclesd_protocol::admin::ApiKey;

use crate::record::{Record, record};
use crate::{FromRow, Result, Row, Rows, ToValue, Tx, params, tenants};

record!(ApiKey in "api_keys" {
    key_id, tenant_id, secret_hash, key_prefix, name, description, permissions, scope_filter, status,
    created_at, expires_at, last_used_at, revoked_at, revoked_reason, metadata,
});

impl FromRow for Credential {
    fn from_row(row: &mut Row<'_>) -> Result<Self> {
        Ok(Self {
            key_id: row.read("api_keys.key_id")?,
            tenant_id: row.read("api_keys.tenant_id")?,
            secret_hash: row.read("api_keys.secret_hash")?,
            status: row.read("api_keys.status")?,
            expires_at: row.read("api_keys.expires_at")?,
            permissions: row.read("api_keys.permissions")?,
            scope_filter: row.read("api_keys.scope_filter")?,
            tenant_version: row.read("tenants.version")?,
            tenant_status: row.read("tenants.status")?,
        })
    }
}

pub fn credentials<'a>(
    tx: &Tx,
    secret_hashes: impl IntoIterator<Item = &'a [u8; 32]>,
) -> Rows<Credential> {
    let sql = "SELECT k.key_id, k.tenant_id, k.secret_hash, k.status, k.expires_at, k.permissions,
                      k.scope_filter, t.version, t.status
               FROM api_keys k JOIN tenants t ON t.tenant_id = k.tenant_id
               WHERE k.secret_hash = ?1";
    tx.query_each(sql, secret_hashes.into_iter().map(|hash| [hash.to_value()]))
}

pub async fn get(tx: &Tx, key_id: &str) -> Result<Option<ApiKey>> {
    Ok(tx.query(&ApiKey::select("WHERE key_id = ?1"), params![key_id]).await?.pop())
}

pub fn insert(tx: &Tx, key: &ApiKey) -> Result<()> {
    tx.insert_many(std::slice::from_ref(key))
}

pub fn update(tx: &Tx, key: &ApiKey) -> Result<()> {
    tx.replace(&["key_id"], key)?;
    tenants::raise_version(tx, &key.tenant_id)
}
