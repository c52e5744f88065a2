use std::sync::Arc;

use cyclesd_store::Store;

use crate::Settings;
use crate::auth::Credentials;
use crate::writer::Writer;

/// What requests and background jobs share.
pub(crate) struct App {
    pub store: Store,
    pub settings: Settings,
    pub credentials: Arc<Credentials>,
    pub writer: Arc<Writer>,
}

impl App {
    pub fn new(store: Store, settings: Settings) -> Self {
        let credentials = Arc::new(Credentials::new(store.clone()));
        let writer = Writer::start(store.clone(), credentials.clone(), settings.retention_ms());
        Self { store, settings, credentials, writer }
    }
}

impl Drop for App {
    fn drop(&mut self) {
        self.writer.stop();
    }
}
