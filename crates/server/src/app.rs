use std::ops::Deref;
use std::sync::Arc;

use cyclesd_engine::{Engine, StartError};
use cyclesd_store::Store;

use crate::Settings;
use crate::http::{FailureLimits, Memory, RateLimiter};
use crate::metrics::PortMetrics;

/// What requests share.
pub(crate) struct App {
    engine: Engine,
    pub settings: Settings,
    pub port_metrics: PortMetrics,
    pub memory: Arc<Memory>,
    pub public_limiter: RateLimiter,
    pub failure_limits: FailureLimits,
}

impl App {
    pub async fn start(store: Store, settings: Settings) -> Result<Self, StartError> {
        let (port_metrics, metrics) = PortMetrics::new(settings.tenant_labels);
        let audit = &settings.engine.audit;
        Ok(Self {
            engine: Engine::start(store, settings.engine.clone(), metrics).await?,
            port_metrics,
            memory: Memory::new(settings.body_memory_mib << 20),
            public_limiter: RateLimiter::new(
                settings.public_requests_per_minute,
                audit.max_tracked_sources,
            ),
            failure_limits: FailureLimits::new(audit),
            settings,
        })
    }
}

impl Deref for App {
    type Target = Engine;

    fn deref(&self) -> &Engine {
        &self.engine
    }
}
