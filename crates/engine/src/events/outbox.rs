use std::collections::BTreeMap;

use cyclesd_ledger::Chore;
use cyclesd_protocol::Timestamp;
use cyclesd_protocol::admin::{
    AuditEntry, Delivery, DeliveryStatus, Event, EventType, Subscription, TenantId,
};
use cyclesd_store::{Result, Tx, audit, chores, deliveries, events, subscriptions};
use foldhash::HashSet;

use super::{new_id, wants};
use crate::Origin;
use crate::chore::begin_chore;

/// Past these, a transaction leaves its further events to chores.
const MOST_DELIVERIES: usize = 2_048;

/// A chore's list of events is written again with each slice.
const EVENTS_TO_A_CHORE: usize = 256;

/// What one transaction writes besides its changes.
#[derive(Default)]
pub struct Outbox {
    pub entries: Vec<AuditEntry>,
    /// Those whose receivers are looked up when they are written.
    pub unrouted: Vec<Event>,
    events: Vec<Event>,
    deliveries: Vec<Delivery>,
    deferred: BTreeMap<TenantId, Vec<Event>>,
}

/// What a transaction wrote, to be announced once it has committed.
#[derive(Default)]
#[must_use]
pub(crate) struct Published {
    pub entries: Vec<AuditEntry>,
    pub event_types: Vec<EventType>,
    /// One for each delivery.
    pub subscription_ids: Vec<String>,
}

impl Outbox {
    pub fn of(unrouted: Vec<Event>) -> Self {
        Self { unrouted, ..Self::default() }
    }

    /// `active` includes every active subscription of the event's tenant and of the system.
    pub(crate) fn route<'a>(
        &mut self,
        event: Event,
        active: impl IntoIterator<Item = &'a Subscription>,
    ) {
        // Only tenants have chores.
        if self.deliveries.len() >= MOST_DELIVERIES && event.tenant_id != TenantId::SYSTEM {
            return self.defer(event);
        }
        let receivers = active.into_iter().filter(|subscription| wants(subscription, &event));
        receivers.for_each(|receiver| self.deliver(receiver, &event, event.timestamp));
        self.events.push(event);
    }

    /// The event is as durable as any, but is listed and delivered a little later.
    pub(crate) fn defer(&mut self, event: Event) {
        self.deferred.entry(event.tenant_id.clone()).or_default().push(event);
    }

    pub(crate) fn deliver(&mut self, receiver: &Subscription, event: &Event, now: Timestamp) {
        self.deliveries.push(delivery(receiver, event, now));
    }

    pub(crate) fn rows(&self) -> usize {
        self.entries.len()
            + self.events.len()
            + self.deliveries.len()
            + self.deferred.values().map(Vec::len).sum::<usize>()
    }

    /// Takes in another tenant's.
    pub(crate) fn absorb(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.unrouted.extend(other.unrouted);
        self.events.extend(other.events);
        self.deliveries.extend(other.deliveries);
        self.deferred.extend(other.deferred);
    }

    pub(crate) async fn write(mut self, tx: &Tx) -> Result<Published> {
        let (unrouted, system) = (std::mem::take(&mut self.unrouted), TenantId::SYSTEM);
        let owners: HashSet<&str> =
            unrouted.iter().flat_map(|it| [&*it.tenant_id, &*system]).collect();
        let active = subscriptions::active_of(tx, owners).await?;
        unrouted.into_iter().for_each(|event| self.route(event, &active));
        audit::insert(tx, &self.entries)?;
        events::insert(tx, &self.events)?;
        deliveries::insert(tx, &self.deliveries)?;
        for (tenant_id, events) in &self.deferred {
            for some in events.chunks(EVENTS_TO_A_CHORE) {
                let whole = some.iter().map(|it| (it.clone(), it.trigger, it.trace_flags.clone()));
                let (chore, origin) = (Chore::Publish(whole.collect()), Origin::background(""));
                chores::put(tx, begin_chore(tenant_id, chore, &origin))?;
            }
        }
        Ok(Published {
            entries: self.entries,
            event_types: self.events.iter().map(|event| event.event_type).collect(),
            subscription_ids: self.deliveries.into_iter().map(|it| it.subscription_id).collect(),
        })
    }
}

/// A new one, that is due at once.
pub fn delivery(receiver: &Subscription, event: &Event, now: Timestamp) -> Delivery {
    Delivery {
        delivery_id: new_id("del"),
        subscription_id: receiver.subscription_id.clone(),
        tenant_id: receiver.tenant_id.clone(),
        event_id: event.event_id.clone(),
        event_type: event.event_type,
        status: DeliveryStatus::Pending,
        attempted_at: now,
        due_at: Some(now),
        completed_at: None,
        attempts: 0,
        response_status: None,
        response_time_ms: None,
        error_message: None,
        next_retry_at: None,
        trace_id: event.trace_id.clone(),
        trace_flags: event.trace_flags.clone(),
        traceparent_inbound_valid: event.trace_flags.is_some(),
    }
}
