//! Secrets. Each is given as text or in a file, and on SQLite a server's three keys are otherwise
//! generated into the data folder.

use std::env;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cyclesd_store::whole::Location;
use tempfile::NamedTempFile;

const MOST_BYTES: u64 = 64 << 10;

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
    generate: cyclesd_engine::random_secret,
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

pub const DATABASE_URL: Secret<String> = url("DATABASE_URL");
pub const REDIS_URL: Secret<String> = url("REDIS_URL");

/// A URL may hold a password. It is only ever given.
const fn url(variable: &'static str) -> Secret<String> {
    Secret { variable, file: "", generate: String::new, parse: |url| Ok(url.into()) }
}

impl<T> Secret<T> {
    pub fn path(&self, folder: &Path) -> PathBuf {
        folder.join(self.file)
    }

    /// Where it can be, in words for an operator.
    pub fn places(&self, location: &Location) -> String {
        match location {
            Location::Folder(folder) => {
                format!("{} or {}", self.variable, self.path(folder).display())
            }
            Location::Postgres(_) => self.variable.into(),
        }
    }

    fn file_variable(&self) -> String {
        format!("{}_FILE", self.variable)
    }

    pub fn has_file_variable(&self) -> bool {
        env::var_os(self.file_variable()).is_some()
    }

    /// From `text`, or from the file that the variable with `_FILE` appended names. A blank value is
    /// none, since Compose passes an unset variable on as an empty one.
    pub fn given(&self, text: Option<&str>) -> anyhow::Result<Option<T>> {
        let text = text.map(str::trim).filter(|text| !text.is_empty());
        let file_variable = self.file_variable();
        let Some(path) = env::var_os(&file_variable).filter(|path| !path.is_empty()) else {
            return text.map(self.parse).transpose().context(self.variable);
        };
        ensure!(text.is_none(), "{} and {file_variable} are both set. Unset one", self.variable);
        // The path is not quoted, in case the secret itself was put there by mistake.
        let secret = self.read_file(Path::new(&path));
        secret.map(Some).with_context(|| format!("cannot read the file that {file_variable} names"))
    }

    pub fn read(&self, folder: &Path) -> anyhow::Result<Option<T>> {
        let path = self.path(folder);
        let is_absent = |error: &io::Error| error.kind() == ErrorKind::NotFound;
        match self.read_file(&path) {
            Err(error) if error.downcast_ref().is_some_and(is_absent) => Ok(None),
            secret => secret.map(Some).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    fn read_file(&self, path: &Path) -> anyhow::Result<T> {
        let text = io::read_to_string(File::open(path)?.take(MOST_BYTES + 1))?;
        ensure!(text.len() as u64 <= MOST_BYTES, "it is too large to be a secret");
        let text = text.trim_start_matches('\u{feff}').trim();
        ensure!(!text.is_empty(), "it is empty");
        (self.parse)(text)
    }

    pub fn or_generated(&self, given: Option<T>, folder: &Path) -> anyhow::Result<T> {
        if let Some(secret) = given.map_or_else(|| self.read(folder), |given| Ok(Some(given)))? {
            return Ok(secret);
        }
        let (secret, text) = self.fresh()?;
        self.save(folder, &text).map(|()| secret)
    }

    /// A new secret, and its text for [`Self::save`].
    pub fn fresh(&self) -> anyhow::Result<(T, String)> {
        let text = (self.generate)();
        Ok(((self.parse)(&text)?, text))
    }

    pub fn save(&self, folder: &Path, text: &str) -> anyhow::Result<()> {
        let path = self.path(folder);
        save(folder, &path, text).with_context(|| format!("cannot write {}", path.display()))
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
