use std::sync::Arc;

use cyclesd_evidence::Notary;
use cyclesd_store::Store;

use crate::activity::Activity;
use crate::keys::Credentials;
use crate::metrics::Metrics;
use crate::webhooks::Senders;
use crate::{EngineSettings, Vault};

/// What every part of the engine shares. Nothing here runs by itself.
pub struct Context {
    pub store: Store,
    pub settings: EngineSettings,
    pub metrics: Metrics,
    pub activity: Activity,
    pub credentials: Credentials,
    pub vault: Vault,
    pub senders: Senders,
    pub notary: Option<Arc<Notary>>,
}

impl Context {
    pub(crate) fn new(store: Store, settings: EngineSettings, metrics: Metrics) -> Self {
        let evidence = settings.evidence.as_ref();
        Self {
            credentials: Credentials::new(store.clone()),
            activity: Activity::default(),
            vault: Vault::new(&settings.webhooks.encryption_key),
            senders: Senders::new(settings.webhooks.allow_private_networks),
            notary: evidence.map(|it| Arc::new(Notary::new(&it.server_id, &it.seed))),
            store,
            settings,
            metrics,
        }
    }
}
