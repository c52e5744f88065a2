//! The one write path of ledgers.
//!
//! Commands wait in a [`queue`]. A [`lane`] takes whatever is waiting, runs it as one [`batch`] in one
//! transaction, and replies after the commit. No tenant gets more than [`BATCH_WORK`] of a batch, and
//! work that grows with the data is done in slices, as [`chores`].

mod batch;
mod books;
mod chores;
mod lane;
mod open_book;
mod queue;
mod setups;
mod task;

use std::sync::Arc;
use std::time::Duration;

use cyclesd_ledger::{Actor, Command, Upkeep};
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{ApiError, ScopePath};
use tokio::sync::{Semaphore, oneshot};
use tokio_util::task::TaskTracker;

use self::lane::Lane;
use self::queue::{Job, Queue};
use self::setups::Setups;
use self::task::{Task, Verdict};
use crate::metrics::CommandKind;
use crate::webhooks::Dispatcher;
use crate::{Caller, Context};

/// The work of a full batch, which bounds how long one tenant delays the others. A usual reserve is
/// 1, and so are four more ledgers, events, deliveries or audit entries.
const BATCH_WORK: usize = 256;
const ROWS_TO_WORK: usize = 4;

/// Just inside the five seconds that the SDKs wait for an answer.
const PATIENCE: Duration = Duration::from_millis(4_500);

/// More lanes make smaller batches, and each batch costs a commit.
const MOST_LANES: usize = 2;

pub struct Writer {
    context: Arc<Context>,
    dispatcher: Arc<Dispatcher>,
    queue: Queue,
    setups: Setups,
    /// Bounds the connections that wait for tenants locked by other replicas.
    aside: Semaphore,
    /// Admits one slice of a chore at a time, so that no request waits behind many.
    chore_turn: Semaphore,
    tasks: TaskTracker,
}

impl Writer {
    pub(crate) fn start(context: Arc<Context>, dispatcher: Arc<Dispatcher>) -> Arc<Self> {
        let connections = context.store.write_connections();
        let writer = Arc::new(Self {
            setups: Setups::new(context.clone()),
            context,
            dispatcher,
            queue: Queue::default(),
            aside: Semaphore::new(connections.div_ceil(4)),
            chore_turn: Semaphore::new(1),
            tasks: TaskTracker::new(),
        });
        for _ in 0..connections.min(MOST_LANES) {
            writer.context.store.spawn_lane(writer.tasks.track_future(Lane(writer.clone()).run()));
        }
        writer
    }

    pub fn depth(&self) -> usize {
        self.queue.depth()
    }

    /// Answers once the command's changes are durable.
    pub fn run(
        &self,
        tenant_id: TenantId,
        caller: Caller,
        command: Command,
    ) -> impl Future<Output = Verdict> {
        let kind = CommandKind::of(&command.operation, matches!(caller.actor, Actor::Operator));
        let (task, (reply, verdict)) = (Task::new(caller, command), oneshot::channel());
        let patience = if task.is_safe_to_retry() { PATIENCE } else { Duration::MAX };
        self.queue.push(tenant_id.clone(), Job::new(task, reply));
        async move {
            let verdict = match tokio::time::timeout(patience, verdict).await {
                Ok(Ok(verdict)) => verdict,
                Ok(Err(_)) => Err(ApiError::unavailable("The server is stopping")),
                Err(_) => {
                    Err(ApiError::unavailable("The store is slow; retry with the same request"))
                }
            };
            if let Some(kind) = kind {
                let metrics = &self.context.metrics;
                metrics.runtime.count(kind, metrics.tenant(&tenant_id), &verdict);
            }
            verdict
        }
    }

    pub(crate) async fn keep_up(
        &self,
        tenant_id: TenantId,
        upkeep: Upkeep,
    ) -> Result<(), ApiError> {
        self.run(tenant_id, Caller::system("expiry-sweeper"), upkeep.into()).await.map(drop)
    }

    /// Renews allowances' ledgers or forgets them, a slice at a time.
    pub(crate) async fn tend(
        &self,
        tenant_id: &TenantId,
        mut scopes: Vec<ScopePath>,
    ) -> Result<(), ApiError> {
        while !scopes.is_empty() {
            let slice = self.setups.last_seen(tenant_id).map_or(1, |setup| setup.slice());
            let slice = scopes.drain(..slice.min(scopes.len())).collect();
            self.keep_up(tenant_id.clone(), Upkeep::Tend(slice)).await?;
        }
        Ok(())
    }

    /// Works at the chores of the tenants that are `wanted` until none is left. `wanted` also hears
    /// whether an edit of an allowance comes first.
    pub async fn finish_chores(&self, wanted: impl Fn(&str, bool) -> bool) -> Result<(), ApiError> {
        let mut failures = Vec::new();
        loop {
            let mut pending =
                self.context.store.read(|tx| cyclesd_store::chores::pending(&tx)).await?;
            pending.retain(|(id, is_edit)| {
                wanted(id, *is_edit) && failures.iter().all(|(it, _)| it != id)
            });
            if pending.is_empty() {
                return failures.pop().map_or(Ok(()), |(_, error)| Err(error));
            }
            for (tenant_id, _) in pending {
                let _turn = self.chore_turn.acquire().await;
                // One tenant's failure must not hold up the others'.
                let slice = self.keep_up(tenant_id.clone(), Upkeep::Continue).await;
                failures.extend(slice.err().map(|error| (tenant_id, error)));
            }
        }
    }

    /// The lanes run what is still queued, and end.
    pub(crate) fn stop(&self) {
        self.queue.close();
        self.tasks.close();
    }

    pub(crate) async fn finish(&self) {
        self.stop();
        self.tasks.wait().await;
    }
}
