//! Finding a tenant's key by its secret.

use std::sync::Arc;

use cyclesd_ledger::{Credential, hash_secret};
use cyclesd_protocol::ApiError;
use cyclesd_protocol::admin::KeyStatus;
use cyclesd_store::{Store, imported_keys, keys};
use foldhash::HashMap;
use parking_lot::RwLock;

use super::imported::{self, Adoptions};

const MOST_CACHED: usize = 100_000;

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

    /// The key as it is now, and the store's time.
    pub async fn current(
        &self,
        secret_hash: [u8; 32],
    ) -> Result<(Option<Arc<Credential>>, i64), ApiError> {
        let read = self.store.read(move |tx| async move {
            let (found, now_ms) = (keys::credentials(&tx, [&secret_hash]), tx.now_ms());
            Ok((found.await?.pop(), now_ms.await?))
        });
        let (found, now_ms) = read.await?;
        Ok((found.map(|key| self.remember(key)), now_ms))
    }

    /// As [`Self::current`], and also finds an imported key on its first use.
    pub async fn by_secret(
        &self,
        secret: &[u8],
    ) -> Result<(Option<Arc<Credential>>, i64), ApiError> {
        let (secret_hash, prefix) = (hash_secret(secret), imported::prefix_of(secret));
        let prefix = prefix.map(str::to_owned);
        // One read, so that a key that another request adopts meanwhile is seen in one of its forms.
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
        if !candidates.is_empty() && self.adoptions.adopt(secret, candidates).await? {
            return self.current(secret_hash).await;
        }
        Ok((found.map(|key| self.remember(key)), now_ms))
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
