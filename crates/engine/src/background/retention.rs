use cyclesd_protocol::ApiError;
use cyclesd_store::retention::{self, Periods};
use cyclesd_store::subscriptions;

use super::anomalies;
use crate::Engine;
use crate::settings::retention_ms;

pub(super) async fn delete_old_rows(engine: &Engine, now_ms: i64) -> Result<(), ApiError> {
    let settings = &engine.settings;
    let subscriptions = engine.store.read(|tx| subscriptions::active_with_thresholds(&tx)).await?;
    let keep = Periods {
        history_ms: retention_ms(settings.retention_days),
        events_ms: retention_ms(settings.event_retention_days),
        deliveries_ms: retention_ms(settings.webhooks.retention_days),
        evidence_ms: retention_ms(settings.evidence_retention_days),
        usage_ms: retention_ms(settings.usage_retention_days),
        line_items_ms: retention_ms(settings.line_item_retention_days),
        activity_ms: anomalies::lookback_ms(&subscriptions),
    };
    for backlog in engine
        .store
        .read(move |tx| async move { retention::backlogs(&tx, keep, now_ms).await })
        .await?
    {
        let slice = move |tx| async move { retention::delete_slice(&tx, &backlog).await };
        while engine.store.write(slice.clone()).await? {}
    }
    Ok(())
}
