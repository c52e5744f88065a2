//! Admin writes, each committed together with its audit entry and its events.

use std::sync::Arc;

use cyclesd_ledger::{Budget, Figures, Occurrence, TenantRules};
use cyclesd_protocol::admin::{AuditEntry, Event, TenantId};
use cyclesd_protocol::{ApiError, ErrorCode, Timestamp};
use cyclesd_store::{Lock, Result, Tx, audit, subscriptions, system, tenants};
use parking_lot::Mutex;

use super::Deed;
use crate::events::{Origin, Outbox, utilization_levels};
use crate::http::Call;

/// A transaction that holds the lock of one tenant, or of the system.
#[derive(Clone)]
pub(super) struct Locked {
    pub tx: Tx,
    pub now: Timestamp,
    pub call: Arc<Call>,
    owner: String,
    tenant: Option<TenantRules>,
    pending: Arc<Mutex<Pending>>,
}

#[derive(Default)]
struct Pending {
    events: Vec<Event>,
    entries: Vec<AuditEntry>,
    deliveries_for: Vec<String>,
}

impl Locked {
    pub fn tenant(&self) -> Result<&TenantRules, ApiError> {
        self.tenant.as_ref().ok_or_else(|| tenant_not_found(&self.owner))
    }

    /// Nothing that a closed tenant owns may change.
    pub fn require_open(&self) -> Result<(), ApiError> {
        if *self.owner == *TenantId::SYSTEM { Ok(()) } else { self.tenant()?.require_open() }
    }

    /// The open tenant that a request's body names as the owner of something new.
    pub fn named_owner(&self) -> Result<&TenantRules, ApiError> {
        let tenant = self.tenant().map_err(|unknown| unknown.with_status(400))?;
        tenant.require_open().map(|()| tenant)
    }

    pub fn emit(&self, tenant_id: &TenantId, occurrence: Occurrence) {
        self.pending
            .lock()
            .events
            .push(Origin::of(&self.call).event(tenant_id, self.now, occurrence));
    }

    /// Emits what the budgets have crossed since they had the figures beside them.
    pub async fn emit_crossings(&self, changed: &[(Budget, Figures)]) -> Result<()> {
        let system = TenantId::SYSTEM;
        let levels = utilization_levels(
            &subscriptions::active_of(&self.tx, [&*self.owner, &*system]).await?,
        );
        for (budget, before) in changed {
            budget
                .crossings(before, &levels)
                .into_iter()
                .for_each(|it| self.emit(&budget.tenant_id, it));
        }
        Ok(())
    }

    /// For the rows that a request changes besides the one that its own entry is about.
    pub fn audit_also(&self, deed: Deed) {
        self.pending.lock().entries.push(deed.into_entry(&self.call, self.now));
    }

    /// Has a delivery that the work queued by itself sent after the commit.
    pub fn queued_for(&self, subscription_id: &str) {
        self.pending.lock().deliveries_for.push(subscription_id.into());
    }
}

pub(super) fn tenant_not_found(tenant_id: &str) -> ApiError {
    ApiError::new(ErrorCode::TenantNotFound, format!("Tenant not found: {tenant_id}"))
}

/// Runs `work` under the lock of `owner`, a tenant or the system, and records what it says it did.
pub(super) async fn write<T, F, Fut>(call: &Arc<Call>, owner: &str, work: F) -> Result<T>
where
    T: Send + 'static,
    F: FnOnce(Locked) -> Fut + Send + 'static,
    Fut: Future<Output = Result<(T, Deed)>> + Send,
{
    let (caller, owner) = (call.clone(), owner.to_owned());
    let audited = move |tx: Tx| async move {
        if *owner == *TenantId::SYSTEM {
            system::lock(&tx)?;
        }
        let (tenant, now_ms) = (tenants::lock(&tx, [&*owner], Lock::Wait), tx.now_ms());
        let (tenant, now) = (tenant.await?.pop(), Timestamp(now_ms.await?));
        let locked = Locked { tx, now, call: caller, owner, tenant, pending: Arc::default() };
        let (value, deed) = work(locked.clone()).await?;
        locked.audit_also(deed);

        let Pending { events, mut entries, deliveries_for } =
            std::mem::take(&mut *locked.pending.lock());
        audit::insert(&locked.tx, &entries)?;
        let mut published = Outbox::publish(&locked.tx, events).await?;
        published.subscription_ids.extend(deliveries_for);
        Ok((value, published, entries.pop()))
    };
    let (value, published, entry) = call.app.store.write(audited).await?;
    published.announce(&call.app);
    if let Some(AuditEntry { request_id, trace_id, operation, tenant_id, resource_id, .. }) = entry
    {
        tracing::info!(request_id, trace_id, operation, tenant_id, resource_id, "changed");
    }
    Ok(value)
}
