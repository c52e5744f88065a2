//! Spikes and anomalies, found once a minute in the counts of all replicas.
//!
//! An event marks the minute in which its condition begins to hold, and is not repeated while it
//! lasts.

use std::collections::BTreeSet;

use cyclesd_ledger::Occurrence;
use cyclesd_protocol::admin::{EventType, Subscription, TenantId, Trigger};
use cyclesd_protocol::{ApiError, MINUTE_MS, Timestamp};
use cyclesd_store::activity::{self, Series, Sums};
use cyclesd_store::{Result, Tx, budgets, subscriptions, system};
use foldhash::HashMap;
use serde_json::json;

use crate::events::{Outbox, all_triggers};
use crate::{Engine, Origin};

/// How long after a minute's end every replica has stored its counts.
const SETTLING_MS: i64 = 10_000;

/// A burn rate is compared with this many windows before its own.
const BASELINE_WINDOWS: i64 = 6;

/// One failure in three requests is no spike.
const FEWEST_SAMPLES: f64 = 10.0;

/// Any slow batch within five minutes.
const SLOWNESS: Trigger = Trigger { level: 0.0, window_seconds: 300 };

const WATCHED: [EventType; 4] = [
    EventType::BudgetBurnRateAnomaly,
    EventType::ReservationDenialRateSpike,
    EventType::ReservationExpiryRateSpike,
    EventType::ApiKeyAuthFailureRateSpike,
];

fn minutes(trigger: &Trigger) -> i64 {
    (trigger.window_seconds + 59) / 60
}

fn windows<'a>(subscriptions: impl IntoIterator<Item = &'a Subscription> + Clone) -> BTreeSet<i64> {
    WATCHED
        .iter()
        .flat_map(|&it| all_triggers(subscriptions.clone(), it))
        .map(|it| minutes(&it))
        .collect()
}

/// How long counts are needed for.
pub(super) fn lookback_ms(subscriptions: &[Subscription]) -> i64 {
    (windows(subscriptions).last().unwrap_or(&0) * (BASELINE_WINDOWS + 1) + 5) * MINUTE_MS
}

pub(super) async fn watch(engine: &Engine, now_ms: i64) -> Result<(), ApiError> {
    let now = Timestamp(now_ms);
    engine.activity.save_counts(&engine.store, now.0 / MINUTE_MS).await?;
    let minute = (now.0 - SETTLING_MS) / MINUTE_MS - 1;
    let previous = engine.store.read(|tx| async move { system::watched_minute(&tx).await }).await?;
    // Another replica may be a minute further. One that is more saw a clock that was fast.
    if (minute..=minute + 1).contains(&previous) {
        return Ok(());
    }
    let found = engine.store.scan("anomalies", move |tx| find(tx, previous, minute)).await?;
    let origin = Origin::background("anomaly-detector");
    let events =
        found.into_iter().map(|(tenant_id, it)| origin.event(&tenant_id, now, it)).collect();
    let publish = engine.store.write(move |tx| async move {
        let claimed = system::claim_minute(&tx, previous, minute).await?;
        Outbox::of(if claimed { events } else { Vec::new() }).write(&tx).await
    });
    engine.dispatcher.announce(publish.await?);
    Ok(())
}

/// What holds at `minute`, and did not at the `previous` one that was judged.
async fn find(tx: Tx, previous: i64, minute: i64) -> Result<Vec<(TenantId, Occurrence)>> {
    let subscriptions = subscriptions::active_with_thresholds(&tx).await?;
    let of = |tenant_id: TenantId| {
        subscriptions
            .iter()
            .filter(move |it| it.tenant_id == tenant_id || it.tenant_id == TenantId::SYSTEM)
    };
    // The system's windows apply to every tenant, and a tenant's other windows to it alone.
    let shared = windows(of(TenantId::SYSTEM));
    let mut views: BTreeSet<_> = shared.iter().map(|&window| (window, None)).collect();
    for subscription in &subscriptions {
        views.extend(
            windows([subscription])
                .difference(&shared)
                .map(|&it| (it, Some(subscription.tenant_id.clone()))),
        );
    }

    let mut found = Vec::new();
    for (window, tenant_id) in views {
        let at = |last: i64| {
            let first = last - window + 1;
            activity::sums(&tx, tenant_id.as_ref(), first - window * BASELINE_WINDOWS, first..=last)
        };
        let (earlier, present) = (at(previous), at(minute));
        let earlier: HashMap<Series, Sums> =
            earlier.await?.into_iter().map(|it| (it.series.clone(), it)).collect();
        for sums in present.await? {
            let Series { tenant_id, event_type, .. } = &sums.series;
            let triggers = match event_type {
                EventType::SystemHighLatency => vec![SLOWNESS],
                _ => all_triggers(of(tenant_id.clone()), *event_type),
            };
            for trigger in triggers.into_iter().filter(|it| minutes(it) == window) {
                let held =
                    earlier.get(&sums.series).is_some_and(|earlier| holds(earlier, &trigger));
                if holds(&sums, &trigger) && !held {
                    found.push((tenant_id.clone(), report(&tx, &sums, trigger).await?));
                }
            }
        }
    }
    Ok(found)
}

/// Per minute: the window's, and the baseline's.
fn rates(sums: &Sums, trigger: &Trigger) -> (f64, f64) {
    (sums.hits / minutes(trigger) as f64, sums.baseline_hits / sums.baseline_minutes.max(1) as f64)
}

fn holds(sums: &Sums, trigger: &Trigger) -> bool {
    let (rate, baseline) = rates(sums, trigger);
    match sums.series.event_type {
        EventType::SystemHighLatency => true,
        // A ledger with less history than one window has no usual rate to depart from.
        EventType::BudgetBurnRateAnomaly => {
            sums.baseline_minutes >= minutes(trigger) && rate >= baseline * trigger.level
        }
        _ => sums.total >= FEWEST_SAMPLES && sums.hits / sums.total > trigger.level,
    }
}

async fn report(tx: &Tx, sums: &Sums, trigger: Trigger) -> Result<Occurrence> {
    let Series { tenant_id, event_type, scope, unit } = &sums.series;
    let (window_seconds, (rate, baseline)) = (minutes(&trigger) * 60, rates(sums, &trigger));
    let spike = |metric| {
        let data = json!({
            "metric": metric, "current_rate": sums.hits / sums.total, "threshold_rate": trigger.level,
            "window_seconds": window_seconds, "sample_count": sums.total as i64,
        });
        Occurrence::new(*event_type, data).correlated(format!("{metric}:{tenant_id}"))
    };
    let occurrence = match (event_type, scope.as_ref().zip(*unit)) {
        (_, Some((scope, unit))) => {
            let ledgers = budgets::at_scopes(tx, [(&**tenant_id, &**scope)]).await?;
            let remaining =
                ledgers.iter().find(|it| it.unit == unit).map(|it| it.figures.remaining().max(0));
            let data = json!({
                "scope": scope, "unit": unit, "current_rate": rate, "baseline_rate": baseline,
                "multiplier": rate / baseline, "window_seconds": window_seconds,
                "projected_exhaustion_minutes": remaining.map(|left| left as f64 / rate),
            });
            Occurrence::new(*event_type, data).at(scope).of_ledger(scope, unit)
        }
        (EventType::ReservationDenialRateSpike, _) => spike("denial_rate"),
        (EventType::ReservationExpiryRateSpike, _) => spike("expiry_rate"),
        (EventType::ApiKeyAuthFailureRateSpike, _) => spike("auth_failure_rate"),
        _ => {
            let details = json!({"slow_batches": sums.hits as i64, "batches": sums.total as i64, "window_seconds": window_seconds});
            let message = "Writes to the store are taking more than a second";
            let data = json!({"component": "store", "severity": "warning", "message": message, "details": details});
            return Ok(Occurrence::new(*event_type, data));
        }
    };
    Ok(Occurrence { trigger: Some(trigger), ..occurrence })
}
