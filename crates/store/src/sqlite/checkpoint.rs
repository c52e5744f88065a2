//! Moving pages from the write-ahead log into the database, mostly off the writer's thread.
//!
//! The log starts over only when all of it has been copied, which a second thread never achieves
//! while the writer keeps appending. So that thread copies the bulk and the writer the last pages.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rusqlite::Connection;
use rusqlite::hooks::Wal;
use rusqlite::wal::CheckpointMode;

/// How far the log grows between checkpoints: 32 MB.
const PAGES: i32 = 8_000;

/// How long the writer waits for readers to leave the log before it leaves that for next time.
const READER_PATIENCE: Duration = Duration::from_millis(10);

/// Scans hold this to read. Overlapping ones could keep the log from ever starting over, so when it
/// has missed its turn, the copying thread shuts them out until it has.
pub(super) type ScanGate = Arc<tokio::sync::RwLock<()>>;

/// Returns the work of the copying thread, which ends when `writer` is closed.
pub(super) fn arrange(
    writer: &mut Connection,
    copier: Connection,
    database: Arc<File>,
    scans: ScanGate,
) -> rusqlite::Result<impl FnOnce() + Send + use<>> {
    let (ask, asked) = crossbeam_channel::bounded(1);
    let copied = Arc::new(AtomicBool::new(false));
    let (nearly_done, mut pages_at_last) = (copied.clone(), 0);
    writer.busy_timeout(READER_PATIENCE)?;
    writer.wal_hook(Some(move |log: &mut Wal, pages: i32| {
        pages_at_last = if pages < pages_at_last { 0 } else { pages_at_last };
        if nearly_done.swap(false, Ordering::Relaxed) {
            // The commit is durable whatever happens here, and the next checkpoint tries again.
            let _ = log.checkpoint_v2(CheckpointMode::RESTART);
        } else if pages >= pages_at_last + PAGES {
            pages_at_last = pages;
            let _ = ask.try_send(pages);
        }
        Ok(())
    }))?;
    Ok(move || {
        for pages in asked {
            let no_scans = (pages >= 2 * PAGES).then(|| scans.blocking_write());
            // Each round copies what was appended during the one before, which is ever less.
            for _ in 0..3 {
                let _ = copier.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
                // SQLite syncs only after the last page, which would leave the wait to the writer.
                let _ = database.sync_data();
            }
            copied.store(true, Ordering::Relaxed);
            if no_scans.is_some() {
                // A writer that is busy enough to matter finishes the checkpoint within this time.
                std::thread::sleep(5 * READER_PATIENCE);
            }
        }
    })
}
