//! Finding a tenant's key by its secret.

use std::sync::Arc;

use cyclesd_ledger::{Credential, hash_secret};
use cyclesd_protocol::ApiError;
use cyclesd_protocol::admin::KeyStatus;
use cyclesd_store::imported_keys::{self, ImportedKey};
use cyclesd_store::{Store, keys};
use foldhash::HashMap;
use parking_lot::RwLock;

use super::imported::{self, Adoptions};

const MOST_CACHED: usize = 100_000;

/// The key as it is now, if there is one, and the store's time.
type Current = (Option<Arc<Credential>>, i64);

pub struct Credentials {
    store: Store,
    cache: RwLock<HashMap<[u8; 32], Arc<Credential>>>,
    adoptions: Arc<Adoptions>,
}

impl Credentials {
    pub fn new(store: Store) -> Self {
        Self { adoptions: Adoptions::new(store.clone()), store, cache: RwLock::default() }
    }

    /// The key as it was when last seen. It decides nothing until the writer has compared its
    /// version with the tenant's.
    pub fn last_seen(&self, secret_hash: &[u8; 32]) -> Option<Arc<Credential>> {
        self.cache.read().get(secret_hash).cloned()
    }

    pub async fn current(&self, secret_hash: [u8; 32]) -> Result<Current, ApiError> {
        Ok(self.read(secret_hash, None).await?.0)
    }

    /// As [`Self::current`], and also finds an imported key on its first use.
    pub async fn by_secret(&self, secret: &[u8]) -> Result<Current, ApiError> {
        let (secret_hash, prefix) = (hash_secret(secret), imported::prefix_of(secret));
        let (current, candidates) = self.read(secret_hash, prefix.map(str::to_owned)).await?;
        if !candidates.is_empty() && self.adoptions.adopt(secret, candidates).await? {
            return self.current(secret_hash).await;
        }
        Ok(current)
    }

    /// One read, so that a key that another request adopts meanwhile is seen in one of its forms.
    async fn read(
        &self,
        secret_hash: [u8; 32],
        prefix: Option<String>,
    ) -> Result<(Current, Vec<ImportedKey>), ApiError> {
        let read = self.store.read(move |tx| async move {
            let (found, now_ms) = (keys::credentials(&tx, [&secret_hash]), tx.now_ms());
            let found = found.await?.pop();
            let candidates = match prefix.filter(|_| found.is_none()) {
                Some(prefix) => imported_keys::with_prefix(&tx, &prefix).await?,
                None => Vec::new(),
            };
            Ok((found, candidates, now_ms.await?))
        });
        let (found, candidates, now_ms) = read.await?;
        Ok(((found.map(|key| self.remember(key)), now_ms), candidates))
    }

    /// A revoked key is forgotten, so that its holder takes no room in the tenant's queue.
    pub fn remember(&self, credential: Credential) -> Arc<Credential> {
        let credential = Arc::new(credential);
        let mut cache = self.cache.write();
        if cache.len() >= MOST_CACHED {
            cache.clear();
        }
        match credential.status {
            KeyStatus::Active => cache.insert(credential.secret_hash, credential.clone()),
            _ => cache.remove(&credential.secret_hash),
        };
        credential
    }
}

pub fn unknown_key() -> ApiError {
    ApiError::bad_key("KEY_NOT_FOUND", "this API key is not known".into())
}
