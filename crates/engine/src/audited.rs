//! Changes to what is no ledger: keys, policies, subscriptions and the list of tenants. Each is
//! committed together with its audit entry and its events.

use std::sync::Arc;

use cyclesd_ledger::{
    AuditNote, Bulk, Chore, Closure, Credential, Need, Occurrence, Room, TenantRules, no_tenant,
};
use cyclesd_protocol::admin::{Event, Subscription, TenantId};
use cyclesd_protocol::{ApiError, MINUTE_MS, RawJson, Timestamp};
use cyclesd_store::{Lock, Result, Tx, answers, chores, keys, system, tenants};
use parking_lot::Mutex;

use crate::chore::begin_chore;
use crate::events::Outbox;
use crate::keys::unknown_key;
use crate::{Caller, Engine};

const BULK_REPLAY_MS: i64 = 15 * MINUTE_MS;

/// A transaction that holds the lock of one tenant, or of the system.
#[derive(Clone)]
pub struct Locked {
    pub tx: Tx,
    pub now: Timestamp,
    pub caller: Arc<Caller>,
    owner: String,
    tenant: Option<TenantRules>,
    outbox: Arc<Mutex<Outbox>>,
}

impl Locked {
    fn tenant(&self) -> Result<&TenantRules, ApiError> {
        self.tenant.as_ref().ok_or_else(|| no_tenant(&self.owner))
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
        self.outbox
            .lock()
            .unrouted
            .push(self.caller.origin().event(tenant_id, self.now, occurrence));
    }

    /// Sends a stored event again.
    pub fn deliver(&self, receiver: &Subscription, event: &Event) {
        self.outbox.lock().deliver(receiver, event, self.now);
    }

    /// Leaves what a closed tenant owns for the writer to end.
    pub fn wind_up(&self, tenant_id: &TenantId, closure: Closure) -> Result<()> {
        chores::put(&self.tx, begin_chore(tenant_id, Chore::Close(closure), &self.caller.origin()))
    }

    /// The key was let in before the request's body came, and may have changed since.
    async fn recheck(&self, admitted: &Credential) -> Result<()> {
        let key = keys::credentials(&self.tx, [&admitted.secret_hash]).await?.pop();
        let key = key.ok_or_else(unknown_key)?;
        key.authorize(Need::GOOD_STANDING, self.now.0)?;
        if key.permissions != admitted.permissions || key.scope_filter != admitted.scope_filter {
            return Err(ApiError::unavailable("This API key has just been changed; retry").into());
        }
        Ok(())
    }
}

impl Engine {
    /// Runs `work` under the lock of `owner`, a tenant or the system, and records what it says it did.
    pub async fn audited<T, F, Fut>(&self, caller: Caller, owner: &str, work: F) -> Result<T>
    where
        T: Send + 'static,
        F: FnOnce(Locked) -> Fut + Send + 'static,
        Fut: Future<Output = Result<(T, AuditNote)>> + Send,
    {
        let (context, caller, owner) = (self.context.clone(), Arc::new(caller), owner.to_owned());
        let room = self.store.room();
        let audited = move |tx: Tx| async move {
            if *owner == *TenantId::SYSTEM {
                system::lock(&tx)?;
            }
            let (tenant, now_ms) = (tenants::lock(&tx, [&*owner], Lock::Wait), tx.now_ms());
            let (tenant, now) = (tenant.await?.pop(), Timestamp(now_ms.await?));
            let locked = Locked { tx, now, caller, owner, tenant, outbox: Arc::default() };
            if let Some(key) = locked.caller.key() {
                locked.recheck(key).await?;
                room.require(Room::Enough)?;
            }
            let (value, note) = work(locked.clone()).await?;
            let mut outbox = std::mem::take(&mut *locked.outbox.lock());
            outbox.entries.push(locked.caller.origin().entry(note, now, &context.settings.audit));
            Ok((value, outbox.write(&locked.tx).await?))
        };
        let (value, published) = self.store.write(audited).await?;
        self.dispatcher.announce(published);
        Ok(value)
    }

    /// A bulk action across tenants. `work` records each row's outcome, unless this is a retry.
    pub async fn audited_bulk<F, Fut>(&self, caller: Caller, bulk: Bulk, work: F) -> Result<RawJson>
    where
        F: FnOnce(Locked, Bulk) -> Fut + Send + 'static,
        Fut: Future<Output = Result<Bulk>> + Send,
    {
        let once = |locked: Locked| async move {
            let (Locked { tx, now, .. }, key) = (locked.clone(), bulk.idempotency.clone());
            let earlier = answers::by_key_hashes(&tx, [&key.key_hash]).await?;
            if let Some(original) = key.replay(&TenantId::SYSTEM, None, &earlier, now.0)? {
                return Ok((original.clone(), bulk.note_of_replay()));
            }
            let (body, note) = work(locked, bulk).await?.finish(tx.now_ms().await?);
            let answer = key.answer(&TenantId::SYSTEM, body.clone(), now.0 + BULK_REPLAY_MS);
            answers::insert(&tx, &[answer]).map(|()| (body, note))
        };
        self.audited(caller, &TenantId::SYSTEM, once).await
    }

    /// For entries and events that come with no change, such as those of refusals.
    pub async fn record(&self, outbox: Outbox) -> Result<()> {
        let write = self.store.write_behind(|tx| async move { outbox.write(&tx).await });
        write.await.map(|published| self.dispatcher.announce(published))
    }
}
