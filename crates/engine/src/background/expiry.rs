use cyclesd_ledger::Upkeep;
use cyclesd_protocol::admin::{EventType, KeyStatus, TenantId};
use cyclesd_protocol::{ApiError, Timestamp};
use cyclesd_store::{Lock, Result, Tx, deliveries, holds, keys, tenants};
use futures_util::{StreamExt, stream};
use serde_json::json;

use crate::events::{Outbox, Published};
use crate::keys::lifecycle;
use crate::{Engine, Origin};

const TENANTS_AT_ONCE: usize = 16;

pub(super) async fn expire_holds(engine: &Engine, now_ms: i64) -> Result<(), ApiError> {
    let due = move |tx: Tx| holds::tenants_with_lapsed(&tx, now_ms);
    let sweeps = stream::iter(engine.store.read(due).await?)
        .map(|tenant_id| engine.writer.keep_up(tenant_id, Upkeep::ExpireHolds));
    // One tenant's failure must not keep the others' funds held.
    let results: Vec<_> = sweeps.buffer_unordered(TENANTS_AT_ONCE).collect().await;
    results.into_iter().collect()
}

/// Brings back to the present what was scheduled while the clock was fast.
pub(super) async fn redate(engine: &Engine, now_ms: i64) -> Result<(), ApiError> {
    let postdated = move |tx: Tx| async move { holds::postdated(&tx, now_ms).await };
    for (tenant_id, hold) in engine.store.read(postdated).await? {
        engine.writer.keep_up(tenant_id, Upkeep::Redate(hold)).await?;
    }
    Ok(engine.store.write(move |tx| async move { deliveries::redate(&tx, now_ms) }).await?)
}

/// A key stops working at its expiry whether or not this has run. It is here for the event.
pub(super) async fn expire_keys(engine: &Engine, now_ms: i64) -> Result<(), ApiError> {
    let due = move |tx: Tx| keys::tenants_with_expired(&tx, now_ms);
    let mut tenant_ids = engine.store.read(due).await?;
    tenant_ids.sort();
    tenant_ids.dedup();
    for tenant_id in tenant_ids {
        engine.dispatcher.announce(engine.store.write(|tx| expire_keys_of(tx, tenant_id)).await?);
    }
    Ok(())
}

async fn expire_keys_of(tx: Tx, tenant_id: TenantId) -> Result<Published> {
    tenants::lock(&tx, [&*tenant_id], Lock::Wait).await?;
    let (origin, now) = (Origin::background("expiry-sweeper"), Timestamp(tx.now_ms().await?));
    let mut events = Vec::new();
    for key in keys::newly_expired(&tx, &tenant_id, now).await? {
        let key = key.as_of(now);
        keys::update(&tx, &key)?;
        let expired = lifecycle(
            EventType::ApiKeyExpired,
            &key,
            json!({"previous_status": KeyStatus::Active}),
        );
        events.push(origin.event(&tenant_id, now, expired));
    }
    Outbox::of(events).write(&tx).await
}
