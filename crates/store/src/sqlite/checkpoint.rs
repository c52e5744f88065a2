//! Moving pages from the write-ahead log into the database, mostly off the writer's thread.
//!
//! The log starts over only when all of it has been copied, which a second thread never achieves
//! while the writer keeps appending. So that thread copies the bulk and the writer the last pages.

use std::fmt::Display;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::hooks::Wal;
use rusqlite::wal::CheckpointMode;
use rusqlite::{Connection, DEFAULT_NAME, ErrorCode};

use super::durability;
use super::volume::Volume;

const PAGE_BYTES: u64 = 4_096;

/// How far the log grows between checkpoints: 32 MB, and down to 256 kB as the disk fills.
const MOST_PAGES: i32 = 8_000;
const FEWEST_PAGES: i32 = 64;

/// More pages than this are copied at once. Syncing several such commits would hold up the log.
const LARGE_COMMIT: i32 = 1_500;

/// The most that the writer copies itself, unless the log has missed several turns to start over.
const LAST_PAGES: i32 = 2_000;

/// How long the writer waits for readers to leave the log before it leaves that for next time.
const READER_PATIENCE: Duration = Duration::from_millis(10);

/// In place of a count of copied pages that the writer has yet to act on.
const NO_NEWS: i32 = -1;

/// Scans hold this to read. Overlapping ones could keep the log from ever starting over, so when it
/// has missed its turn, the copying thread shuts them out until it has.
pub(super) type ScanGate = Arc<tokio::sync::RwLock<()>>;

/// Where pages are copied to. SQLite counts a page as copied before it is synced, so this is locked
/// from the one to the other, and the writer cannot start the log over in between.
struct Target {
    folder: PathBuf,
    database: Arc<File>,
    is_failing: bool,
}

impl Target {
    /// Returns how many pages of the log have now been copied.
    fn copy(&mut self, copier: &Connection) -> i32 {
        let copied = self.heed(copier.wal_checkpoint_v2(DEFAULT_NAME, CheckpointMode::PASSIVE));
        // SQLite syncs only after the last page, which would leave the wait to the writer.
        if let Err(error) = self.database.sync_data() {
            self.stop(&error);
        }
        copied.map_or(0, |(_, copied)| copied.max(0))
    }

    fn finish(&mut self, log: &mut Wal) {
        self.heed(log.checkpoint_v2(CheckpointMode::RESTART));
    }

    fn heed<T>(&mut self, checkpoint: rusqlite::Result<T>) -> Option<T> {
        match &checkpoint {
            Ok(_) => self.is_failing = false,
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {}
            Err(error) if durability::is_failed_sync(error) => self.stop(error),
            Err(_) if self.is_failing => {}
            // None of this checkpoint's pages counts as copied, so the next one takes them again.
            Err(error) => {
                self.is_failing = true;
                tracing::error!(%error, "cannot copy the log into the database; the log keeps it all");
            }
        }
        checkpoint.ok()
    }

    fn stop(&self, error: &dyn Display) -> ! {
        // Another process that has the database open might otherwise finish the checkpoint.
        if let Err(error) = durability::forget_copies(&self.folder) {
            tracing::error!(%error, "cannot reset the log's index");
        }
        durability::stop(error)
    }
}

/// Copies what the last server left in the log. Returns the work of the copying thread, which ends
/// when `writer` is closed.
pub(super) fn arrange(
    folder: &Path,
    writer: &mut Connection,
    copier: Connection,
    database: Arc<File>,
    scans: ScanGate,
) -> rusqlite::Result<impl FnOnce() + Send + use<>> {
    let mut target = Target { folder: folder.into(), database, is_failing: false };
    target.copy(&copier);
    let target = Arc::new(Mutex::new(target));
    let (ask, asked) = crossbeam_channel::bounded(1);
    let copied = Arc::new(AtomicI32::new(NO_NEWS));
    writer.busy_timeout(READER_PATIENCE)?;
    writer.wal_hook(Some({
        let (folder, target, copied) = (folder.to_owned(), target.clone(), copied.clone());
        let (mut pages_at_last, mut pages_before) = (0, 0);
        move |log: &mut Wal, pages: i32| {
            pages_at_last = if pages < pages_at_last { 0 } else { pages_at_last };
            let added = if pages < pages_before { pages } else { pages - pages_before };
            pages_before = pages;
            let interval = interval(&folder);
            if let copied @ 0.. = copied.swap(NO_NEWS, Ordering::Relaxed) {
                if pages - copied > LAST_PAGES && pages < 4 * interval {
                    let _ = ask.try_send(pages >= 2 * interval);
                // If the thread is at work again, it will say so when it is done.
                } else if let Some(mut target) = target.try_lock() {
                    target.finish(log);
                }
            } else if pages >= pages_at_last + interval || added > LARGE_COMMIT {
                pages_at_last = pages;
                let (has_room, is_overdue) = (interval == MOST_PAGES, pages >= 2 * interval);
                if !has_room {
                    // The log must not grow while another thread copies it.
                    target.lock().finish(log);
                }
                if has_room || is_overdue {
                    // One request that is waiting is enough.
                    let _ = ask.try_send(is_overdue);
                }
            }
            Ok(())
        }
    }))?;
    Ok(move || {
        for is_overdue in asked {
            let no_scans = is_overdue.then(|| scans.blocking_write());
            // Each round copies what was appended during the one before, which is ever less.
            let rounds = [(); 3].map(|()| target.lock().copy(&copier));
            copied.store(rounds[2], Ordering::Relaxed);
            if no_scans.is_some() {
                // A writer that is busy enough to matter finishes the checkpoint within this time.
                std::thread::sleep(5 * READER_PATIENCE);
            }
        }
        // Closing would copy the rest too, but tell nobody of a failure.
        target.lock().copy(&copier);
    })
}

/// How many pages the log may gain before a checkpoint: an eighth of the free space.
fn interval(folder: &Path) -> i32 {
    let free = Volume::of(folder).map_or(u64::MAX, |volume| volume.free);
    (free / 8 / PAGE_BYTES).clamp(FEWEST_PAGES as u64, MOST_PAGES as u64) as i32
}
