use cyclesd_protocol::ApiError;
use cyclesd_store::retention::{self, Periods};
use cyclesd_store::subscriptions;

use super::anomalies;
use crate::app::App;
use crate::settings::retention_ms;

pub(super) async fn delete_old_rows(app: &App, now_ms: i64) -> Result<(), ApiError> {
    let settings = &app.settings;
    let subscriptions = app.store.read(|tx| subscriptions::active_with_thresholds(&tx)).await?;
    let keep = Periods {
        history_ms: retention_ms(settings.retention_days),
        events_ms: retention_ms(settings.event_retention_days),
        deliveries_ms: retention_ms(settings.webhooks.retention_days),
        evidence_ms: retention_ms(settings.evidence_retention_days),
        usage_ms: retention_ms(settings.usage_retention_days),
        activity_ms: anomalies::lookback_ms(&subscriptions),
    };
    for backlog in app
        .store
        .read(move |tx| async move { retention::backlogs(&tx, keep, now_ms).await })
        .await?
    {
        let slice = move |tx| async move { retention::delete_slice(&tx, &backlog).await };
        while app.store.write(slice.clone()).await? {}
    }
    Ok(())
}
