//! A sending task's visit to the store: it hands in its last attempts and takes its next deliveries.
//!
//! One event wakes the tasks of all its subscriptions, so those that come together share a
//! transaction. Otherwise requests would wait behind an fsync for each.

use std::sync::Arc;

use cyclesd_protocol::Timestamp;
use cyclesd_protocol::admin::{Delivery, Event, Subscription, WebhookSecurity};
use cyclesd_store::{Result, Tx, deliveries, events, subscriptions, system};
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use uuid::Uuid;

use super::attempt::{Attempt, Outcome};
use super::bookkeeping;
use super::dispatcher::holder;
use crate::app::App;

/// How long a dead replica's deliveries wait for another.
pub(super) const LEASE_MS: i64 = 20_000;

/// Bounds how long one transaction keeps requests from the store.
const MOST_TOGETHER: usize = 64;

pub(super) struct Work {
    pub subscription: Subscription,
    pub security: WebhookSecurity,
    pub deliveries: Vec<Delivery>,
    pub events: Vec<Event>,
    pub now: Timestamp,
}

/// A subscription's id, and its last attempts.
type Visit = (String, Vec<Attempt>);

#[derive(Default)]
pub(super) struct Exchanges {
    waiting: Mutex<Vec<(Visit, oneshot::Sender<Option<Work>>)>>,
    /// Whoever holds it serves those that are waiting.
    turn: tokio::sync::Mutex<()>,
}

pub(super) async fn exchange(
    app: &Arc<App>,
    id: &str,
    attempts: Vec<Attempt>,
) -> Result<Option<Work>> {
    // Recording a failure waits for the owner's lock, which must hold up nobody else.
    let has_failure = attempts.iter().any(|attempt| attempt.outcome == Outcome::Failed);
    let visit = (id.to_owned(), attempts);
    if !has_failure && let Some(work) = together(app, visit.clone()).await {
        return Ok(work);
    }
    Ok(commit(app, vec![visit]).await?.remove(0))
}

/// `None` if the shared transaction failed, which may be for another subscription's bad row.
async fn together(app: &Arc<App>, visit: Visit) -> Option<Option<Work>> {
    let Exchanges { waiting, turn } = &app.dispatcher.exchanges;
    let (reply, mut answer) = oneshot::channel();
    waiting.lock().push((visit, reply));
    loop {
        let _turn = tokio::select! {
            biased;
            work = &mut answer => return work.ok(),
            turn = turn.lock() => turn,
        };
        let mut group: Vec<_> = {
            let mut waiting = waiting.lock();
            let count = waiting.len().min(MOST_TOGETHER);
            waiting.drain(..count).collect()
        };
        group.sort_by(|((one, _), _), ((other, _), _)| one.cmp(other));
        let (visits, replies): (Vec<_>, Vec<_>) = group.into_iter().unzip();
        for (reply, work) in replies.into_iter().zip(commit(app, visits).await.unwrap_or_default())
        {
            drop(reply.send(work));
        }
    }
}

/// `visits` are in the order of their ids, in which every replica takes leases.
async fn commit(app: &Arc<App>, visits: Vec<Visit>) -> Result<Vec<Option<Work>>> {
    let (ids, mut reports): (Vec<_>, Vec<_>) = visits.into_iter().unzip();
    reports.retain(|attempts| !attempts.is_empty());
    // The order in which bulk actions lock subscriptions.
    reports.sort_by(|one, other| one[0].delivery.tenant_id.cmp(&other[0].delivery.tenant_id));
    let owners: Vec<_> = reports.iter().map(|it| it[0].delivery.tenant_id.clone()).collect();
    let holder = holder(app);
    let step = app.store.write(move |tx: Tx| async move {
        let now = Timestamp(tx.now_ms().await?);
        let mut recorded = Vec::new();
        for attempts in reports {
            recorded.push(bookkeeping::record(&tx, attempts, now).await?);
        }
        let work: Vec<_> = ids.iter().map(|id| next(&tx, id, holder, now)).collect();
        Ok((recorded, try_join_all(work).await?))
    });
    let (recorded, work) = step.await?;
    for ((published, disabled), owner) in recorded.into_iter().zip(owners) {
        published.announce(app);
        if disabled {
            let labels = [app.metrics.tenant(&owner), ("reason", "consecutive_failures")];
            app.metrics.admin.auto_disabled.get_or_create(&labels).inc();
        }
    }
    Ok(work)
}

async fn next(tx: &Tx, id: &str, holder: Uuid, now: Timestamp) -> Result<Option<Work>> {
    let leased = deliveries::lease(tx, id, holder, now.0, now.0 + LEASE_MS);
    let (due, subscription) = (deliveries::due(tx, id, now.0), subscriptions::get(tx, id, None));
    let security = system::webhook_security(tx);
    let (leased, deliveries) = (!leased.await?.is_empty(), due.await?);
    let Some(subscription) = subscription.await?.filter(|_| leased && !deliveries.is_empty())
    else {
        return deliveries::end_leases(tx, holder, Some(id)).map(|()| None);
    };
    let ids: Vec<&str> = deliveries.iter().map(|it| &*it.event_id).collect();
    let events = events::by_ids(tx, ids).await?;
    Ok(Some(Work { subscription, security: security.await?, deliveries, events, now }))
}
