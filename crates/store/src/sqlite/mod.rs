//! The embedded store: one connection that writes, and a few threads that read.

mod ballast;
mod checkpoint;
mod disk;
mod durability;
mod file;
mod group_commit;
mod session;
mod volume;
pub(crate) mod whole;

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Instant;

use crossbeam_channel::Sender;
use futures_util::FutureExt;
use parking_lot::{FairMutex, Mutex, RwLock};
use tokio::sync::{OwnedRwLockReadGuard, oneshot};

use self::ballast::Ballast;
use self::disk::Disk;
pub use self::file::DATABASE_FILE;
use self::group_commit::GroupCommit;
pub(crate) use self::session::Session;
use self::volume::{MIB, Volume};
use crate::store::{Access, READ_DEADLINE, Work};
use crate::tx::Arm;
use crate::{Clock, Error, OpenError, Result, Room, Tx};

const READERS: usize = 4;

type Read = Box<dyn FnOnce(&Session) + Send>;

struct Threads {
    handles: Vec<JoinHandle<()>>,
    /// Closing any descriptor of a file drops SQLite's locks on it, so this outlasts them all.
    database: Arc<File>,
    folder_lock: File,
}

/// Each `None` means that the database is closed.
pub(crate) struct Sqlite {
    writer: Arc<FairMutex<Option<Session>>>,
    reads: RwLock<Option<Sender<Read>>>,
    threads: Mutex<Option<Threads>>,
    disk: Mutex<Option<Disk>>,
    group_commit: GroupCommit,
    scan_gate: checkpoint::ScanGate,
}

impl Sqlite {
    pub const SCANS: usize = READERS - 1;

    pub fn open(folder: &Path) -> Result<Self, OpenError> {
        let folder_lock = file::lock_folder(folder)?;
        let volume = Volume::of(folder).map_err(file::cannot_open(folder))?;
        let database = Arc::new(file::create(folder)?);
        let ballast = Ballast::open(folder, database.clone(), volume)?;
        // SQLite may call this an I/O error.
        let cause = if volume.free < MIB { ". The disk is full" } else { "" };
        let mut writer =
            file::open_writer(folder, volume).map_err(|error| OpenError(error.0 + cause))?;
        let scan_gate = checkpoint::ScanGate::default();
        let copy_pages = checkpoint::arrange(
            folder,
            &mut writer,
            file::open_another(folder)?,
            database.clone(),
            scan_gate.clone(),
        )
        .map_err(|error| OpenError(format!("cannot arrange checkpoints: {error}")))?;
        let mut handles = vec![spawn("sqlite-checkpoint", copy_pages)?];
        let (reads, waiting) = crossbeam_channel::unbounded::<Read>();
        for _ in 0..READERS {
            let (session, waiting) = (Session::new(file::open_another(folder)?), waiting.clone());
            handles.push(spawn("sqlite-read", move || {
                waiting.iter().for_each(|read| read(&session))
            })?);
        }
        Ok(Self {
            writer: Arc::new(FairMutex::new(Some(Session::new(writer)))),
            reads: RwLock::new(Some(reads)),
            threads: Mutex::new(Some(Threads { handles, database, folder_lock })),
            disk: Mutex::new(Some(Disk::watch(folder, volume, ballast)?)),
            group_commit: GroupCommit::default(),
            scan_gate,
        })
    }

    pub fn set_disk_floor(&self, bytes: u64) {
        if let Some(disk) = &mut *self.disk.lock() {
            disk.floor = bytes;
        }
    }

    pub fn room(&self) -> Room {
        self.disk.lock().as_mut().map_or(Room::Enough, Disk::room)
    }

    pub async fn run<T: Send + 'static>(
        &self,
        access: Access,
        clock: Clock,
        work: impl Work<T>,
    ) -> Result<T> {
        if access.writes() {
            // On a full disk, this frees the space that the write needs.
            self.room();
        }
        match access {
            Access::Read => self.read(None, clock, work).await,
            Access::Scan => {
                self.read(Some(self.scan_gate.clone().read_owned().await), clock, work).await
            }
            // The caller is a lane, which has its thread to itself.
            Access::Batch => {
                transact(self.writer.lock().as_ref().ok_or_else(closed)?, None, clock, work)
            }
            Access::Write => self.group_commit.write(&self.writer, clock, work).await,
        }
    }

    async fn read<T: Send + 'static>(
        &self,
        admitted: Option<OwnedRwLockReadGuard<()>>,
        clock: Clock,
        work: impl Work<T>,
    ) -> Result<T> {
        let deadline = Instant::now() + READ_DEADLINE;
        let (reply, result) = oneshot::channel();
        let read: Read = Box::new(move |session| {
            if !reply.is_closed() {
                let _ = reply.send(transact(session, Some(deadline), clock, work));
            }
            drop(admitted);
        });
        self.reads.read().as_ref().ok_or_else(closed)?.send(read).map_err(|_| closed())?;
        result.await.map_err(|_| closed())?
    }

    pub async fn close(&self) {
        self.reads.write().take();
        self.disk.lock().take();
        let Some(Threads { handles, database, folder_lock }) = self.threads.lock().take() else {
            return;
        };
        let writer = self.writer.clone();
        let finish = move || {
            writer.lock().take();
            handles.into_iter().for_each(|thread| drop(thread.join()));
            drop((database, folder_lock));
        };
        let _ = tokio::task::spawn_blocking(finish).await;
    }
}

fn transact<T>(
    session: &Session,
    deadline: Option<Instant>,
    clock: Clock,
    work: impl Work<T>,
) -> Result<T> {
    session.transact(deadline, || perform(session, clock, work))
}

fn perform<T>(session: &Session, clock: Clock, work: impl Work<T>) -> Result<T> {
    let tx = Tx { arm: Arm::Sqlite(session.clone()), clock };
    // SQLite's queries finish as they are issued, so one poll completes the work.
    match catch_unwind(AssertUnwindSafe(|| work(tx).now_or_never())) {
        Ok(Some(result)) => result,
        Ok(None) => Err(Error::Fault("a transaction awaited more than queries".into())),
        Err(_) => Err(Error::Fault("a transaction panicked".into())),
    }
}

fn closed() -> Error {
    Error::Unavailable("the database is closed".into())
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>, OpenError> {
    let thread = std::thread::Builder::new().name(name.into()).spawn(work);
    thread.map_err(|error| OpenError(format!("cannot start a database thread: {error}")))
}
