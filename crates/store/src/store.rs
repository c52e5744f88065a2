use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::postgres::Postgres;
use crate::sqlite::Sqlite;
use crate::turns::Turns;
use crate::{Clock, Error, OpenError, Result, Room, Tx};

/// Just inside the five seconds that the SDKs wait for an answer.
pub(crate) const READ_DEADLINE: Duration = Duration::from_secs(4);

/// The body of a transaction. It awaits only its own queries, and an error rolls it back.
pub(crate) trait Work<T>: FnOnce(Tx) -> Self::Future + Send + 'static {
    type Future: Future<Output = Result<T>> + Send;
}

impl<T, F, Fut> Work<T> for F
where
    F: FnOnce(Tx) -> Fut + Send + 'static,
    Fut: Future<Output = Result<T>> + Send,
{
    type Future = Fut;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// A read that may be long.
    Scan,
    Batch,
    Write,
}

impl Access {
    pub fn writes(self) -> bool {
        matches!(self, Self::Batch | Self::Write)
    }
}

#[expect(clippy::large_enum_variant, reason = "there is one of it")]
enum Driver {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

#[derive(Clone)]
pub struct Store {
    driver: Arc<Driver>,
    clock: Clock,
    scans: Arc<Turns>,
    writes_behind: Arc<Semaphore>,
}

impl Store {
    /// Opens, or creates, the database in `folder`, and keeps other servers out of it.
    pub async fn open_sqlite(folder: &Path, clock: Clock) -> Result<Self, OpenError> {
        let scans = Arc::new(Turns::new(Sqlite::SCANS));
        // Enough to share each fsync.
        let writes_behind = Arc::new(Semaphore::new(64));
        Ok(Self {
            driver: Arc::new(Driver::Sqlite(Sqlite::open(folder)?)),
            clock,
            scans,
            writes_behind,
        })
    }

    pub async fn open_postgres(
        url: &str,
        connections: usize,
        clock: Clock,
    ) -> Result<Self, OpenError> {
        let postgres = Postgres::open(url, connections).await?;
        let scans = Arc::new(Turns::new(connections / 4));
        let writes_behind = Arc::new(Semaphore::new(connections.div_ceil(4)));
        Ok(Self { driver: Arc::new(Driver::Postgres(postgres)), clock, scans, writes_behind })
    }

    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    pub fn name(&self) -> &'static str {
        if self.is_shared() { "postgresql" } else { "sqlite" }
    }

    /// Whether other servers may be writing to this store too.
    pub fn is_shared(&self) -> bool {
        matches!(*self.driver, Driver::Postgres(_))
    }

    /// Cheap enough to ask for each batch. PostgreSQL's disk is out of sight, so it has `Enough`.
    pub fn room(&self) -> Room {
        match &*self.driver {
            Driver::Sqlite(sqlite) => sqlite.room(),
            Driver::Postgres(_) => Room::Enough,
        }
    }

    /// Replaces the floor of [`Self::room`], which is 256 MiB, or a quarter of a smaller volume.
    pub fn set_disk_floor(&self, bytes: u64) {
        if let Driver::Sqlite(sqlite) = &*self.driver {
            sqlite.set_disk_floor(bytes);
        }
    }

    /// How many transactions can be open at once for writing.
    pub fn write_connections(&self) -> usize {
        match &*self.driver {
            Driver::Sqlite(_) => 1,
            Driver::Postgres(postgres) => postgres.connections(),
        }
    }

    /// Reads one consistent moment, within a deadline.
    pub async fn read<T, F, Fut>(&self, work: F) -> Result<T>
    where
        T: Send + 'static,
        F: FnOnce(Tx) -> Fut + Send + 'static,
        Fut: Future<Output = Result<T>> + Send,
    {
        timeout(READ_DEADLINE, self.run(Access::Read, work)).await.map_err(|_| Error::TooSlow)?
    }

    /// As [`Self::read`], for work whose cost depends on the data. Scans leave connections free for
    /// everything else, and one `party`'s leave some for the other parties' scans.
    pub async fn scan<T, F, Fut>(&self, party: &str, work: F) -> Result<T>
    where
        T: Send + 'static,
        F: FnOnce(Tx) -> Fut + Send + 'static,
        Fut: Future<Output = Result<T>> + Send,
    {
        // Detached, so that a caller who hangs up cannot free a turn that the store is still using.
        let (store, party) = (self.clone(), party.to_owned());
        let scan = tokio::spawn(async move {
            let _turn = timeout(READ_DEADLINE, store.scans.take(&party))
                .await
                .map_err(|_| Error::TooSlow)?;
            store.run(Access::Scan, work).await
        });
        timeout(READ_DEADLINE, scan).await.ok().and_then(Result::ok).unwrap_or(Err(Error::TooSlow))
    }

    pub async fn ping(&self) -> Result<()> {
        self.read(|tx| tx.query::<i64>("SELECT 1 FROM tenants LIMIT 1", &[])).await.map(drop)
    }

    /// `Ok` means that the changes are durable. Work that changes a tenant's rows begins with
    /// [`crate::tenants::lock`].
    pub async fn write<T, F, Fut>(&self, work: F) -> Result<T>
    where
        T: Send + 'static,
        F: FnOnce(Tx) -> Fut + Send + 'static,
        Fut: Future<Output = Result<T>> + Send,
    {
        self.run(Access::Write, work).await
    }

    /// As [`Self::write`], for work that comes in floods and must leave room for requests.
    pub async fn write_behind<T, F, Fut>(&self, work: F) -> Result<T>
    where
        T: Send + 'static,
        F: FnOnce(Tx) -> Fut + Send + 'static,
        Fut: Future<Output = Result<T>> + Send,
    {
        let _turn = self.writes_behind.acquire().await;
        self.write(work).await
    }

    /// Runs a task that calls [`Self::write_batch`] in a loop. SQLite's gets a thread of its own,
    /// so that it starts the next batch without waiting for a busy runtime.
    pub fn spawn_lane(&self, lane: impl Future<Output = ()> + Send + 'static) {
        let runtime = tokio::runtime::Handle::current();
        match &*self.driver {
            Driver::Postgres(_) => drop(runtime.spawn(lane)),
            Driver::Sqlite(_) => {
                let thread = std::thread::Builder::new().name("sqlite-write".into());
                thread.spawn(move || runtime.block_on(lane)).expect("a thread for the writer");
            }
        }
    }

    /// Writes a batch of commands. Other writes get one turn between two batches.
    pub async fn write_batch<T, F, Fut>(&self, work: F) -> Result<T>
    where
        T: Send + 'static,
        F: FnOnce(Tx) -> Fut + Send + 'static,
        Fut: Future<Output = Result<T>> + Send,
    {
        self.run(Access::Batch, work).await
    }

    async fn run<T: Send + 'static>(&self, access: Access, work: impl Work<T>) -> Result<T> {
        match &*self.driver {
            Driver::Sqlite(sqlite) => sqlite.run(access, self.clock.clone(), work).await,
            Driver::Postgres(postgres) => postgres.run(access, self.clock.clone(), work).await,
        }
    }

    /// Finishes the work in progress and lets go of the database. Later work is `Unavailable`.
    pub async fn close(&self) {
        match &*self.driver {
            Driver::Sqlite(sqlite) => sqlite.close().await,
            Driver::Postgres(postgres) => postgres.close(),
        }
    }
}
