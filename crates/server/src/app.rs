use std::sync::Arc;

use cyclesd_evidence::Notary;
use cyclesd_store::Store;

use crate::Settings;
use crate::admin::Failures;
use crate::auth::Credentials;
use crate::background::{Activity, ClockWatch};
use crate::http::{Memory, RateLimiter};
use crate::metrics::Metrics;
use crate::webhooks::{Dispatcher, Senders, Vault};
use crate::writer::Writer;

/// What requests and background jobs share.
pub(crate) struct App {
    pub store: Store,
    pub settings: Settings,
    pub credentials: Credentials,
    pub writer: Writer,
    pub metrics: Metrics,
    pub activity: Activity,
    pub clock_watch: ClockWatch,
    pub failures: Failures,
    pub memory: Arc<Memory>,
    pub public_limiter: RateLimiter,
    pub vault: Vault,
    pub senders: Senders,
    pub dispatcher: Dispatcher,
    pub notary: Option<Arc<Notary>>,
}

impl App {
    pub fn new(store: Store, settings: Settings, clock_watch: ClockWatch) -> Self {
        let sources = settings.audit.max_tracked_sources;
        Self {
            credentials: Credentials::new(store.clone()),
            writer: Writer::new(&store),
            metrics: Metrics::new(settings.tenant_labels),
            activity: Activity::default(),
            failures: Failures::new(&settings.audit),
            memory: Memory::new(settings.body_memory_mib << 20),
            public_limiter: RateLimiter::new(settings.public_requests_per_minute, sources),
            vault: Vault::new(&settings.webhooks.encryption_key),
            senders: Senders::default(),
            dispatcher: Dispatcher::default(),
            notary: settings
                .evidence
                .as_ref()
                .map(|it| Arc::new(Notary::new(&it.server_id, &it.seed))),
            clock_watch,
            store,
            settings,
        }
    }
}
