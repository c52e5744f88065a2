use cyclesd_ledger::Credential;
use cyclesd_protocol::admin::{ApiKey, KeyFilter, KeySort, Sort, TenantId};
use cyclesd_protocol::{Page, PageRequest, Timestamp};

use crate::list::Searched::{Id, Text};
use crate::list::{List, SortKey};
use crate::record::{Record, record};
use crate::{FromRow, Lock, Result, Row, Rows, ToValue, Tx, params, tenants};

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
    // A use may have been noted since the key was read.
    let edited = ApiKey::columns_but(&["key_id", "last_used_at"]);
    tx.update_many(&["key_id"], &edited, std::slice::from_ref(key))?;
    tenants::raise_version(tx, &key.tenant_id)
}

pub fn unrevoked_of(tx: &Tx, tenant_id: &str, limit: usize) -> Rows<ApiKey> {
    let sql = ApiKey::select("WHERE tenant_id = ?1 AND status <> 'REVOKED' LIMIT ?2");
    tx.query(&sql, params![tenant_id, limit as i64])
}

const NEWLY_EXPIRED: &str = "WHERE status = 'ACTIVE' AND expires_at < ?1";

/// The tenants that have keys past their expiry that are still stored as active.
pub fn tenants_with_expired(tx: &Tx, now_ms: i64) -> Rows<TenantId> {
    tx.query(&format!("SELECT tenant_id FROM api_keys {NEWLY_EXPIRED} LIMIT 100"), params![now_ms])
}

pub fn newly_expired(tx: &Tx, tenant_id: &str, now: Timestamp) -> Rows<ApiKey> {
    let sql = ApiKey::select(&format!("{NEWLY_EXPIRED} AND tenant_id = ?2 LIMIT 100"));
    tx.query(&sql, params![now, tenant_id])
}

/// Passes over a key that is being changed, rather than wait for it. Keeps a later use that
/// another replica has noted, but not one from when the clock was fast.
pub fn note_uses(tx: &Tx, uses: &[([u8; 32], i64)]) -> Result<()> {
    let sql = format!(
        "UPDATE api_keys SET last_used_at = ?2 WHERE key_id IN (SELECT key_id FROM api_keys
         WHERE secret_hash = ?1 AND coalesce(last_used_at, 0) NOT BETWEEN ?2 AND ?2 + 60000{})",
        tx.locking(Lock::Skip)
    );
    uses.iter().try_for_each(|(secret_hash, at_ms)| tx.execute(&sql, params![secret_hash, at_ms]))
}

pub async fn list(
    tx: &Tx,
    filter: &KeyFilter,
    sort: &Sort<KeySort>,
    page: &PageRequest,
) -> Result<Page<ApiKey>> {
    const STATUS: &str = "CASE WHEN status = 'REVOKED' THEN status
                               WHEN expires_at < ?1 THEN 'EXPIRED' ELSE 'ACTIVE' END";
    let now = Timestamp(tx.now_ms().await?);
    let mut list = List::<ApiKey>::as_of(now);
    list.filter_if("tenant_id = ?", filter.tenant_id.as_ref())
        .search(&[Text("key_id"), Text("name"), Id("key_prefix")], filter.search.as_ref());
    if let Some(status) = filter.status {
        list.require(format!("{STATUS} = '{status}'"));
    }
    let first = match sort.sort_by.unwrap_or(KeySort::CreatedAt) {
        KeySort::KeyId => None,
        KeySort::Status => Some(SortKey::of::<str>(STATUS)),
        time @ (KeySort::CreatedAt | KeySort::ExpiresAt) => Some(SortKey::of::<i64>(time.as_str())),
        column => Some(SortKey::of::<str>(column.as_str())),
    };
    let order = first.into_iter().chain([SortKey::of::<str>("key_id")]);
    Ok(list.page(tx, order, sort.direction(), page).await?.map(|key| key.as_of(now)))
}
