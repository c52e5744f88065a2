//! What follows from a sync that fails.
//!
//! The system may drop the pages that it could not write, and reports that only once, so a later
//! sync that succeeds proves nothing. The log still has those pages. The process therefore stops
//! before the log can start over, and the next one copies all of it again.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use rusqlite::ffi::{SQLITE_IOERR_DIR_FSYNC, SQLITE_IOERR_FSYNC};

use super::file::{LOG_FILE, LOG_INDEX_FILE};

/// `EX_IOERR` of sysexits.h.
const EXIT_STATUS: i32 = 74;

/// Where the log's index counts the pages that were copied: `nBackfill` in SQLite's WAL format.
const COPIED_COUNT_OFFSET: u64 = 96;

pub(super) fn is_failed_sync(error: &rusqlite::Error) -> bool {
    let code = error.sqlite_error().map(|error| error.extended_code.get());
    matches!(code, Some(SQLITE_IOERR_FSYNC | SQLITE_IOERR_DIR_FSYNC))
}

pub(super) fn stop(error: &dyn Display) -> ! {
    tracing::error!(%error, "stopping: the disk failed a sync. Check it, and start cyclesd again");
    std::process::exit(EXIT_STATUS)
}

/// Makes the next checkpoint copy the whole log. SQLite would by itself, but for another process,
/// such as a backup, that keeps the index alive.
///
/// This drops the process's locks on the index, so it is only for before and after its work.
pub(super) fn forget_copies(folder: &Path) -> io::Result<()> {
    match if_there(File::options().write(true).open(folder.join(LOG_INDEX_FILE)))? {
        Some(index) if index.metadata()?.len() > COPIED_COUNT_OFFSET => {
            index.write_all_at(&[0; 4], COPIED_COUNT_OFFSET)
        }
        _ => Ok(()),
    }
}

/// Leaves in the log only what is on the disk. A killed server may have written commits that it had
/// not yet synced, and a replay would acknowledge them.
pub(super) fn settle_log(folder: &Path) -> io::Result<()> {
    let Some(log) = if_there(File::open(folder.join(LOG_FILE)))? else { return Ok(()) };
    log.sync_all()?;
    // Linux goes on serving pages that it failed to write, as if they were on the disk.
    #[cfg(target_os = "linux")]
    rustix::fs::fadvise(&log, 0, None, rustix::fs::Advice::DontNeed)?;
    Ok(())
}

/// A new file or folder survives a power cut only once the folder above it is synced.
pub(super) fn sync_path_to(folder: &Path) -> io::Result<()> {
    // A folder that cannot be read is not of our making, and some filesystems sync no folders.
    let excused = [ErrorKind::PermissionDenied, ErrorKind::InvalidInput, ErrorKind::Unsupported];
    let device = folder.metadata()?.dev();
    for holder in folder.canonicalize()?.ancestors() {
        if holder.metadata()?.dev() != device {
            break;
        }
        if let Err(error) = File::open(holder).and_then(|holder| holder.sync_all())
            && !excused.contains(&error.kind())
        {
            return Err(error);
        }
    }
    Ok(())
}

pub(super) fn if_there<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}
