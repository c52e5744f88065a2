//! A file that only takes up space, to be given up when something else fills the disk.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{FallocateFlags, fallocate};

use super::file::{self, LOG_FILE};
use super::volume::{MIB, Volume};
use crate::OpenError;

const BALLAST_FILE: &str = "cyclesd.ballast";

pub(super) struct Ballast {
    file: File,
    database: Arc<File>,
    log: PathBuf,
    /// For new writes. As much again as the log is long is held for copying it into the database.
    margin: u64,
    most: u64,
    /// The size that was last asked for, so that a refusal is not met again at each write.
    asked: u64,
}

impl Ballast {
    pub fn open(folder: &Path, database: Arc<File>, volume: Volume) -> Result<Self, OpenError> {
        let margin = (volume.size / 16).min(8 * MIB);
        let mut ballast = Self {
            file: file::touch_owner_only(&folder.join(BALLAST_FILE))?,
            database,
            log: folder.join(LOG_FILE),
            margin,
            most: margin + volume.longest_log(),
            asked: 0,
        };
        // Each start on a full disk gets half of what was kept for starts.
        ballast.adjust_keeping(ballast.held().min(margin / 8) / 2, volume.free);
        Ok(ballast)
    }

    /// Returns how many bytes of `free` are the ballast's due.
    pub fn adjust(&mut self, free: u64) -> u64 {
        // Opening the database takes space too, so the last part waits for a restart.
        self.adjust_keeping(self.margin / 8, free)
    }

    fn held(&self) -> u64 {
        self.file.metadata().map_or(0, |file| file.len())
    }

    fn adjust_keeping(&mut self, kept: u64, free: u64) -> u64 {
        let log = self.log.metadata().map_or(0, |log| log.len());
        let held = self.held();
        let wanted = (self.margin + log.next_multiple_of(MIB)).min(self.most);
        let missing = wanted.saturating_sub(held);
        if free < self.margin / 2 && held > kept {
            self.asked = 0;
            match self.give_up(kept, log) {
                Ok(()) => tracing::warn!("the disk is full, so {BALLAST_FILE} gave up space"),
                Err(error) => {
                    tracing::warn!(%error, "the disk is full, and {BALLAST_FILE} is spent")
                }
            }
        } else if missing > 0 && wanted > self.asked && free >= missing + 2 * self.margin {
            self.asked = wanted;
            if let Err(error) = fallocate(&self.file, FallocateFlags::empty(), 0, wanted) {
                self.asked = self.most;
                tracing::warn!(%error, "cannot set space aside in {BALLAST_FILE}");
            }
        }
        missing
    }

    /// The log and the database claim the space at once, or a program that is still writing would.
    fn give_up(&self, kept: u64, log_length: u64) -> io::Result<()> {
        let log = File::options().create(true).append(true).mode(0o600).open(&self.log);
        self.file.set_len(kept)?;
        claim(&log?, 0, log_length + self.margin / 2)?;
        claim(&self.database, self.database.metadata()?.len(), log_length.max(1))
    }
}

/// Gives a file space that it can later grow into.
#[cfg(target_os = "linux")]
fn claim(file: &File, offset: u64, length: u64) -> io::Result<()> {
    Ok(fallocate(file, FallocateFlags::KEEP_SIZE, offset, length)?)
}

/// Other systems cannot do that without lengthening the file.
#[cfg(not(target_os = "linux"))]
fn claim(_: &File, _: u64, _: u64) -> io::Result<()> {
    Ok(())
}
