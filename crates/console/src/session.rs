//! Who is asking for which page.

use std::convert::Infallible;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use cyclesd_protocol::admin::Permission;

use crate::api::Api;
use crate::link::{Entries, Params, link};

#[derive(Clone)]
pub(crate) struct Session {
    pub api: Api,
    /// What the cookie holds.
    pub token: String,
    /// What each form must send back.
    pub form_token: String,
    /// That of a tenant's key.
    pub own_tenant: Option<String>,
    pub permissions: Vec<Permission>,
    /// Whether the key has a `scope_filter`.
    pub is_confined: bool,
    pub path: String,
    pub query: Entries,
    pub now_ms: i64,
}

impl Session {
    pub fn is_admin(&self) -> bool {
        self.api.is_admin
    }

    /// Only chooses what to offer. The API decides.
    pub fn may(&self, needed: Permission) -> bool {
        self.is_admin() || self.permissions.iter().any(|held| held.grants(needed))
    }

    pub fn param(&self, name: &str) -> &str {
        self.query.get(name)
    }

    /// The tenant in view, or nothing for all of them.
    pub fn tenant(&self) -> &str {
        let by_path = self.path.strip_prefix("/tenants/");
        self.own_tenant.as_deref().or(by_path).unwrap_or(self.param("tenant_id"))
    }

    /// The tenant that the admin has chosen. A tenant's key needs to name none.
    pub fn chosen_tenant(&self) -> &str {
        if self.is_admin() { self.tenant() } else { "" }
    }

    /// A link that keeps the chosen tenant in view.
    pub fn link(&self, path: &str, params: Params<'_>) -> String {
        link(&link(path, &[("tenant_id", self.chosen_tenant())]), params)
    }

    /// `path` with this page's query, in which `changes` replace their namesakes.
    pub fn carrying_query(&self, path: &str, changes: Params<'_>) -> String {
        let stays = |name: &str| {
            !matches!(name, "cursor" | "done") && changes.iter().all(|(it, _)| *it != name)
        };
        let kept = self.query.0.iter().map(|(name, value)| (&**name, &**value));
        link(&link(path, &kept.filter(|(name, _)| stays(name)).collect::<Vec<_>>()), changes)
    }

    pub fn here(&self, changes: Params<'_>) -> String {
        self.carrying_query(&self.path, changes)
    }
}

impl FromRequestParts<()> for Session {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Infallible> {
        Ok(request.extensions.remove().expect("require_session attaches it"))
    }
}
