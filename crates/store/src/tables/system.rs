//! The one row that stands for everything that is no tenant's. Whoever needs both takes its lock
//! before any tenant's.

use cyclesd_protocol::admin::WebhookSecurity;

use crate::{Lock, Result, Rows, Tx, params};

pub fn lock(tx: &Tx) -> Result<()> {
    tx.execute(&["SELECT id FROM system_state", tx.locking(Lock::Wait)].concat(), &[])
}

/// Rises with each change to a system subscription or a signing key.
pub fn version(tx: &Tx) -> Rows<i64> {
    tx.query("SELECT version FROM system_state WHERE id = 1", &[])
}

pub(crate) fn raise_version(tx: &Tx) -> Result<()> {
    tx.execute("UPDATE system_state SET version = version + 1 WHERE id = 1", &[])
}

pub fn webhook_security(tx: &Tx) -> impl Future<Output = Result<WebhookSecurity>> + use<> {
    let stored =
        tx.query::<Option<_>>("SELECT webhook_security FROM system_state WHERE id = 1", &[]);
    async { Ok(stored.await?.pop().flatten().unwrap_or_default()) }
}

pub fn set_webhook_security(tx: &Tx, security: &WebhookSecurity) -> Result<()> {
    tx.execute("UPDATE system_state SET webhook_security = ?1 WHERE id = 1", params![security])
}

pub async fn key_fingerprint(tx: &Tx) -> Result<Option<String>> {
    let sql = "SELECT encryption_key_fingerprint FROM system_state WHERE id = 1";
    Ok(tx.query::<Option<_>>(sql, &[]).await?.pop().flatten())
}

/// Does nothing if there is one already.
pub fn adopt_key_fingerprint(tx: &Tx, fingerprint: &str) -> Result<()> {
    let sql = "UPDATE system_state SET encryption_key_fingerprint = ?1
               WHERE id = 1 AND encryption_key_fingerprint IS NULL";
    tx.execute(sql, params![fingerprint])
}

/// The last minute whose activity has been judged.
pub async fn watched_minute(tx: &Tx) -> Result<i64> {
    Ok(tx.query("SELECT watched_minute FROM system_state WHERE id = 1", &[]).await?[0])
}

/// False if another replica has moved on from `previous` first.
pub async fn claim_minute(tx: &Tx, previous: i64, minute: i64) -> Result<bool> {
    let sql = "UPDATE system_state SET watched_minute = ?2 WHERE id = 1 AND watched_minute = ?1 RETURNING 1";
    Ok(!tx.query::<i64>(sql, params![previous, minute]).await?.is_empty())
}
