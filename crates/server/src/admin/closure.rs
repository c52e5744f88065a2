//! Ending everything that a tenant owns, in the transaction that closes it.

use cyclesd_ledger::Occurrence;
use cyclesd_protocol::admin::{BudgetStatus, EventType, KeyStatus, TenantId, WebhookStatus};
use cyclesd_store::{Result, budgets, holds, keys, subscriptions};
use serde_json::{Value, json};

use super::Deed;
use super::audited::Locked;

const REASON: &str = "tenant_closed";

pub(super) fn correlation_id(locked: &Locked, tenant_id: &str) -> String {
    format!("tenant_close_cascade:{tenant_id}:{}", locked.call.ids.request_id())
}

/// Returns how many of each kind it ended.
pub(super) async fn cascade(locked: &Locked, tenant_id: &TenantId) -> Result<Value> {
    let Locked { tx, now, .. } = locked;
    let correlation_id = correlation_id(locked, tenant_id);
    let emit =
        |occurrence: Occurrence| locked.emit(tenant_id, occurrence.correlated(&correlation_id));
    let audit = |resource_type, id: &dyn ToString, data: &Value| {
        let deed = Deed::new("tenant_close_cascade", tenant_id, resource_type, id.to_string());
        locked.audit_also(deed.with(data.clone()).with(json!({"correlation_id": correlation_id})));
    };
    let transition = |from: &str, to: &str, mut data: Value| {
        (data["prior_status"], data["new_status"], data["cascade_reason"]) =
            (from.into(), to.into(), REASON.into());
        data
    };

    let reservations_released = holds::release_all(tx, tenant_id, REASON, now.0).await?;
    let mut ledgers = budgets::of_tenant(tx, tenant_id).await?;
    for budget in &mut ledgers {
        let (status, released) = (budget.status, budget.figures.reserved);
        budget.close(*now);
        let identity =
            json!({"ledger_id": budget.ledger_id, "scope": budget.scope, "unit": budget.unit});
        if released > 0 {
            let data = json!({"ledger_id": budget.ledger_id, "released_amount": released, "cascade_reason": REASON});
            emit(budget.report(EventType::ReservationReleasedViaTenantCascade, data));
        }
        let mut data = transition(status.as_str(), BudgetStatus::Closed.as_str(), identity);
        emit(budget.report(EventType::BudgetClosedViaTenantCascade, data.clone()));
        data["released_reserved_amount"] = released.into();
        audit("budget", &budget.ledger_id, &data);
    }
    budgets::update(tx, &ledgers)?;

    let mut webhooks = subscriptions::of_owner(tx, tenant_id).await?;
    webhooks.retain(|subscription| subscription.status != WebhookStatus::Disabled);
    for subscription in &mut webhooks {
        let status = std::mem::replace(&mut subscription.status, WebhookStatus::Disabled);
        subscription.updated_at = *now;
        subscriptions::update(tx, subscription)?;
        let identity =
            json!({"subscription_id": subscription.subscription_id, "name": subscription.name});
        let data = transition(status.as_str(), subscription.status.as_str(), identity);
        audit("webhook_subscription", &subscription.subscription_id, &data);
        emit(Occurrence::new(EventType::WebhookDisabledViaTenantCascade, data));
    }

    let mut api_keys = keys::unrevoked_of(tx, tenant_id).await?;
    for key in &mut api_keys {
        let status = std::mem::replace(&mut key.status, KeyStatus::Revoked);
        (key.revoked_at, key.revoked_reason) = (Some(*now), REASON.parse().ok());
        keys::update(tx, key)?;
        let data = transition(
            status.as_str(),
            key.status.as_str(),
            json!({"key_id": key.key_id, "name": key.name}),
        );
        audit("api_key", &key.key_id, &data);
        emit(Occurrence::new(EventType::ApiKeyRevokedViaTenantCascade, data));
    }

    Ok(json!({
        "budgets_closed": ledgers.len(), "webhooks_disabled": webhooks.len(),
        "api_keys_revoked": api_keys.len(), "reservations_released": reservations_released,
    }))
}
