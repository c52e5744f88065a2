//! Storing what attempts came to: the deliveries, the subscription's health, and its disabling.

use cyclesd_ledger::Occurrence;
use cyclesd_protocol::Timestamp;
use cyclesd_protocol::admin::{
    Delivery, DeliveryStatus, EventType, Subscription, TenantId, WebhookStatus,
};
use cyclesd_store::{Lock, Result, Tx, deliveries, subscriptions, system, tenants};
use serde_json::{Value, json};

use super::attempt::{Attempt, Outcome};
use crate::Origin;
use crate::events::{Outbox, Published};

/// Returns the events that it wrote, and whether it disabled the subscription.
pub(super) async fn record(
    tx: &Tx,
    mut attempts: Vec<Attempt>,
    now: Timestamp,
) -> Result<(Published, bool)> {
    let Some(Delivery { subscription_id, tenant_id, .. }) = attempts.first().map(|it| &it.delivery)
    else {
        return Ok(Default::default());
    };
    // Disabling needs the owner's lock, which comes before the subscription's.
    if attempts.iter().any(|attempt| attempt.outcome == Outcome::Failed) {
        match *tenant_id == TenantId::SYSTEM {
            true => system::lock(tx)?,
            false => drop(tenants::lock(tx, [&**tenant_id], Lock::Wait).await?),
        }
    }
    let Some(mut subscription) = subscriptions::get(tx, subscription_id, Some(Lock::Wait)).await?
    else {
        return Ok(Default::default());
    };
    let origin = Origin::background("webhook-dispatcher");
    let (mut events, mut disabling) = (Vec::new(), None);
    for attempt in &mut attempts {
        attempt.conclude(&subscription.retry_policy, now);
        let Attempt { delivery, outcome } = &*attempt;
        match outcome {
            Outcome::Dropped => continue,
            Outcome::Delivered => subscription.last_success_at = Some(now),
            Outcome::Failed => subscription.last_failure_at = Some(now),
        }
        subscription.last_triggered_at = Some(now);
        if attempt.wears_out(&mut subscription) && subscription.status != WebhookStatus::Disabled {
            disabling = Some(delivery.delivery_id.clone());
        }
        // A report of a failed report would never end.
        if delivery.status == DeliveryStatus::Failed
            && delivery.event_type != EventType::SystemWebhookDeliveryFailed
        {
            events.push(origin.event(&TenantId::SYSTEM, now, given_up(delivery)));
        }
    }
    if let Some(delivery_id) = &disabling {
        let before = std::mem::replace(&mut subscription.status, WebhookStatus::Disabled);
        subscription.updated_at = now;
        subscriptions::update(tx, &subscription)?;
        let data = json!({"previous_status": before, "disable_reason": "consecutive_failures_exceeded_threshold"});
        let disabled = lifecycle(EventType::WebhookDisabled, &subscription, data);
        let correlation =
            format!("webhook_auto_disable:{}:{delivery_id}", subscription.subscription_id);
        events.push(origin.event(&subscription.tenant_id, now, disabled.correlated(correlation)));
    } else {
        subscriptions::update_health(tx, &subscription)?;
    }
    deliveries::record_attempts(
        tx,
        &attempts.into_iter().map(|it| it.delivery).collect::<Vec<_>>(),
    )?;
    Ok((Outbox::of(events).write(tx).await?, disabling.is_some()))
}

/// A `webhook.*` event. What identifies the subscription, and its status, are added to `data`.
pub fn lifecycle(
    event_type: EventType,
    subscription: &Subscription,
    mut data: Value,
) -> Occurrence {
    data["subscription_id"] = json!(subscription.subscription_id);
    data["tenant_id"] = json!(subscription.tenant_id);
    data["new_status"] =
        json!((event_type != EventType::WebhookDeleted).then_some(subscription.status));
    Occurrence::new(event_type, data)
}

fn given_up(delivery: &Delivery) -> Occurrence {
    let Delivery {
        subscription_id, tenant_id, delivery_id, event_id, event_type, attempts, ..
    } = delivery;
    let data = json!({
        "component": "webhook_dispatcher",
        "severity": "warning",
        "message": format!("A delivery failed after {attempts} attempts"),
        "details": {
            "subscription_id": subscription_id, "tenant_id": tenant_id, "delivery_id": delivery_id,
            "event_id": event_id, "event_type": event_type, "error": delivery.error_message,
        },
    });
    Occurrence::new(EventType::SystemWebhookDeliveryFailed, data)
        .correlated(format!("webhook_failure:{subscription_id}"))
}
