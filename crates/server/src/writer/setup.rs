//! What the writer remembers of each tenant between batches. Each part carries the version at which
//! it was read, and is used only after a batch has seen that version under the lock.

use std::sync::Arc;

use cyclesd_ledger::{Policies, Repeats, TenantRules, Terms};
use cyclesd_protocol::admin::{Subscription, TenantId};
use cyclesd_store::{Result, Tx, allowances, evidence, policies, subscriptions};
use foldhash::HashMap;
use parking_lot::Mutex;

use crate::app::App;
use crate::events::utilization_levels;
use crate::settings::retention_ms;

const MOST_TENANTS: usize = 100_000;

struct SystemSetup {
    version: i64,
    subscriptions: Vec<Subscription>,
    /// When this replica's signing key became the active one, unless another has since.
    signing_since_ms: Option<i64>,
}

pub(super) struct Setup {
    version: i64,
    system: Arc<SystemSetup>,
    subscriptions: Vec<Subscription>,
    pub terms: Arc<Terms>,
}

impl Setup {
    pub fn subscriptions(&self) -> impl Iterator<Item = &Subscription> {
        self.subscriptions.iter().chain(&self.system.subscriptions)
    }

    pub fn may_sign(&self) -> bool {
        self.system.signing_since_ms.is_some()
    }
}

#[derive(Default)]
pub(super) struct Memory {
    system: Mutex<Option<Arc<SystemSetup>>>,
    tenants: Mutex<HashMap<TenantId, (Arc<Setup>, Repeats)>>,
}

impl Memory {
    /// The setups of the locked tenants, in their order. Those that are stale are read again.
    pub async fn recall(
        &self,
        app: &App,
        tx: &Tx,
        tenants: &[TenantRules],
        system_version: i64,
    ) -> Result<Vec<(Arc<Setup>, Repeats)>> {
        let known: Vec<_> = {
            let cached = self.tenants.lock();
            tenants.iter().map(|tenant| cached.get(&tenant.tenant_id).cloned()).collect()
        };
        let holds = |tenant: &TenantRules, setup: &Setup| {
            setup.version == tenant.version && setup.system.version == system_version
        };
        let stale = tenants
            .iter()
            .zip(&known)
            .filter(|(tenant, known)| !known.as_ref().is_some_and(|it| holds(tenant, &it.0)));
        let stale: Vec<&str> = stale.map(|(tenant, _)| &*tenant.tenant_id).collect();
        if stale.is_empty() {
            return Ok(known.into_iter().flatten().collect());
        }

        let stale = || stale.iter().copied();
        let active = subscriptions::active_of(tx, stale());
        let (allowances, policies) =
            (allowances::of_tenants(tx, stale()), policies::active_of(tx, stale()));
        let system = self.system(app, tx, system_version).await?;
        let (mut active, mut allowances, mut policies) =
            (active.await?, allowances.await?, policies.await?);
        let mut cached = self.tenants.lock();
        if cached.len() >= MOST_TENANTS {
            cached.clear();
        }
        let renew = |(tenant, known): (&TenantRules, Option<(Arc<Setup>, Repeats)>)| {
            let (setup, repeats) = known.unzip();
            let setup = setup.filter(|it| holds(tenant, it)).unwrap_or_else(|| {
                let id = &tenant.tenant_id;
                let subscriptions: Vec<_> =
                    active.extract_if(.., |it| it.tenant_id == *id).collect();
                let terms = Terms {
                    retention_ms: retention_ms(app.settings.retention_days),
                    stored_bytes_per_hour: app.settings.stored_bytes_per_hour,
                    thresholds: utilization_levels(
                        subscriptions.iter().chain(&system.subscriptions),
                    ),
                    notary: app.notary.clone(),
                    signing_since_ms: system.signing_since_ms.unwrap_or_default(),
                    allowances: allowances.extract_if(.., |it| it.tenant_id == *id).collect(),
                    policies: Policies::new(
                        policies.extract_if(.., |it| it.tenant_id == *id).collect(),
                    ),
                };
                Arc::new(Setup {
                    version: tenant.version,
                    system: system.clone(),
                    subscriptions,
                    terms: terms.into(),
                })
            });
            let entry = (setup, repeats.unwrap_or_default());
            cached.insert(tenant.tenant_id.clone(), entry.clone());
            entry
        };
        Ok(tenants.iter().zip(known).map(renew).collect())
    }

    /// Only after a commit, so that a first denial that was rolled back is recorded the next time.
    pub fn keep_repeats(&self, tenant_id: &TenantId, repeats: Repeats) {
        if let Some((_, kept)) = self.tenants.lock().get_mut(tenant_id) {
            *kept = repeats;
        }
    }

    async fn system(&self, app: &App, tx: &Tx, version: i64) -> Result<Arc<SystemSetup>> {
        if let Some(known) = self.system.lock().clone().filter(|known| known.version == version) {
            return Ok(known);
        }
        let owner = TenantId::SYSTEM;
        let (subscriptions, keys) =
            (subscriptions::active_of(tx, [&*owner]), evidence::signing_keys(tx));
        let own_key = app.notary.as_ref().map(|notary| notary.signer_did());
        let active_key = keys.await?.pop().filter(|key| Some(&*key.signer_did) == own_key);
        let signing_since_ms = active_key.map(|key| key.nbf_ms);
        let system = Arc::new(SystemSetup {
            version,
            subscriptions: subscriptions.await?,
            signing_since_ms,
        });
        Ok(self.system.lock().insert(system).clone())
    }
}
