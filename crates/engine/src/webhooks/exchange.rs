//! A sending task's transaction: it hands in its last attempts and takes its next deliveries.

use cyclesd_protocol::Timestamp;
use cyclesd_protocol::admin::{Delivery, Event, Subscription, WebhookSecurity};
use cyclesd_store::{Result, Tx, deliveries, events, subscriptions, system};
use uuid::Uuid;

use super::attempt::Attempt;
use super::bookkeeping;
use crate::Context;
use crate::events::Published;

/// How long a dead replica's deliveries wait for another.
pub(super) const LEASE_MS: i64 = 20_000;

pub(super) struct Work {
    pub subscription: Subscription,
    pub security: WebhookSecurity,
    pub deliveries: Vec<Delivery>,
    pub events: Vec<Event>,
    pub now: Timestamp,
}

pub(super) async fn exchange(
    context: &Context,
    (id, holder): (String, Uuid),
    attempts: Vec<Attempt>,
) -> Result<(Published, Option<Work>)> {
    let owner = attempts.first().map(|it| it.delivery.tenant_id.clone());
    let step = context.store.write_behind(move |tx: Tx| async move {
        let now = Timestamp(tx.now_ms().await?);
        Ok((bookkeeping::record(&tx, attempts, now).await?, next(&tx, &id, holder, now).await?))
    });
    let ((published, disabled), work) = step.await?;
    if let Some(owner) = owner.filter(|_| disabled) {
        let labels = [context.metrics.tenant(&owner), ("reason", "consecutive_failures")];
        context.metrics.admin.auto_disabled.get_or_create(&labels).inc();
    }
    Ok((published, work))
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
