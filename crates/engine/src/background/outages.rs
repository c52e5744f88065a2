//! Reporting that the store was away. Events live in the store, so both are written afterwards.

use cyclesd_ledger::Occurrence;
use cyclesd_protocol::admin::{EventType, TenantId};
use cyclesd_protocol::{ApiError, Timestamp};
use serde_json::json;

use crate::events::Outbox;
use crate::{Engine, Origin};

pub(super) async fn watch(engine: &Engine) -> Result<(), ApiError> {
    let now = Timestamp(engine.store.clock().now_ms());
    if let Err(error) = engine.store.ping().await {
        engine.activity.store_lost_at.lock().get_or_insert(now);
        return Err(error.into());
    }
    let Some(lost_at) = *engine.activity.store_lost_at.lock() else { return Ok(()) };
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
    engine.record(Outbox::of(events)).await?;
    engine.activity.store_lost_at.lock().take();
    Ok(())
}
