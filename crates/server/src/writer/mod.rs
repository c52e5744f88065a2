//! The write path of runtime commands.
//!
//! Commands wait in a [`queue`]. A [`lane`] takes whatever is waiting, runs it as one [`batch`] in one
//! transaction, and replies after the commit.

mod batch;
mod books;
mod lane;
mod queue;
mod setup;
mod task;

use std::sync::Arc;
use std::time::Duration;

use cyclesd_ledger::{Command, Success};
use cyclesd_protocol::admin::{AuditEntry, TenantId};
use cyclesd_protocol::{ApiError, ScopePath};
use cyclesd_store::Store;
use tokio::sync::{Semaphore, oneshot};
use tokio_util::task::TaskTracker;

use self::lane::Lane;
use self::queue::{Job, Queue};
use self::setup::Memory;
pub(crate) use self::task::Visit;
use self::task::{Task, Verdict};
use crate::app::App;
use crate::http::Call;

/// Just inside the five seconds that the SDKs wait for an answer.
const PATIENCE: Duration = Duration::from_millis(4_500);

/// More lanes make smaller batches, and each batch costs a commit.
const MOST_LANES: usize = 2;

pub(crate) struct Writer {
    queue: Queue,
    memory: Memory,
    /// Bounds the connections that wait for tenants locked by other replicas.
    aside: Semaphore,
    tasks: TaskTracker,
}

pub(crate) fn start(app: &Arc<App>) {
    for _ in 0..app.store.write_connections().min(MOST_LANES) {
        app.store.spawn_lane(app.writer.tasks.track_future(Lane(app.clone()).run()));
    }
}

impl Writer {
    pub fn new(store: &Store) -> Self {
        Self {
            queue: Queue::default(),
            memory: Memory::default(),
            aside: Semaphore::new(store.write_connections().div_ceil(4)),
            tasks: TaskTracker::new(),
        }
    }

    pub fn depth(&self) -> usize {
        self.queue.depth()
    }

    /// `size` is that of the request's body. `audit` is written if the command takes effect.
    pub fn run(
        &self,
        tenant_id: TenantId,
        call: Arc<Call>,
        command: Command,
        size: usize,
        audit: Option<Box<AuditEntry>>,
    ) -> impl Future<Output = Result<Success, ApiError>> + use<> {
        let done = self.submit(tenant_id, Task::Command { call, command, size, audit });
        async {
            let late = |_| ApiError::unavailable("The store is slow; retry with the same request");
            Ok(tokio::time::timeout(PATIENCE, done)
                .await
                .map_err(late)??
                .expect("a command has a reply"))
        }
    }

    /// Expires all of the tenant's lapsed holds.
    pub async fn sweep(&self, tenant_id: TenantId) -> Result<(), ApiError> {
        self.submit(tenant_id, Task::Sweep).await.map(drop)
    }

    pub async fn redate(&self, tenant_id: TenantId, hold: uuid::Uuid) -> Result<(), ApiError> {
        self.submit(tenant_id, Task::Redate(hold)).await.map(drop)
    }

    /// Brings the ledgers of allowances at these scopes up to date.
    pub async fn tend(
        &self,
        tenant_id: TenantId,
        scopes: Vec<ScopePath>,
        visit: Visit,
    ) -> Result<(), ApiError> {
        self.submit(tenant_id, Task::Tend(scopes, visit)).await.map(drop)
    }

    /// The lanes run what is still queued, and end.
    pub fn stop(&self) {
        self.queue.close();
        self.tasks.close();
    }

    pub async fn finish(&self) {
        self.stop();
        self.tasks.wait().await;
    }

    fn submit(&self, tenant_id: TenantId, task: Task) -> impl Future<Output = Verdict> + use<> {
        let (reply, verdict) = oneshot::channel();
        self.queue.push(tenant_id, Job::new(task, reply));
        async {
            verdict.await.unwrap_or_else(|_| Err(ApiError::unavailable("The server is stopping")))
        }
    }
}
