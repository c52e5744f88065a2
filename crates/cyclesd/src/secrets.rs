//! The three secrets of a server. Each is given, or on SQLite generated into the data folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tempfile::NamedTempFile;

pub struct Secret<T> {
    pub variable: &'static str,
    file: &'static str,
    generate: fn() -> String,
    /// Its errors never quote the text.
    parse: fn(&str) -> anyhow::Result<T>,
}

pub const ADMIN_KEY: Secret<String> = Secret {
    variable: "ADMIN_API_KEY",
    file: "admin-api-key",
    generate: cyclesd_server::random_secret,
    parse: |key| {
        ensure!(!key.is_empty(), "the key is empty");
        // Nobody could sign in with a key that no header can carry.
        ensure!(
            key.bytes().all(|byte| matches!(byte, b' '..=b'~')),
            "the key must be one line of printable ASCII"
        );
        Ok(key.into())
    },
};

pub const PREVIOUS_ADMIN_KEY: Secret<String> =
    Secret { variable: "ADMIN_API_KEY_PREVIOUS", ..ADMIN_KEY };

pub const ENCRYPTION_KEY: Secret<[u8; 32]> = Secret {
    variable: "WEBHOOK_SECRET_ENCRYPTION_KEY",
    file: "webhook-encryption-key",
    generate: || BASE64_STANDARD.encode(rand::random::<[u8; 32]>()),
    parse: |text| {
        let key = BASE64_STANDARD.decode(text).ok().and_then(|bytes| bytes.try_into().ok());
        key.context("the key must be 32 bytes in base64, as from `openssl rand -base64 32`")
    },
};

pub const EVIDENCE_SEED: Secret<[u8; 32]> = Secret {
    variable: "EVIDENCE_SIGNING_PRIVATE_KEY_HEX",
    file: "evidence-signing-key",
    generate: || hex::encode(rand::random::<[u8; 32]>()),
    parse: |text| {
        let seed = hex::decode(text).ok().and_then(|bytes| bytes.try_into().ok());
        seed.context("the seed must be 64 hex digits, as from `openssl rand -hex 32`")
    },
};

impl<T> Secret<T> {
    pub fn path(&self, folder: &Path) -> PathBuf {
        folder.join(self.file)
    }

    /// A blank value is none, since Compose passes an unset variable on as an empty one.
    pub fn given(&self, text: Option<&str>) -> anyhow::Result<Option<T>> {
        text.map(str::trim)
            .filter(|text| !text.is_empty())
            .map(self.parse)
            .transpose()
            .context(self.variable)
    }

    pub fn read(&self, folder: &Path) -> anyhow::Result<Option<T>> {
        let path = self.path(folder);
        let secret = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => Err(error.into()),
            Ok(text) => (self.parse)(text.trim_start_matches('\u{feff}').trim()),
        };
        secret.map(Some).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn or_generated(&self, given: Option<T>, folder: &Path) -> anyhow::Result<T> {
        if let Some(secret) = given.map_or_else(|| self.read(folder), |given| Ok(Some(given)))? {
            return Ok(secret);
        }
        let (text, path) = ((self.generate)(), self.path(folder));
        save(folder, &path, &text).with_context(|| format!("cannot write {}", path.display()))?;
        (self.parse)(&text)
    }
}

/// The file is owner-only from its creation, and appears whole or not at all.
fn save(folder: &Path, path: &Path, text: &str) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(folder)?;
    writeln!(file, "{text}")?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    File::open(folder)?.sync_all()
}
