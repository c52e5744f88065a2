//! Who is signed in to the console.

use cyclesd_protocol::admin::{ActorType, TenantId};

use crate::record::{Record, record};
use crate::{Lock, Result, Tx, params, system, tenants};

pub struct Session {
    pub token_hash: [u8; 32],
    pub kind: ActorType,
    /// Tells the holders of one kind apart.
    pub holder_id: String,
    pub tenant_id: Option<TenantId>,
    pub binding: [u8; 32],
    pub expires_at_ms: i64,
}

record!(Session in "sessions" { token_hash, kind, holder_id, tenant_id, binding, expires_at_ms });

pub async fn get(tx: &Tx, token_hash: [u8; 32]) -> Result<Option<Session>> {
    Ok(tx.query(&Session::select("WHERE token_hash = ?1"), params![token_hash]).await?.pop())
}

/// Ends the oldest of its holder's sessions, so that with this one there are at most `most`.
pub async fn insert(tx: &Tx, session: Session, most: usize) -> Result<()> {
    match &session.tenant_id {
        Some(tenant_id) => drop(tenants::lock(tx, [&**tenant_id], Lock::Wait).await?),
        None => system::lock(tx)?,
    }
    let held = "FROM sessions WHERE kind = ?1 AND holder_id = ?2";
    let kept = format!("SELECT token_hash {held} ORDER BY expires_at_ms DESC LIMIT {}", most - 1);
    let sql = format!("DELETE {held} AND token_hash NOT IN ({kept})");
    tx.execute(&sql, params![session.kind, session.holder_id])?;
    tx.insert_many(&[session])
}

pub fn delete(tx: &Tx, token_hash: [u8; 32]) -> Result<()> {
    tx.execute("DELETE FROM sessions WHERE token_hash = ?1", params![token_hash])
}
