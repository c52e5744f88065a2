//! The admin key that a server generates when it is given none.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tempfile::NamedTempFile;

pub fn path(folder: &Path) -> PathBuf {
    folder.join("admin-api-key")
}

/// Checks that the key can be sent in a header, since nobody could sign in otherwise.
pub fn check(key: &str) -> anyhow::Result<&str> {
    let key = key.trim();
    ensure!(!key.is_empty(), "the key is empty");
    ensure!(
        key.bytes().all(|byte| matches!(byte, b' '..=b'~')),
        "the key must be one line of printable ASCII"
    );
    Ok(key)
}

pub fn read(folder: &Path) -> anyhow::Result<Option<String>> {
    let path = path(folder);
    let key = match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => Err(error.into()),
        Ok(text) => check(text.trim_start_matches('\u{feff}')).map(str::to_owned),
    };
    key.map(Some).with_context(|| format!("cannot read the admin key in {}", path.display()))
}

pub fn read_or_generate(folder: &Path) -> anyhow::Result<String> {
    if let Some(key) = read(folder)? {
        return Ok(key);
    }
    let key = cyclesd_server::random_secret();
    save(folder, &key).with_context(|| format!("cannot write {}", path(folder).display()))?;
    Ok(key)
}

/// The file is owner-only from its creation, and appears whole or not at all.
fn save(folder: &Path, key: &str) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(folder)?;
    writeln!(file, "{key}")?;
    file.as_file().sync_all()?;
    file.persist(path(folder))?;
    File::open(folder)?.sync_all()
}
