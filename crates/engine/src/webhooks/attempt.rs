//! One attempt at a delivery, and what it makes of the delivery's record.

use std::time::Instant;

use cyclesd_protocol::Timestamp;
use cyclesd_protocol::admin::{
    Delivery, DeliveryStatus, Event, RetryPolicy, Subscription, WebhookStatus,
};

use super::sender::{Sender, Unsent};
use crate::Context;
use crate::events::wants;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Delivered,
    /// The receiver failed, and may be tried again.
    Failed,
    /// Nothing was sent, through no fault of the receiver's.
    Dropped,
}

#[derive(Clone)]
pub(super) struct Attempt {
    pub delivery: Delivery,
    pub outcome: Outcome,
}

impl Attempt {
    pub async fn make(
        context: &Context,
        sender: &Sender,
        to: &Subscription,
        mut delivery: Delivery,
        event: Option<&Event>,
        now: Timestamp,
    ) -> Self {
        let (metrics, settings) = (&context.metrics.admin, &context.settings.webhooks);
        let (tenant, event_type) =
            (context.metrics.tenant(&to.tenant_id), ("event_type", delivery.event_type.as_str()));
        let fail = |mut delivery: Delivery, outcome, reason, message: String| {
            metrics.failures.get_or_create(&[tenant, event_type, ("reason", reason)]).inc();
            delivery.error_message = Some(message);
            Self { delivery, outcome }
        };
        let drop_for = |delivery, reason, message: &str| {
            fail(delivery, Outcome::Dropped, reason, message.into())
        };
        if now.0 - delivery.attempted_at.0 > settings.max_delivery_age_ms {
            metrics.stale.get_or_create(&[tenant]).inc();
            return drop_for(delivery, "stale", "The delivery is too old to send");
        }
        let event = match event {
            _ if to.status != WebhookStatus::Active => {
                return drop_for(
                    delivery,
                    "subscription_inactive",
                    "The subscription is not active",
                );
            }
            None => {
                return drop_for(delivery, "event_not_found", "The event is past its retention");
            }
            Some(event) if !wants(to, event) => {
                return drop_for(
                    delivery,
                    "not_selected",
                    "The subscription no longer selects this event",
                );
            }
            Some(event) => event,
        };

        let started = Instant::now();
        let sent = sender.send(&context.vault, to, event, settings.response_timeout).await;
        let took = started.elapsed();
        let (reason, message) = match &sent {
            Err(unsent @ Unsent::Blocked(_)) => {
                return drop_for(delivery, "ssrf_blocked", &unsent.to_string());
            }
            Err(unsent @ Unsent::NoSecret) => {
                return drop_for(delivery, "missing_signing_secret", &unsent.to_string());
            }
            Err(unsent) => (Some("transport_error"), unsent.to_string()),
            Ok(200..300) => (None, String::new()),
            Ok(status) => (
                Some(if *status < 500 { "http_4xx" } else { "http_5xx" }),
                format!("HTTP {status}"),
            ),
        };
        delivery.attempts += 1;
        delivery.response_status = sent.ok().map(i64::from);
        delivery.response_time_ms = Some(took.as_millis() as i64);
        metrics.attempts.get_or_create(&[tenant, event_type]).inc();
        let outcome = ("outcome", if reason.is_some() { "failure" } else { "success" });
        metrics.latency.get_or_create(&[tenant, event_type, outcome]).observe(took.as_secs_f64());
        let Some(reason) = reason else {
            metrics
                .successes
                .get_or_create(&[tenant, event_type, ("status_code_family", "2xx")])
                .inc();
            return Self {
                delivery: Delivery { error_message: None, ..delivery },
                outcome: Outcome::Delivered,
            };
        };
        let failed = fail(delivery, Outcome::Failed, reason, message);
        if failed.has_retry(&to.retry_policy) {
            metrics.retries.get_or_create(&[tenant, event_type]).inc();
        }
        failed
    }

    fn has_retry(&self, policy: &RetryPolicy) -> bool {
        self.outcome == Outcome::Failed && self.delivery.attempts <= policy.max_retries.get()
    }

    /// Counts it towards `consecutive_failures`. Returns whether that disables the subscription.
    pub fn wears_out(&self, subscription: &mut Subscription) -> bool {
        let given_up =
            self.outcome == Outcome::Failed && !self.has_retry(&subscription.retry_policy);
        subscription.consecutive_failures = match self.outcome {
            Outcome::Delivered => 0,
            _ => subscription.consecutive_failures + i64::from(given_up),
        };
        given_up && subscription.consecutive_failures >= subscription.disable_after_failures
    }

    /// Schedules a retry, or ends the delivery.
    pub fn conclude(&mut self, policy: &RetryPolicy, now: Timestamp) {
        let (again, delivery) = (self.has_retry(policy), &mut self.delivery);
        let growth = policy.backoff_multiplier.get().powi(delivery.attempts as i32 - 1);
        let delay_ms =
            ((policy.initial_delay_ms.get() as f64 * growth) as i64).min(policy.max_delay_ms.get());
        delivery.next_retry_at = again.then_some(Timestamp(now.0 + delay_ms));
        delivery.due_at = delivery.next_retry_at;
        delivery.completed_at = (!again).then_some(now);
        delivery.status = match self.outcome {
            Outcome::Delivered => DeliveryStatus::Success,
            _ if again => DeliveryStatus::Retrying,
            _ => DeliveryStatus::Failed,
        };
    }
}
