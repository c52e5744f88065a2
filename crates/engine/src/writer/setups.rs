//! What the writer remembers of each tenant between batches. Each part carries the version at which
//! it was read, and is used only after a batch has seen that version under the lock.

use std::sync::Arc;

use cyclesd_ledger::{Allowances, EventThrottle, Policies, TenantRules, Terms};
use cyclesd_protocol::admin::{Subscription, TenantId, TenantStatus};
use cyclesd_store::{Result, Tx, allowances, evidence, policies, subscriptions, system, tenants};
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::{BATCH_WORK, ROWS_TO_WORK};
use crate::Context;
use crate::events::utilization_levels;
use crate::settings::retention_ms;

const MOST_TENANTS: usize = 100_000;

/// Leaves one of SQLite's readers for requests.
const MOST_RELOADS: usize = 3;

pub(super) struct SystemSetup {
    version: i64,
    subscriptions: Vec<Subscription>,
    /// When this replica's signing key became the active one, unless another has since.
    pub signing_since_ms: Option<i64>,
}

pub(super) struct Setup {
    version: i64,
    pub system: Arc<SystemSetup>,
    subscriptions: Vec<Subscription>,
    pub terms: Arc<Terms>,
}

impl Setup {
    /// A closed tenant's own are as good as disabled.
    pub fn receivers(&self, status: TenantStatus) -> impl Iterator<Item = &Subscription> {
        let own = if status == TenantStatus::Closed { &[] } else { &self.subscriptions[..] };
        own.iter().chain(&self.system.subscriptions)
    }

    /// How many ledgers one batch can visit, if each has a few events.
    pub fn slice(&self) -> usize {
        let rows = 5 + self.terms.thresholds.len() + 2 * self.system.subscriptions.len();
        (BATCH_WORK * ROWS_TO_WORK / rows).max(8)
    }
}

#[derive(Clone)]
pub(super) struct Setups(Arc<Remembered>);

struct Remembered {
    context: Arc<Context>,
    reloads: Semaphore,
    system: Mutex<Option<Arc<SystemSetup>>>,
    tenants: Mutex<HashMap<TenantId, (Arc<Setup>, EventThrottle)>>,
}

impl Setups {
    pub fn new(context: Arc<Context>) -> Self {
        let (reloads, (system, tenants)) = (Semaphore::new(MOST_RELOADS), Default::default());
        Self(Arc::new(Remembered { context, reloads, system, tenants }))
    }

    pub fn current(
        &self,
        tenant: &TenantRules,
        system_version: i64,
    ) -> Option<(Arc<Setup>, EventThrottle)> {
        let holds =
            |it: &Setup| it.version == tenant.version && it.system.version == system_version;
        self.0.tenants.lock().get(&tenant.tenant_id).filter(|(setup, _)| holds(setup)).cloned()
    }

    pub fn last_seen(&self, tenant_id: &TenantId) -> Option<Arc<Setup>> {
        self.0.tenants.lock().get(tenant_id).map(|(setup, _)| setup.clone())
    }

    /// Only after a commit, so that a first denial that was rolled back is recorded the next time.
    pub fn keep_throttle(&self, tenant_id: &TenantId, throttle: EventThrottle) {
        if let Some((_, kept)) = self.0.tenants.lock().get_mut(tenant_id) {
            *kept = throttle;
        }
    }

    pub async fn reload(&self, tenant_id: &TenantId) -> Result<()> {
        let _turn = self.0.reloads.acquire().await;
        let (setups, tenant_id) = (self.clone(), tenant_id.clone());
        let read = self.0.context.store.read(|tx| async move {
            let (tenant, version) = (tenants::rules(&tx, &tenant_id), system::version(&tx));
            let Some(tenant) = tenant.await?.pop() else { return Ok(()) };
            setups.load(&tx, &tenant, version.await?[0]).await.map(drop)
        });
        read.await
    }

    pub async fn load(
        &self,
        tx: &Tx,
        tenant: &TenantRules,
        system_version: i64,
    ) -> Result<(Arc<Setup>, EventThrottle)> {
        let (Context { settings, notary, .. }, id) = (&*self.0.context, &tenant.tenant_id);
        let known = self.last_seen(id).filter(|it| it.version <= tenant.version);
        let edited = allowances::changed_since(tx, id, known.as_ref().map_or(0, |it| it.version));
        let (subscriptions, policies) =
            (subscriptions::active_of(tx, [&**id]), policies::active_of(tx, [&**id]));
        let stored = allowances::ledger_counts(tx, [&**id]);
        let system = self.system(tx, system_version).await?;
        let subscriptions = subscriptions.await?;
        // An allowance can be large, so only those that have changed are read again.
        let mut allowances =
            known.map(|it| Allowances::clone(&it.terms.allowances)).unwrap_or_default();
        let stored: HashSet<_> = stored.await?.into_iter().map(|(_, (name, _))| name).collect();
        allowances.retain(|name| stored.contains(name));
        edited.await?.into_iter().for_each(|edition| allowances.put(edition));
        let terms = Arc::new(Terms {
            retention_ms: retention_ms(settings.retention_days),
            stored_bytes_per_hour: settings.stored_bytes_per_hour,
            thresholds: utilization_levels(subscriptions.iter().chain(&system.subscriptions)),
            notary: notary.clone(),
            signing_since_ms: system.signing_since_ms.unwrap_or_default(),
            allowances: allowances.into(),
            policies: Policies::new(policies.await?),
        });
        let setup = Arc::new(Setup { version: tenant.version, system, subscriptions, terms });

        let mut tenants = self.0.tenants.lock();
        if tenants.len() >= MOST_TENANTS {
            tenants.clear();
        }
        let throttle = tenants.remove(id).map(|(_, throttle)| throttle).unwrap_or_default();
        Ok(tenants.entry(id.clone()).or_insert((setup, throttle)).clone())
    }

    async fn system(&self, tx: &Tx, version: i64) -> Result<Arc<SystemSetup>> {
        if let Some(known) = self.0.system.lock().clone().filter(|known| known.version == version) {
            return Ok(known);
        }
        let owner = TenantId::SYSTEM;
        let (subscriptions, keys) =
            (subscriptions::active_of(tx, [&*owner]), evidence::signing_keys(tx));
        let own_key = self.0.context.notary.as_ref().map(|notary| notary.signer_did());
        let active_key = keys.await?.pop().filter(|key| Some(&*key.signer_did) == own_key);
        let signing_since_ms = active_key.map(|key| key.nbf_ms);
        let system = SystemSetup { version, subscriptions: subscriptions.await?, signing_since_ms };
        Ok(self.0.system.lock().insert(system.into()).clone())
    }
}
