use std::ops::Deref;
use std::sync::Arc;

use cyclesd_store::Store;

use crate::background::ClockWatch;
use crate::metrics::Metrics;
use crate::webhooks::Dispatcher;
use crate::{Context, EngineSettings, Writer, signing_keys};

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("{0}")]
    Setting(String),
    #[error(transparent)]
    Store(#[from] cyclesd_store::Error),
}

pub struct Engine {
    pub writer: Arc<Writer>,
    pub dispatcher: Arc<Dispatcher>,
    pub(crate) context: Arc<Context>,
    pub(crate) clock_watch: ClockWatch,
}

impl Engine {
    /// Checks its keys against the store's, and starts the writer.
    pub async fn start(
        store: Store,
        settings: EngineSettings,
        metrics: Metrics,
    ) -> Result<Self, StartError> {
        let clock_watch = ClockWatch::start(store.clone()).await?;
        let context = Arc::new(Context::new(store, settings, metrics));
        context.vault.check_key(&context.store).await?;
        signing_keys::publish(&context).await?;
        let dispatcher = Dispatcher::new(context.clone());
        let writer = Writer::start(context.clone(), dispatcher.clone());
        Ok(Self { writer, dispatcher, context, clock_watch })
    }

    /// The commands that are queued still run.
    pub fn stop(&self) {
        self.writer.stop();
        self.dispatcher.stop();
    }

    pub async fn shutdown(&self) {
        self.writer.finish().await;
        self.save_memory().await;
    }
}

impl Deref for Engine {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}
