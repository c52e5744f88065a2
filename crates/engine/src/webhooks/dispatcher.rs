//! One task for each subscription that has something to send. It holds the subscription's lease, so
//! first attempts go out in order, and a slow receiver holds up only its own.

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cyclesd_protocol::ApiError;
use cyclesd_protocol::admin::AuditEntry;
use cyclesd_store::{Result, Tx, deliveries};
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use super::attempt::Attempt;
use super::exchange::{LEASE_MS, Work, exchange};
use crate::events::Published;
use crate::{Context, WebhookSettings, log};

const RENEWAL: Duration = Duration::from_secs(5);

/// Sending stops this often to store its results and to see changes to the subscription.
const STINT: Duration = Duration::from_millis(250);

pub struct Dispatcher {
    context: Arc<Context>,
    /// Whose leases these are.
    holder: Uuid,
    /// The subscriptions that have a task, and whether more has been queued since it last looked.
    busy: Mutex<HashMap<String, bool>>,
    senders: Semaphore,
    runtime: Handle,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

impl Dispatcher {
    pub(crate) fn new(context: Arc<Context>) -> Arc<Self> {
        let tasks = TaskTracker::new();
        // Closed from the start, so that `wait` means "until idle".
        tasks.close();
        Arc::new(Self {
            // A store's only server need not wait for the leases of the one before.
            holder: if context.store.is_shared() { Uuid::new_v4() } else { Uuid::nil() },
            context,
            busy: Mutex::default(),
            senders: Semaphore::new(WebhookSettings::MAX_SENDERS),
            runtime: Handle::current(),
            tasks,
            stopping: CancellationToken::new(),
        })
    }

    pub async fn idle(&self) {
        self.tasks.wait().await;
    }

    pub(crate) fn stop(&self) {
        self.stopping.cancel();
    }

    /// Counts, logs and sends what a transaction has committed.
    pub(crate) fn announce(self: &Arc<Self>, published: Published) {
        let Published { mut entries, event_types, subscription_ids } = published;
        let metrics = &self.context.metrics.admin;
        for event_type in event_types {
            let labels = [("type", event_type.as_str()), ("result", "success")];
            metrics.events.get_or_create(&labels).inc();
        }
        if !subscription_ids.is_empty() {
            let queued = subscription_ids.len() as u64;
            metrics.queued.get_or_create(&[("result", "queued")]).inc_by(queued);
            self.wake(subscription_ids);
        }
        entries.retain(|it| it.error_code.is_none() && it.operation != cyclesd_ledger::CASCADE);
        if !entries.is_empty() {
            // The writer must not wait for a terminal.
            self.tasks.spawn_on(async { entries.into_iter().for_each(log_change) }, &self.runtime);
        }
    }

    /// Tells the subscriptions' tasks that something is due, starting those that are not running.
    fn wake(self: &Arc<Self>, subscription_ids: Vec<String>) {
        let mut busy = self.busy.lock();
        for id in subscription_ids {
            match busy.entry(id) {
                Entry::Occupied(mut more) => _ = more.insert(true),
                Entry::Vacant(slot) => {
                    self.tasks.spawn_on(self.clone().serve(slot.key().clone()), &self.runtime);
                    slot.insert(false);
                }
            }
        }
    }

    /// Finds the retries that have come due, and whatever another replica left.
    pub(crate) async fn wake_due(self: &Arc<Self>, now_ms: i64) -> Result<(), ApiError> {
        let holder = self.holder;
        let due = move |tx: Tx| deliveries::subscriptions_due(&tx, holder, now_ms);
        self.wake(self.context.store.read(due).await?);
        Ok(())
    }

    /// Stops sending, and lets other replicas take over at once.
    pub(crate) async fn finish(&self) -> Result<()> {
        self.stop();
        self.idle().await;
        let holder = self.holder;
        let end = move |tx| async move { deliveries::end_leases(&tx, holder, None) };
        self.context.store.write(end).await
    }

    async fn serve(self: Arc<Self>, id: String) {
        let _room = self.senders.acquire().await;
        loop {
            // After a failure the deliveries are still due, and the next poll finds them.
            if let Err(error) = self.drain(&id).await {
                log::job_failed("webhook_delivery", &error);
            }
            let mut busy = self.busy.lock();
            if !busy.get_mut(&id).is_some_and(std::mem::take) {
                busy.remove(&id);
                return;
            }
        }
    }

    async fn drain(self: &Arc<Self>, id: &str) -> Result<(), ApiError> {
        let mut attempts = Vec::new();
        while !(attempts.is_empty() && self.stopping.is_cancelled()) {
            self.busy.lock().entry(id.into()).insert_entry(false);
            let (lease, made) = ((id.to_owned(), self.holder), std::mem::take(&mut attempts));
            let (published, work) = exchange(&self.context, lease, made).await?;
            self.announce(published);
            let Some(work) = work else { break };
            tokio::select! {
                biased;
                () = self.stopping.cancelled() => {}
                sent = self.send(work, &mut attempts) => sent?,
                () = self.keep_lease(id) => {}
            }
        }
        Ok(())
    }

    async fn send(&self, mut work: Work, attempts: &mut Vec<Attempt>) -> Result<(), ApiError> {
        let sender = self.context.senders.under(work.security)?;
        let started = Instant::now();
        for delivery in work.deliveries {
            let event = work.events.iter().find(|event| event.event_id == delivery.event_id);
            let to = &mut work.subscription;
            let attempt =
                Attempt::make(&self.context, &sender, to, delivery, event, work.now).await;
            let disables = attempt.wears_out(to);
            attempts.push(attempt);
            if disables || started.elapsed() > STINT {
                break;
            }
        }
        Ok(())
    }

    /// A receiver may take longer than the lease. Losing it risks only a duplicate.
    async fn keep_lease(&self, id: &str) {
        loop {
            tokio::time::sleep(RENEWAL).await;
            let (id, holder) = (id.to_owned(), self.holder);
            let renew = move |tx: Tx| async move {
                let now_ms = tx.now_ms().await?;
                deliveries::lease(&tx, &id, holder, now_ms, now_ms + LEASE_MS).await
            };
            drop(self.context.store.write_behind(renew).await);
        }
    }
}

fn log_change(entry: AuditEntry) {
    let AuditEntry { request_id, trace_id, operation, tenant_id, resource_id, .. } = entry;
    tracing::info!(request_id, trace_id, operation, tenant_id, resource_id, "changed");
}
