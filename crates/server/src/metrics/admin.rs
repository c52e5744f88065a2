use prometheus_client::registry::Registry;

use super::{Counters, Labels, Timers, add, timers};

pub(crate) struct AdminMetrics {
    audit_writes: Counters<2>,
    pub events: Counters<2>,
    pub queued: Counters<1>,
    pub attempts: Counters<2>,
    pub retries: Counters<2>,
    pub successes: Counters<3>,
    pub failures: Counters<3>,
    pub latency: Timers<Labels<3>>,
    pub stale: Counters<1>,
    pub auto_disabled: Counters<2>,
}

impl AdminMetrics {
    pub(super) fn new(registry: &mut Registry) -> Self {
        let metrics = Self {
            audit_writes: add(
                registry,
                "cycles_admin_audit_writes",
                "Audit entries of failures",
                Counters::default(),
            ),
            events: add(
                registry,
                "cycles_admin_events_emitted",
                "Events stored",
                Counters::default(),
            ),
            queued: add(
                registry,
                "cycles_admin_webhook_dispatched",
                "Deliveries queued",
                Counters::default(),
            ),
            attempts: add(
                registry,
                "cycles_webhook_delivery_attempts",
                "Attempts",
                Counters::default(),
            ),
            retries: add(
                registry,
                "cycles_webhook_delivery_retried",
                "Retries scheduled",
                Counters::default(),
            ),
            successes: add(
                registry,
                "cycles_webhook_delivery_success",
                "Attempts answered 2xx",
                Counters::default(),
            ),
            failures: add(
                registry,
                "cycles_webhook_delivery_failed",
                "Attempts that failed",
                Counters::default(),
            ),
            latency: add(
                registry,
                "cycles_webhook_delivery_latency_seconds",
                "Time of an attempt",
                timers(),
            ),
            stale: add(
                registry,
                "cycles_webhook_delivery_stale",
                "Deliveries too old to send",
                Counters::default(),
            ),
            auto_disabled: add(
                registry,
                "cycles_webhook_subscription_auto_disabled",
                "Subscriptions disabled",
                Counters::default(),
            ),
        };
        // `rate` misses the first increment of a series that was not there before.
        metrics.count_audit_writes("error", 0);
        metrics
    }

    pub fn count_audit_writes(&self, outcome: &'static str, count: usize) {
        self.audit_writes
            .get_or_create(&[("path_class", "failure"), ("outcome", outcome)])
            .inc_by(count as u64);
    }
}
