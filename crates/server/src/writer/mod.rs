//! The write path of runtime commands.
//!
//! Commands wait in a [`queue`]. A lane takes whatever is waiting, runs it as one [`batch`] in one
//! transaction, and replies after the commit.

mod batch;
mod books;
mod queue;
mod task;

use std::sync::Arc;
use std::time::Duration;

use cyclesd_ledger::{Command, Success};
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{ApiError, ErrorCode};
use cyclesd_store::{Error, Lock, Store};
use tokio::sync::{Semaphore, oneshot};
use tokio_util::task::TaskTracker;

use self::batch::Batch;
use self::queue::{Job, Queue, Turn};
pub(crate) use self::task::Actor;
use self::task::{Task, Verdict};
use crate::auth::Credentials;

/// Just inside the five seconds that the SDKs wait for an answer.
const PATIENCE: Duration = Duration::from_millis(4_500);

/// More lanes make smaller batches, and each batch costs a commit.
const MOST_LANES: usize = 2;

pub(crate) struct Writer {
    store: Store,
    credentials: Arc<Credentials>,
    retention_ms: i64,
    queue: Queue,
    /// Bounds the connections that wait for tenants locked by other replicas.
    aside: Semaphore,
    tasks: TaskTracker,
}

impl Writer {
    pub fn start(store: Store, credentials: Arc<Credentials>, retention_ms: i64) -> Arc<Self> {
        let connections = store.write_connections();
        let writer = Arc::new(Self {
            store,
            credentials,
            retention_ms,
            queue: Queue::default(),
            aside: Semaphore::new(connections.div_ceil(4)),
            tasks: TaskTracker::new(),
        });
        for _ in 0..connections.min(MOST_LANES) {
            writer.store.spawn_lane(writer.tasks.track_future(writer.clone().lane()));
        }
        writer
    }

    /// `size` is that of the request's body, which the command holds while it waits.
    pub async fn run(
        &self,
        tenant_id: TenantId,
        actor: Actor,
        command: Command,
        size: usize,
    ) -> Result<Success, ApiError> {
        let done = self.submit(tenant_id, Task::Command { actor, command, size });
        let late = |_| ApiError::unavailable("The store is slow; retry with the same request");
        Ok(tokio::time::timeout(PATIENCE, done)
            .await
            .map_err(late)??
            .expect("a command has a reply"))
    }

    /// Expires all of the tenant's lapsed holds.
    pub async fn sweep(&self, tenant_id: TenantId) -> Result<(), ApiError> {
        self.submit(tenant_id, Task::Sweep).await.map(drop)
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

    async fn lane(self: Arc<Self>) {
        while let Some(turns) = self.queue.take().await {
            for locked_elsewhere in self.serve(turns, Lock::Skip).await {
                self.tasks.spawn(self.clone().wait_aside(locked_elsewhere));
            }
        }
    }

    async fn wait_aside(self: Arc<Self>, mut turn: Turn) {
        let _connection = self.aside.acquire().await;
        self.queue.top_up(&mut turn);
        for mut absent in self.serve(vec![turn], Lock::Wait).await {
            let message = "The tenant is missing from the store";
            absent.fail(&ApiError::new(ErrorCode::InternalError, message));
            self.queue.give_back(absent);
        }
    }

    /// Answers the turns' jobs, and returns the turns whose tenant's lock it did not get.
    async fn serve(&self, mut turns: Vec<Turn>, lock: Lock) -> Vec<Turn> {
        let mut skipped = Vec::new();
        match self.commit(&turns, lock).await {
            Ok(verdicts) => {
                for (mut turn, verdicts) in turns.into_iter().zip(verdicts) {
                    match verdicts {
                        Some(verdicts) => {
                            turn.answer(verdicts);
                            self.queue.give_back(turn);
                        }
                        None => skipped.push(turn),
                    }
                }
                return skipped;
            }
            Err(Error::Fault(_)) => {
                for turn in &mut turns {
                    self.serve_singly(turn).await;
                }
            }
            Err(error) => {
                let error = error.into();
                turns.iter_mut().for_each(|turn| turn.fail(&error));
            }
        }
        turns.into_iter().for_each(|turn| self.queue.give_back(turn));
        skipped
    }

    /// After a fault, so that the job that meets a bad row fails without its neighbours.
    async fn serve_singly(&self, turn: &mut Turn) {
        for job in std::mem::take(&mut turn.jobs) {
            let mut single = [Turn { tenant_id: turn.tenant_id.clone(), jobs: vec![job] }];
            match self.commit(&single, Lock::Wait).await {
                Ok(mut verdicts) => single[0].answer(verdicts.remove(0).unwrap_or_default()),
                Err(error) => single[0].fail(&error.into()),
            }
            turn.jobs.append(&mut single[0].jobs);
        }
    }

    async fn commit(&self, turns: &[Turn], lock: Lock) -> Result<batch::Verdicts, Error> {
        let batch = Batch {
            shares: turns.iter().map(Turn::share).collect(),
            credentials: self.credentials.clone(),
            retention_ms: self.retention_ms,
            lock,
        };
        self.store.write_batch(|tx| batch.run(tx)).await
    }
}
