//! Web pages on the admin port. They are clients of the API like any other, so that authorization,
//! validation and audit exist once.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::header::USER_AGENT;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use cyclesd_engine::log;
use cyclesd_protocol::ApiError;
use tower_service::Service;

use super::memory::Party;
use super::room::COPIES;
use super::{Call, Plane, Port, RawBody};
use crate::app::App;
use crate::auth::sessions::{self, Holder};
use crate::failures::record_failure;

const API_ROOTS: [&str; 4] = ["v1", "v3", "actuator", "api-docs"];

pub(crate) struct FrontEnd {
    pages: Router,
    backing: Arc<Backing>,
}

struct Backing {
    runtime: Port,
    admin: Port,
    runtime_addr: SocketAddr,
}

impl FrontEnd {
    pub fn new(app: &Arc<App>, pages: Router, runtime_addr: SocketAddr) -> Self {
        let backing = Backing {
            runtime: Port::new(app.clone(), Plane::Runtime),
            admin: Port::new(app.clone(), Plane::Admin),
            runtime_addr,
        };
        Self { pages: pages.with_state(()), backing: Arc::new(backing) }
    }

    pub(super) fn serves(path: &str) -> bool {
        !API_ROOTS.contains(&path.trim_start_matches('/').split('/').next().unwrap_or_default())
    }

    pub(super) async fn answer(&self, call: Arc<Call>, request: Request) -> Response {
        self.page(call, request).await.unwrap_or_else(|error| {
            let status = StatusCode::from_u16(error.status).unwrap_or(StatusCode::BAD_REQUEST);
            (status, error.message.to_string()).into_response()
        })
    }

    async fn page(&self, call: Arc<Call>, request: Request) -> Result<Response, ApiError> {
        let (mut head, body) = request.into_parts();
        let RawBody(body) = RawBody::read(&call, body).await?;
        head.extensions.insert(Loopback {
            call: call.clone(),
            backing: self.backing.clone(),
            holder: None,
            kept_bytes: Arc::default(),
        });
        let request = Request::from_parts(head, Body::from(body));
        let Ok(mut response) = self.pages.clone().call(request).await;
        call.charge_for(&mut response)?;
        Ok(response)
    }
}

/// A page's way to both APIs, within the process.
#[derive(Clone)]
pub struct Loopback {
    call: Arc<Call>,
    backing: Arc<Backing>,
    /// Without one, the API sees no caller.
    holder: Option<Holder>,
    kept_bytes: Arc<AtomicUsize>,
}

impl Loopback {
    /// Begins a session and returns its token. A wrong key is recorded and rationed as in the API.
    pub async fn sign_in(&self, secret: &str) -> Result<String, ApiError> {
        match sessions::begin(&self.call, secret).await.inspect_err(log_fault) {
            Err(error) => Err(record_failure(&self.call, &Method::POST, "/sign-in", error).await),
            token => token,
        }
    }

    /// A way to the APIs as whoever began the session, unless it has ended.
    pub async fn resume(&self, token: &str) -> Result<Option<Self>, ApiError> {
        let holder = sessions::holder_of(&self.call.app, token).await.inspect_err(log_fault)?;
        let party = holder.and_then(|holder| match holder {
            Holder::Admin => Some(Party::Operator),
            Holder::Key(hash) => {
                Some(Party::Tenant(self.call.app.credentials.last_seen(&hash)?.tenant_id.clone()))
            }
        });
        party.into_iter().for_each(|party| _ = self.call.page_party.set(party));
        Ok(holder.is_some().then(|| Self { holder, ..self.clone() }))
    }

    pub async fn sign_out(&self, token: &str) -> Result<(), ApiError> {
        sessions::end(&self.call.app, token).await.inspect_err(log_fault)
    }

    /// The API sees the address and the user agent of whoever asked for the page.
    pub async fn send(&self, plane: Plane, mut request: Request) -> Response {
        request.headers_mut().extend(self.call.user_agent.clone().map(|it| (USER_AGENT, it)));
        if let Some(holder) = self.holder {
            request.extensions_mut().insert(holder);
        }
        let port = match plane {
            Plane::Runtime => &self.backing.runtime,
            Plane::Admin => &self.backing.admin,
        };
        Box::pin(port.answer(self.call.source, request)).await
    }

    /// Charges the page for an answer of the API, which it keeps until it has been built.
    pub fn keep(&self, bytes: usize) -> Result<(), ApiError> {
        let kept = self.kept_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
        self.call.make_room_for_answer(COPIES * kept)
    }

    pub fn runtime_addr(&self) -> SocketAddr {
        self.backing.runtime_addr
    }

    pub fn now_ms(&self) -> i64 {
        self.call.app.store.clock().now_ms()
    }
}

fn log_fault(error: &ApiError) {
    if error.status >= 500 && log::has_room() {
        let cause = log::printable(error.cause.as_deref().unwrap_or(&error.message), 1_024);
        tracing::error!(status = error.status, cause, "request failed");
    }
}
