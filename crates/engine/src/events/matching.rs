//! Which subscriptions an event is for. Queueing, replaying and sending all ask here.

use cyclesd_protocol::Real;
use cyclesd_protocol::admin::{
    Event, EventCategory, EventType, Subscription, TenantId, Thresholds, Trigger, WindowSeconds,
};

pub fn wants(subscription: &Subscription, event: &Event) -> bool {
    let may_see = subscription.tenant_id == TenantId::SYSTEM
        || subscription.tenant_id == event.tenant_id
            && EventCategory::FOR_TENANTS.contains(&event.category);
    let selected = subscription.selects(event.event_type);
    let in_scope = |filter: &str| {
        let scope = event.scope.as_deref();
        scope.is_some_and(|scope| {
            filter.strip_suffix('*').map_or(scope == filter, |it| scope.starts_with(it))
        })
    };
    let own_threshold =
        |trigger| triggers(subscription.thresholds.as_ref(), event.event_type).contains(&trigger);
    may_see
        && selected
        && subscription.scope_filter.as_deref().is_none_or(in_scope)
        && event.trigger.is_none_or(own_threshold)
}

/// What sets off this type of event under these thresholds, or under the protocol's defaults.
fn triggers(thresholds: Option<&Thresholds>, event_type: EventType) -> Vec<Trigger> {
    let defaults = Thresholds::default();
    let set = thresholds.unwrap_or(&defaults);
    let over = |window: Option<WindowSeconds>, level| Trigger {
        level,
        window_seconds: window.map_or(300, |it| it.get()),
    };
    let rate = |level: Option<_>, default| {
        vec![over(set.rate_window_seconds, level.map_or(default, Real::<0, 10>::get))]
    };
    match event_type {
        EventType::BudgetThresholdCrossed => {
            let own = set
                .budget_utilization
                .as_ref()
                .map(|levels| levels.iter().map(|it| it.get()).collect());
            let levels = own.unwrap_or_else(|| vec![0.8, 0.95, 1.0]);
            levels.into_iter().map(|level| Trigger { level, window_seconds: 0 }).collect()
        }
        EventType::BudgetBurnRateAnomaly => {
            vec![over(
                set.burn_rate_window_seconds,
                set.burn_rate_multiplier.map_or(3.0, Real::get),
            )]
        }
        EventType::ReservationDenialRateSpike => rate(set.denial_rate_threshold, 0.1),
        EventType::ReservationExpiryRateSpike => rate(set.expiry_rate_threshold, 0.05),
        EventType::ApiKeyAuthFailureRateSpike => rate(set.auth_failure_rate_threshold, 0.1),
        _ => Vec::new(),
    }
}

/// The defaults and the subscriptions' own, each once and in order.
pub(crate) fn all_triggers<'a>(
    subscriptions: impl IntoIterator<Item = &'a Subscription>,
    event_type: EventType,
) -> Vec<Trigger> {
    let interested = subscriptions.into_iter().filter(|it| it.selects(event_type));
    let sets = interested.map(|it| it.thresholds.as_ref()).chain([None]);
    let mut all: Vec<_> = sets.flat_map(|set| triggers(set, event_type)).collect();
    all.sort_by(|a, b| a.level.total_cmp(&b.level).then(a.window_seconds.cmp(&b.window_seconds)));
    all.dedup();
    all
}

/// The utilizations at which a ledger is reported.
pub(crate) fn utilization_levels<'a>(
    subscriptions: impl IntoIterator<Item = &'a Subscription>,
) -> Vec<f64> {
    all_triggers(subscriptions, EventType::BudgetThresholdCrossed)
        .iter()
        .map(|it| it.level)
        .collect()
}
