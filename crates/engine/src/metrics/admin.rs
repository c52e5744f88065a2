use super::{Counters, Labels, Timers, series, timers};

series!(AdminMetrics {
    audit_writes: Counters<2>, "cycles_admin_audit_writes", "Audit entries of failures";
    events: Counters<2>, "cycles_admin_events_emitted", "Events stored";
    queued: Counters<1>, "cycles_admin_webhook_dispatched", "Deliveries queued";
    attempts: Counters<2>, "cycles_webhook_delivery_attempts", "Attempts";
    retries: Counters<2>, "cycles_webhook_delivery_retried", "Retries scheduled";
    successes: Counters<3>, "cycles_webhook_delivery_success", "Attempts answered 2xx";
    failures: Counters<3>, "cycles_webhook_delivery_failed", "Attempts that failed";
    latency: Timers<Labels<3>> = timers(),
        "cycles_webhook_delivery_latency_seconds", "Time of an attempt";
    stale: Counters<1>, "cycles_webhook_delivery_stale", "Deliveries too old to send";
    auto_disabled: Counters<2>,
        "cycles_webhook_subscription_auto_disabled", "Subscriptions disabled";
});

impl AdminMetrics {
    pub fn count_audit_writes(&self, outcome: &'static str, count: usize) {
        self.audit_writes
            .get_or_create(&[("path_class", "failure"), ("outcome", outcome)])
            .inc_by(count as u64);
    }
}
