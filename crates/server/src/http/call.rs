use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Arc, OnceLock};

use axum::extract::MatchedPath;
use axum::http::header::USER_AGENT;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue};
use cyclesd_engine::{Caller, Origin, Request};
use cyclesd_ledger::{Actor, Credential};
use cyclesd_protocol::admin::{ActorType, EventActor};
use cyclesd_protocol::{ApiError, Page, ScopeFilter, ScopePath, TYPED_REFUSALS};
use cyclesd_store::Tx;
use ipnet::IpNet;
use parking_lot::Mutex;

use super::correlation::Correlation;
use super::memory::{Party, Room};
use super::{Answer, Json, Plane};
use crate::app::App;

pub(crate) enum Principal {
    Admin,
    /// The admin key on a route that tenants use too.
    AdminOnBehalf,
    Key(Arc<Credential>),
}

/// One request's surroundings. A handler gets it only from an extractor in [`crate::auth`], so it
/// cannot reach the store without saying who may call it.
pub(crate) struct Call {
    pub app: Arc<App>,
    pub plane: Plane,
    pub ids: Correlation,
    pub source: IpAddr,
    pub(super) user_agent: Option<HeaderValue>,
    pub(super) wants_typed_refusals: bool,
    /// Set once the caller is known.
    pub principal: OnceLock<Principal>,
    pub(super) route: OnceLock<MatchedPath>,
    /// Whose share of memory a page takes, once its session is known.
    pub(super) page_party: OnceLock<Party>,
    /// Held for a large body.
    pub(super) room: Mutex<Option<Room>>,
}

impl Call {
    pub(super) fn new(app: Arc<App>, plane: Plane, peer: IpAddr, headers: &HeaderMap) -> Arc<Self> {
        Arc::new(Self {
            source: source(peer, headers, &app.settings.trusted_proxies),
            app,
            plane,
            ids: Correlation::of(headers),
            user_agent: headers.get(USER_AGENT).cloned(),
            wants_typed_refusals: headers.contains_key(TYPED_REFUSALS),
            principal: OnceLock::new(),
            route: OnceLock::new(),
            page_party: OnceLock::new(),
            room: Mutex::default(),
        })
    }

    /// For work that the server does on its operator's command line.
    pub fn internal(app: Arc<App>) -> Arc<Self> {
        Self::new(app, Plane::Admin, Ipv4Addr::LOCALHOST.into(), &HeaderMap::new())
    }

    pub fn of(request: &Parts) -> Arc<Self> {
        let call = request.extensions.get::<Arc<Self>>().expect("the port attaches it");
        if let Some(route) = request.extensions.get::<MatchedPath>() {
            call.route.get_or_init(|| route.clone());
        }
        call.clone()
    }

    /// The tenant's key that is calling, if one is.
    pub fn key(&self) -> Option<&Arc<Credential>> {
        if let Principal::Key(key) = self.principal.get()? { Some(key) } else { None }
    }

    /// For the engine. Only someone who has signed in can ask it for anything.
    pub fn caller(self: &Arc<Self>) -> Caller {
        let actor = match self.principal.get().expect("an extractor has signed the caller in") {
            Principal::Admin | Principal::AdminOnBehalf => Actor::Operator,
            Principal::Key(key) => Actor::Key(key.clone()),
        };
        Caller { actor, request: self.clone() }
    }

    /// Confines a tenant's key to its tenant and its scopes.
    pub fn require_access(&self, tenant_id: &str, scope: &ScopePath) -> Result<(), ApiError> {
        self.key().map_or(Ok(()), |key| key.require_tenant(tenant_id).and(key.require_scope(scope)))
    }

    pub fn scope_filter(&self) -> ScopeFilter {
        self.key().map(|key| key.scope_filter.clone()).unwrap_or_default()
    }

    /// Whose turn at the store a list takes.
    pub fn party(&self) -> &str {
        self.key().map_or("", |key| &key.tenant_id)
    }

    /// Reads a page in the caller's turn, and answers with it as the list `L`.
    pub async fn list<T, L, F, Fut>(&self, read: F) -> Answer<L>
    where
        T: Send + 'static,
        L: From<Page<T>>,
        F: FnOnce(Tx) -> Fut + Send + 'static,
        Fut: Future<Output = cyclesd_store::Result<Page<T>>> + Send,
    {
        Ok(Json(self.app.store.scan(self.party(), read).await?.into()))
    }
}

impl Request for Call {
    fn origin(&self) -> Origin {
        let r#type = match self.principal.get() {
            Some(Principal::Admin) => ActorType::Admin,
            Some(Principal::AdminOnBehalf) => ActorType::AdminOnBehalfOf,
            Some(Principal::Key(_)) | None => ActorType::ApiKey,
        };
        let key_id = self.key().map(|key| key.key_id.clone());
        let start = |it: &HeaderValue| {
            String::from_utf8_lossy(&it.as_bytes()[..it.len().min(1_024)]).into()
        };
        Origin {
            actor: EventActor { r#type, key_id, source_ip: Some(self.source.to_string()) },
            source: if self.plane == Plane::Admin { "cycles-admin" } else { "cycles-server" }
                .into(),
            user_agent: self.user_agent.as_ref().map(start),
            request_id: Some(self.ids.request_id().into()),
            trace_id: self.ids.trace_id().into(),
            trace_flags: self.ids.trace_flags,
        }
    }
}

/// Each proxy appends the address that it saw, so the last one that no trusted proxy has is the
/// client. Whatever stands before it is the client's own word.
fn source(peer: IpAddr, headers: &HeaderMap, proxies: &[IpNet]) -> IpAddr {
    let is_proxy = |address: IpAddr| proxies.iter().any(|range| range.contains(&address));
    if !is_proxy(peer) {
        return peer;
    }
    let lines = headers.get_all("x-forwarded-for").iter().rev();
    let hops = lines.flat_map(|line| line.to_str().unwrap_or_default().rsplit(','));
    // Some proxies append the client's port too.
    let address = |hop: &str| hop.parse().or_else(|_| hop.parse().map(|it: SocketAddr| it.ip()));
    let mut hops = hops.map_while(|hop| address(hop.trim()).ok().map(|it| it.to_canonical()));
    hops.find(|&hop| !is_proxy(hop)).unwrap_or(peer)
}
