//! What in a store depends on secrets that are kept outside it.

use crate::{Result, Tx, system};

/// The fingerprint of the key that its webhook secrets are encrypted with, if it has any.
pub async fn encryption_key_in_use(tx: &Tx) -> Result<Option<String>> {
    let unused = tx.query::<i64>("SELECT 1 FROM subscriptions LIMIT 1", &[]).await?.is_empty();
    if unused { Ok(None) } else { system::key_fingerprint(tx).await }
}

/// Lets the store take a new encryption key. Its subscriptions wait for new secrets.
pub fn forget_encryption_key(tx: &Tx) -> Result<()> {
    tx.execute("UPDATE subscriptions SET status = 'PAUSED' WHERE status = 'ACTIVE'", &[])?;
    tx.execute("UPDATE subscriptions SET signing_secret = '', headers = '{}'", &[])?;
    tx.execute("UPDATE system_state SET encryption_key_fingerprint = NULL", &[])
}
