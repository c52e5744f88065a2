use std::sync::Arc;

use cyclesd_protocol::Timestamp;
use cyclesd_protocol::admin::{Delivery, DeliveryStatus, Event, EventType, Subscription, TenantId};
use cyclesd_store::{Result, Tx, deliveries, events, subscriptions};
use foldhash::HashSet;

use super::{new_id, wants};
use crate::app::App;
use crate::webhooks;

/// The events and deliveries of one transaction.
#[derive(Default)]
pub(crate) struct Outbox {
    events: Vec<Event>,
    deliveries: Vec<Delivery>,
}

/// What a transaction wrote, to be announced once it has committed.
#[derive(Default)]
#[must_use]
pub(crate) struct Published {
    event_types: Vec<EventType>,
    /// One for each delivery.
    pub subscription_ids: Vec<String>,
}

impl Outbox {
    /// `active` includes every active subscription of the event's tenant and of the system.
    pub fn add<'a>(&mut self, event: Event, active: impl IntoIterator<Item = &'a Subscription>) {
        let receivers = active.into_iter().filter(|subscription| wants(subscription, &event));
        self.deliveries
            .extend(receivers.map(|receiver| delivery(receiver, &event, event.timestamp)));
        self.events.push(event);
    }

    pub fn write(self, tx: &Tx) -> Result<Published> {
        events::insert(tx, &self.events)?;
        deliveries::insert(tx, &self.deliveries)?;
        Ok(Published {
            event_types: self.events.iter().map(|event| event.event_type).collect(),
            subscription_ids: self.deliveries.into_iter().map(|it| it.subscription_id).collect(),
        })
    }

    /// Writes the events for the subscriptions that are active at this point of the transaction.
    pub async fn publish(tx: &Tx, events: Vec<Event>) -> Result<Published> {
        if events.is_empty() {
            return Ok(Published::default());
        }
        let system = TenantId::SYSTEM;
        let owners: HashSet<&str> =
            events.iter().map(|event| &*event.tenant_id).chain([&*system]).collect();
        let active = subscriptions::active_of(tx, owners).await?;
        let mut outbox = Self::default();
        events.into_iter().for_each(|event| outbox.add(event, &active));
        outbox.write(tx)
    }
}

impl Published {
    pub fn announce(self, app: &Arc<App>) {
        let metrics = &app.metrics.admin;
        for event_type in self.event_types {
            metrics
                .events
                .get_or_create(&[("type", event_type.as_str()), ("result", "success")])
                .inc();
        }
        if !self.subscription_ids.is_empty() {
            metrics
                .queued
                .get_or_create(&[("result", "queued")])
                .inc_by(self.subscription_ids.len() as u64);
            webhooks::wake(app, self.subscription_ids);
        }
    }
}

pub(crate) fn delivery(receiver: &Subscription, event: &Event, now: Timestamp) -> Delivery {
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
