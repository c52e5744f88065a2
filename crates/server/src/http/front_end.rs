//! Web pages on the admin port. They are clients of the API like any other, so that authorization,
//! validation and audit exist once.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::USER_AGENT;
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};
use tower_service::Service;

use super::{Call, Plane, Port, RawBody};
use crate::app::App;
use crate::webhooks::Vault;

const API_ROOTS: [&str; 4] = ["v1", "v3", "actuator", "api-docs"];

pub(crate) struct FrontEnd {
    pages: Router,
    backing: Arc<Backing>,
}

struct Backing {
    runtime: Port,
    admin: Port,
    runtime_addr: SocketAddr,
    vault: Vault,
}

impl FrontEnd {
    pub fn new(app: &Arc<App>, pages: Router, runtime_addr: SocketAddr) -> Self {
        // Every replica has the webhooks' key, and keeps it across restarts.
        let shared_secret = app.settings.webhooks.encryption_key;
        let key = Sha256::new_with_prefix("cyclesd front end key:").chain_update(shared_secret);
        let backing = Backing {
            runtime: Port::new(app.clone(), Plane::Runtime),
            admin: Port::new(app.clone(), Plane::Admin),
            runtime_addr,
            vault: Vault::new(&key.finalize().into()),
        };
        Self { pages: pages.with_state(()), backing: Arc::new(backing) }
    }

    pub(super) fn serves(path: &str) -> bool {
        !API_ROOTS.contains(&path.trim_start_matches('/').split('/').next().unwrap_or_default())
    }

    pub(super) async fn answer(&self, call: Arc<Call>, request: Request) -> Response {
        let (mut head, body) = request.into_parts();
        let body = match RawBody::read(&call, body).await {
            Ok(RawBody(body)) => Body::from(body),
            Err(error) => {
                let status = StatusCode::from_u16(error.status).unwrap_or(StatusCode::BAD_REQUEST);
                return (status, error.message.to_string()).into_response();
            }
        };
        head.extensions.insert(Loopback { call, backing: self.backing.clone() });
        let Ok(response) = self.pages.clone().call(Request::from_parts(head, body)).await;
        response
    }
}

/// A page's way to both APIs, within the process.
#[derive(Clone)]
pub struct Loopback {
    call: Arc<Call>,
    backing: Arc<Backing>,
}

impl Loopback {
    /// The API sees the address and the user agent of whoever asked for the page.
    pub async fn send(&self, plane: Plane, mut request: Request) -> Response {
        request.headers_mut().extend(self.call.user_agent.clone().map(|it| (USER_AGENT, it)));
        let port = match plane {
            Plane::Runtime => &self.backing.runtime,
            Plane::Admin => &self.backing.admin,
        };
        Box::pin(port.answer(self.call.source, request)).await
    }

    pub fn runtime_addr(&self) -> SocketAddr {
        self.backing.runtime_addr
    }

    pub fn now_ms(&self) -> i64 {
        self.call.app.store.clock().now_ms()
    }

    /// Encrypts text for a browser to keep, which any replica can then [`Self::unseal`].
    pub fn seal(&self, text: &str) -> String {
        self.backing.vault.seal(text)
    }

    pub fn unseal(&self, sealed: &str) -> Option<Vec<u8>> {
        self.backing.vault.open(sealed)
    }
}
