//! Checking a secret against the bcrypt hash that the reference kept, which happens once for each
//! key. A check takes a quarter of a second of CPU, so each is rationed.

use std::sync::Arc;
use std::time::Duration;

use cyclesd_ledger::hash_secret;
use cyclesd_protocol::{ApiError, MINUTE_MS};
use cyclesd_store::imported_keys::{self, ImportedKey};
use cyclesd_store::{Store, Tx};
use foldhash::HashMap;
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, timeout_at};

/// How much of a secret the reference keeps in the clear. Without it, a guess costs no check.
const PREFIX_LENGTH: usize = 14;

/// bcrypt ignores whatever follows.
const MOST_BYTES: usize = 72;

const WRONG_GUESSES_A_MINUTE: usize = 3;

/// Leaves time for the check itself within the five seconds that the SDKs wait.
const PATIENCE: Duration = Duration::from_secs(3);

pub(super) fn prefix_of(secret: &[u8]) -> Option<&str> {
    let fit = secret.len() <= MOST_BYTES && secret.iter().all(u8::is_ascii_graphic);
    str::from_utf8(secret.get(..PREFIX_LENGTH).filter(|_| fit)?).ok()
}

/// The secrets that were tried under one prefix.
#[derive(Default)]
struct Guesses {
    right: Option<[u8; 32]>,
    wrong: Vec<[u8; 32]>,
    /// When `wrong` starts over.
    until_ms: i64,
}

pub(super) struct Adoptions {
    store: Store,
    cores: Semaphore,
    /// Only prefixes of imported keys get an entry, which bounds it.
    guesses: parking_lot::Mutex<HashMap<String, Arc<Mutex<Guesses>>>>,
}

impl Adoptions {
    pub fn new(store: Store) -> Arc<Self> {
        let cores = std::thread::available_parallelism().map_or(1, |all| (all.get() / 2).max(1));
        Arc::new(Self { store, cores: Semaphore::new(cores), guesses: Default::default() })
    }

    /// Whether the secret is that of one of `candidates`, which share its prefix. If so, the store
    /// now knows the key by our own hash. A secret that could not be checked yet is a 503, never a
    /// refusal, since it may be the right one.
    pub async fn adopt(
        self: &Arc<Self>,
        secret: &[u8],
        candidates: Vec<ImportedKey>,
    ) -> Result<bool, ApiError> {
        // Detached, so that a caller who hangs up neither wastes the check nor escapes its count.
        let attempt = tokio::spawn(self.clone().attempt(secret.to_vec(), candidates));
        attempt.await.unwrap_or_else(|_| Err(busy()))
    }

    async fn attempt(
        self: Arc<Self>,
        secret: Vec<u8>,
        candidates: Vec<ImportedKey>,
    ) -> Result<bool, ApiError> {
        let (secret_hash, deadline) = (hash_secret(&secret), Instant::now() + PATIENCE);
        let Some(first) = candidates.first() else { return Ok(false) };
        let guesses = self.guesses.lock().entry(first.key_prefix.clone()).or_default().clone();
        let mut guesses = timeout_at(deadline, guesses.lock()).await.map_err(|_| busy())?;
        let now_ms = self.store.clock().now_ms();
        if guesses.right == Some(secret_hash) || guesses.wrong.contains(&secret_hash) {
            return Ok(guesses.right == Some(secret_hash));
        }
        if !(guesses.until_ms - MINUTE_MS..guesses.until_ms).contains(&now_ms) {
            (guesses.wrong, guesses.until_ms) = (Vec::new(), now_ms + MINUTE_MS);
        }
        if guesses.wrong.len() >= WRONG_GUESSES_A_MINUTE {
            let message = "Too many wrong secrets have been tried for this imported API key";
            return Err(ApiError::unavailable(message).retry_after(guesses.until_ms - now_ms));
        }

        let core = timeout_at(deadline, self.cores.acquire()).await.map_err(|_| busy())?;
        let check = tokio::task::spawn_blocking(move || {
            let matches = |key: &ImportedKey| bcrypt::verify(&secret, &key.bcrypt_hash);
            candidates.into_iter().find(|key| matches(key).unwrap_or(false))
        });
        let found = check.await.map_err(|_| busy())?;
        drop(core);
        let Some(key) = found else {
            guesses.wrong.push(secret_hash);
            return Ok(false);
        };
        let adopt =
            move |tx: Tx| async move { imported_keys::adopt(&tx, &key, &secret_hash).await };
        self.store.write(adopt).await?;
        guesses.right = Some(secret_hash);
        Ok(true)
    }
}

fn busy() -> ApiError {
    ApiError::unavailable("Imported API keys are being checked for their first use; retry")
}
