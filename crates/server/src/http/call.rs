use std::net::{IpAddr, Ipv4Addr};
use std::sync::{Arc, OnceLock};

use axum::http::header::USER_AGENT;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue};
use cyclesd_ledger::Credential;

use super::correlation::Correlation;
use crate::app::App;

/// One request's surroundings. A handler gets it only from an extractor in [`crate::auth`], so it
/// cannot reach the store without saying who may call it.
pub(crate) struct Call {
    pub app: Arc<App>,
    pub ids: Correlation,
    pub source: IpAddr,
    pub user_agent: Option<HeaderValue>,
    /// Set once the caller is known. `None` inside is the admin key.
    pub principal: OnceLock<Option<Arc<Credential>>>,
}

impl Call {
    pub(super) fn new(app: Arc<App>, source: IpAddr, headers: &HeaderMap) -> Arc<Self> {
        Arc::new(Self {
            app,
            ids: Correlation::of(headers),
            source,
            user_agent: headers.get(USER_AGENT).cloned(),
            principal: OnceLock::new(),
        })
    }

    /// For work that the server does on its operator's command line.
    pub fn internal(app: Arc<App>) -> Arc<Self> {
        Self::new(app, Ipv4Addr::LOCALHOST.into(), &HeaderMap::new())
    }

    pub fn of(request: &Parts) -> Arc<Self> {
        request.extensions.get::<Arc<Self>>().expect("the port attaches it").clone()
    }

    /// The tenant's key that is calling, if one is.
    pub fn key(&self) -> Option<&Credential> {
        self.principal.get()?.as_deref()
    }
}
