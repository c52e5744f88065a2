//! Reporting that the store was away. Events live in the store, so both are written afterwards.

use std::sync::Arc;

use cyclesd_ledger::Occurrence;
use cyclesd_protocol::admin::{EventType, TenantId};
use cyclesd_protocol::{ApiError, Timestamp};
use serde_json::json;

use crate::app::App;
use crate::events::{Origin, Outbox};

pub(super) async fn watch(app: &Arc<App>) -> Result<(), ApiError> {
    let now = Timestamp(app.store.clock().now_ms());
    if let Err(error) = app.store.ping().await {
        app.activity.store_lost_at.lock().get_or_insert(now);
        return Err(error.into());
    }
    let Some(lost_at) = *app.activity.store_lost_at.lock() else { return Ok(()) };
    let origin = Origin::background("cycles-server");
    let report = |event_type, at, severity, message| {
        let details = json!({"lost_at": lost_at, "outage_ms": now.0 - lost_at.0});
        let data = json!({"component": "store", "severity": severity, "message": message, "details": details});
        let occurrence =
            Occurrence::new(event_type, data).correlated(format!("store_outage:{}", lost_at.0));
        origin.event(&TenantId::SYSTEM, at, occurrence)
    };
    let events = vec![
        report(
            EventType::SystemStoreConnectionLost,
            lost_at,
            "critical",
            "The store could not be reached",
        ),
        report(
            EventType::SystemStoreConnectionRestored,
            now,
            "info",
            "The store can be reached again",
        ),
    ];
    app.store.write(|tx| async move { Outbox::publish(&tx, events).await }).await?.announce(app);
    app.activity.store_lost_at.lock().take();
    Ok(())
}
