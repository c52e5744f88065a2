//! The embedded store: one thread that writes and a few that read, each with its own connection.

mod file;
mod session;

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender};
use futures_util::FutureExt;
use parking_lot::{Mutex, RwLock};
use tokio::sync::oneshot;

pub use self::file::DATABASE_FILE;
pub(crate) use self::session::Session;
use crate::store::{Access, READ_DEADLINE, Work};
use crate::tx::Arm;
use crate::{Clock, Error, OpenError, Result, Tx};

const READERS: usize = 4;

type Job = Box<dyn FnOnce(&Session) + Send>;

struct Running {
    writes: Sender<Job>,
    reads: Sender<Job>,
    threads: Vec<JoinHandle<()>>,
    folder_lock: File,
}

pub(crate) struct Sqlite {
    running: RwLock<Option<Running>>,
    /// Admits one write at a time besides batches, so that no more than one ever delays a batch.
    side_door: tokio::sync::Mutex<()>,
}

impl Sqlite {
    pub fn open(folder: &Path) -> Result<Self, OpenError> {
        let folder_lock = file::lock_folder(folder)?;
        let (writes, write_jobs) = crossbeam_channel::unbounded();
        let (reads, read_jobs) = crossbeam_channel::unbounded();
        let mut threads = vec![spawn("sqlite-write", file::open_writer(folder)?, write_jobs)?];
        for _ in 0..READERS {
            threads.push(spawn("sqlite-read", file::open_reader(folder)?, read_jobs.clone())?);
        }
        let running = Running { writes, reads, threads, folder_lock };
        Ok(Self { running: RwLock::new(Some(running)), side_door: tokio::sync::Mutex::new(()) })
    }

    pub async fn run<T: Send + 'static>(
        &self,
        access: Access,
        clock: Clock,
        work: impl Work<T>,
    ) -> Result<T> {
        let _turn = if access == Access::Write { Some(self.side_door.lock().await) } else { None };
        let deadline = (access == Access::Read).then(|| Instant::now() + READ_DEADLINE);
        let (reply, result) = oneshot::channel();
        let job: Job = Box::new(move |session| {
            if deadline.is_some() && reply.is_closed() {
                return;
            }
            let tx = Tx { arm: Arm::Sqlite(session.clone()), clock };
            let _ = reply.send(session.transact(deadline, || {
                // SQLite's queries finish as they are issued, so one poll completes the work.
                match catch_unwind(AssertUnwindSafe(|| work(tx).now_or_never())) {
                    Ok(Some(result)) => result,
                    Ok(None) => Err(Error::Fault("a transaction awaited more than queries".into())),
                    Err(_) => Err(Error::Fault("a transaction panicked".into())),
                }
            }));
        });
        match self.running.read().as_ref() {
            Some(running) if access == Access::Read => drop(running.reads.send(job)),
            Some(running) => drop(running.writes.send(job)),
            None => drop(job),
        }
        result.await.map_err(|_| Error::Unavailable("the database is closed".into()))?
    }

    pub async fn close(&self) {
        let Some(Running { writes, reads, threads, folder_lock }) = self.running.write().take()
        else {
            return;
        };
        drop((writes, reads));
        let join_all = move || threads.into_iter().for_each(|thread| drop(thread.join()));
        let _ = tokio::task::spawn_blocking(join_all).await;
        drop(folder_lock);
    }
}

fn spawn(
    name: &str,
    connection: rusqlite::Connection,
    jobs: Receiver<Job>,
) -> Result<JoinHandle<()>, OpenError> {
    let session = Session(Arc::new(Mutex::new(connection)));
    std::thread::Builder::new()
        .name(name.into())
        .spawn(move || jobs.iter().for_each(|job| job(&session)))
        .map_err(|error| OpenError(format!("cannot start a database thread: {error}")))
}
