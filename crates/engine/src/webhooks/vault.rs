//! Signing secrets and header values at rest: `enc:` and the base64 of a nonce, AES-256-GCM
//! ciphertext and its tag, as the reference stores them.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cyclesd_store::{Store, Tx, system};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::StartError;

pub struct Vault {
    key: LessSafeKey,
    fingerprint: String,
}

impl Vault {
    pub fn new(key: &[u8; 32]) -> Self {
        let digest = Sha256::new_with_prefix("cyclesd webhook key:").chain_update(key).finalize();
        let key = UnboundKey::new(&AES_256_GCM, key).expect("a 256-bit key");
        Self { key: LessSafeKey::new(key), fingerprint: hex::encode(&digest[..8]) }
    }

    /// Tells keys apart, and reveals nothing of them.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    pub fn seal(&self, secret: &str) -> String {
        let (nonce, mut sealed) = (rand::random::<[u8; NONCE_LEN]>(), secret.as_bytes().to_vec());
        self.key
            .seal_in_place_append_tag(
                Nonce::assume_unique_for_key(nonce),
                Aad::empty(),
                &mut sealed,
            )
            .expect("a secret is far below the cipher's limit");
        format!("enc:{}", BASE64_STANDARD.encode([&nonce[..], &sealed].concat()))
    }

    /// Keeps `stored` if it holds this secret already, so that sending it again changes nothing.
    pub fn reseal(&self, secret: &str, stored: &str) -> String {
        let same = self.open(stored).is_some_and(|known| known.ct_eq(secret.as_bytes()).into());
        if same { stored.into() } else { self.seal(secret) }
    }

    pub fn open(&self, stored: &str) -> Option<Vec<u8>> {
        let mut bytes = BASE64_STANDARD.decode(stored.strip_prefix("enc:")?).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let secret =
            self.key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), sealed);
        Some(secret.ok()?.to_vec())
    }

    /// The first server on a store sets its key, and every later one must have the same.
    pub(crate) async fn check_key(&self, store: &Store) -> Result<(), StartError> {
        let given = self.fingerprint.clone();
        let stored = store.write(move |tx: Tx| async move {
            system::adopt_key_fingerprint(&tx, &given)?;
            system::key_fingerprint(&tx).await
        });
        match stored.await? {
            Some(stored) if stored != self.fingerprint => Err(StartError::Setting(format!(
                "the webhook encryption key (fingerprint {}) is not the one that this store's secrets are \
             encrypted with ({stored}). Set WEBHOOK_SECRET_ENCRYPTION_KEY to the original key",
                self.fingerprint
            ))),
            _ => Ok(()),
        }
    }
}
