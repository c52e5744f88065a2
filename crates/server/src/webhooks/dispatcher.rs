//! One task for each subscription that has something to send. It holds the subscription's lease, so
//! first attempts go out in order, and a slow receiver holds up only its own.

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cyclesd_protocol::ApiError;
use cyclesd_store::{Result, Tx, deliveries};
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use super::attempt::Attempt;
use super::exchange::{Exchanges, LEASE_MS, Work, exchange};
use crate::app::App;
use crate::{WebhookSettings, log};

const RENEWAL: Duration = Duration::from_secs(5);

/// Sending stops this often to store its results and to see changes to the subscription.
const STINT: Duration = Duration::from_millis(250);

pub(crate) struct Dispatcher {
    replica: Uuid,
    /// The subscriptions that have a task, and whether more has been queued since it last looked.
    busy: Mutex<HashMap<String, bool>>,
    senders: Semaphore,
    pub(super) exchanges: Exchanges,
    runtime: Handle,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

impl Default for Dispatcher {
    fn default() -> Self {
        let tasks = TaskTracker::new();
        // Closed from the start, so that `wait` means "until idle".
        tasks.close();
        Self {
            replica: Uuid::new_v4(),
            busy: Mutex::default(),
            senders: Semaphore::new(WebhookSettings::MAX_SENDERS),
            exchanges: Exchanges::default(),
            runtime: Handle::current(),
            tasks,
            stopping: CancellationToken::new(),
        }
    }
}

impl Dispatcher {
    pub async fn idle(&self) {
        self.tasks.wait().await;
    }

    pub fn stop(&self) {
        self.stopping.cancel();
    }

    /// Whether more has been queued since the task last looked. If not, the task is forgotten.
    fn has_more(&self, subscription_id: &str) -> bool {
        let mut busy = self.busy.lock();
        let more = busy.get_mut(subscription_id).is_some_and(std::mem::take);
        if !more {
            busy.remove(subscription_id);
        }
        more
    }
}

/// SQLite has one server at a time, which therefore need not wait for the leases of the one before.
pub(super) fn holder(app: &App) -> Uuid {
    if app.store.name() == "sqlite" { Uuid::nil() } else { app.dispatcher.replica }
}

/// Tells the subscriptions' tasks that something is due, starting those that are not running.
pub(crate) fn wake(app: &Arc<App>, subscription_ids: Vec<String>) {
    let dispatcher = &app.dispatcher;
    let mut busy = dispatcher.busy.lock();
    for id in subscription_ids {
        match busy.entry(id) {
            Entry::Occupied(mut more) => _ = more.insert(true),
            Entry::Vacant(slot) => {
                dispatcher
                    .tasks
                    .spawn_on(serve(app.clone(), slot.key().clone()), &dispatcher.runtime);
                slot.insert(false);
            }
        }
    }
}

/// Finds the retries that have come due, and whatever another replica left.
pub(crate) async fn wake_due(app: &Arc<App>) -> Result<(), ApiError> {
    let holder = holder(app);
    let due = move |tx: Tx| async move {
        deliveries::subscriptions_due(&tx, holder, tx.now_ms().await?).await
    };
    wake(app, app.store.read(due).await?);
    Ok(())
}

/// Stops sending, and lets other replicas take over at once.
pub(crate) async fn finish(app: &App) -> Result<(), ApiError> {
    let holder = holder(app);
    app.dispatcher.stop();
    app.dispatcher.idle().await;
    Ok(app.store.write(move |tx| async move { deliveries::end_leases(&tx, holder, None) }).await?)
}

async fn serve(app: Arc<App>, id: String) {
    let _room = app.dispatcher.senders.acquire().await;
    loop {
        // After a failure the deliveries are still due, and the next poll finds them.
        if let Err(error) = drain(&app, &id).await {
            log::job_failed("webhook_delivery", &error);
        }
        if !app.dispatcher.has_more(&id) {
            return;
        }
    }
}

async fn drain(app: &Arc<App>, id: &str) -> Result<(), ApiError> {
    let mut attempts = Vec::new();
    while !(attempts.is_empty() && app.dispatcher.stopping.is_cancelled()) {
        app.dispatcher.busy.lock().entry(id.into()).insert_entry(false);
        let Some(work) = exchange(app, id, std::mem::take(&mut attempts)).await? else { break };
        tokio::select! {
            biased;
            () = app.dispatcher.stopping.cancelled() => {}
            sent = send(app, work, &mut attempts) => sent?,
            () = keep_lease(app, id) => {}
        }
    }
    Ok(())
}

async fn send(app: &App, mut work: Work, attempts: &mut Vec<Attempt>) -> Result<(), ApiError> {
    let sender = app.senders.under(app, work.security)?;
    let started = Instant::now();
    for delivery in work.deliveries {
        let event = work.events.iter().find(|event| event.event_id == delivery.event_id);
        let attempt =
            Attempt::make(app, &sender, &work.subscription, delivery, event, work.now).await;
        let disables = attempt.wears_out(&mut work.subscription);
        attempts.push(attempt);
        if disables || started.elapsed() > STINT {
            break;
        }
    }
    Ok(())
}

/// A receiver may take longer than the lease. Losing it risks only a duplicate.
async fn keep_lease(app: &App, id: &str) {
    loop {
        tokio::time::sleep(RENEWAL).await;
        let (id, holder) = (id.to_owned(), holder(app));
        let renew = move |tx: Tx| async move {
            let now_ms = tx.now_ms().await?;
            deliveries::lease(&tx, &id, holder, now_ms, now_ms + LEASE_MS).await
        };
        drop(app.store.write(renew).await);
    }
}
