use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;
use std::{mem, thread};

use anyhow::{Context, bail, ensure};
use crossbeam_channel::{SendTimeoutError, Sender};
use cyclesd_protocol::Timestamp;
use cyclesd_store::evidence;
use cyclesd_store::whole::{Location, Snapshot, secrets};
use tempfile::NamedTempFile;

use super::{Manifest, archive, outline};

const FRAME_BYTES: usize = 1 << 20;

/// How often the disks are looked at while the destination takes nothing.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

/// Writes to `path`, or to standard output if there is none. Returns the number of rows too.
pub async fn back_up(
    location: &Location,
    path: Option<&Path>,
    keep_free_mb: u64,
) -> anyhow::Result<(Manifest, u64)> {
    let snapshot = Snapshot::open(location).await?;
    let partial = path.map(partial_beside).transpose()?;
    let output: Box<dyn Write + Send> = match &partial {
        Some(partial) => Box::new(partial.as_file().try_clone()?),
        None if io::stdout().is_terminal() => bail!("standard output is a terminal; redirect it"),
        None => Box::new(io::stdout()),
    };
    // SQLite's log cannot start over while it is being read, so the server's disk fills too.
    let data_folder = if let Location::Folder(folder) = location { Some(&**folder) } else { None };
    let (frames, queued) = crossbeam_channel::bounded(2);
    let folders = path.map(folder_of).into_iter().chain(data_folder).collect();
    let outlet = Outlet { frames, folders, keep_free_mb };
    let writer = thread::spawn(move || archive::write(output, queued));

    let sent = match send(&snapshot, &outlet).await {
        // The writer may be stuck on its destination, so it is not waited for.
        Err(error) if !error.is::<SendTimeoutError<()>>() => return Err(error),
        sent => sent,
    };
    drop((snapshot, outlet));
    writer.join().expect("the writer does not panic").context("cannot write the backup")?;
    if let Some((partial, path)) = partial.zip(path) {
        let finish = || {
            partial.as_file().sync_all()?;
            partial.persist(path)?;
            File::open(folder_of(path))?.sync_all()
        };
        finish().with_context(|| format!("cannot write {}", path.display()))?;
    }
    sent
}

async fn send(snapshot: &Snapshot, outlet: &Outlet<'_>) -> anyhow::Result<(Manifest, u64)> {
    let Snapshot { tx, schema } = snapshot;
    let manifest = Manifest {
        release: env!("CARGO_PKG_VERSION").into(),
        taken_at: Timestamp(tx.now_ms().await?),
        encryption_key: secrets::encryption_key_in_use(tx).await?,
        evidence_signer: evidence::signing_keys(tx).await?.pop().map(|key| key.signer_did),
        schema_version: schema.version,
        tables: outline(schema),
    };
    outlet.send(Some(serde_json::to_vec(&manifest)?))?;
    let mut rows = 0;
    for table in &schema.tables {
        if !table.is_backed_up() {
            outlet.send(Some(Vec::new()))?;
            continue;
        }
        let mut frame = Vec::new();
        let all = snapshot.each_row(table, |row| {
            rows += 1;
            postcard::to_io(row, &mut frame)?;
            if frame.len() < FRAME_BYTES {
                Ok(())
            } else {
                outlet.send(Some(mem::take(&mut frame)))
            }
        });
        all.await?;
        if !frame.is_empty() {
            outlet.send(Some(frame))?;
        }
        outlet.send(Some(Vec::new()))?;
    }
    outlet.send(None)?;
    Ok((manifest, rows))
}

/// Passes frames to the writer for as long as every disk that the backup burdens has room.
struct Outlet<'a> {
    frames: Sender<Option<Vec<u8>>>,
    folders: Vec<&'a Path>,
    keep_free_mb: u64,
}

impl Outlet<'_> {
    fn send(&self, mut frame: Option<Vec<u8>>) -> anyhow::Result<()> {
        loop {
            self.folders.iter().try_for_each(|folder| self.require_room(folder))?;
            match self.frames.send_timeout(frame, WATCH_INTERVAL) {
                Ok(()) => return Ok(()),
                Err(SendTimeoutError::Timeout(unsent)) => frame = unsent,
                Err(SendTimeoutError::Disconnected(_)) => bail!(SendTimeoutError::Disconnected(())),
            }
        }
    }

    fn require_room(&self, folder: &Path) -> anyhow::Result<()> {
        let disk = rustix::fs::statvfs(folder)?;
        let free_mb = disk.f_bavail.saturating_mul(disk.f_frsize) / 1_000_000;
        ensure!(
            free_mb >= self.keep_free_mb,
            "the backup was stopped so as not to fill the disk of {}, which has {free_mb} MB free \
             (--keep-free-mb is {})",
            folder.display(),
            self.keep_free_mb
        );
        Ok(())
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// An owner-only file that disappears unless it is put in the place of `path`.
fn partial_beside(path: &Path) -> anyhow::Result<NamedTempFile> {
    let cannot_write = || format!("cannot write {}", path.display());
    let is_backup = || File::open(path).and_then(|mut file| archive::begins_as_backup(&mut file));
    ensure!(
        !path.exists() || path.is_file() && is_backup().with_context(cannot_write)?,
        "{} exists and is not a backup, so it was not replaced",
        path.display()
    );
    let mut builder = tempfile::Builder::new();
    let partial = builder.prefix("cyclesd-backup-").suffix(".partial").tempfile_in(folder_of(path));
    partial.with_context(cannot_write)
}
