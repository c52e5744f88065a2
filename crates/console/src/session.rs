//! Who is asking for which page.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use cyclesd_client::Client;
use cyclesd_protocol::admin::{Introspection, Permission};
use cyclesd_protocol::parse_query;
use cyclesd_server::Loopback;
use jiff::tz::TimeZone;
use serde::de::DeserializeOwned;

use crate::api::Result;
use crate::link::{Entries, Params, link};
use crate::ui::time;

#[derive(Clone)]
pub(crate) struct Session {
    pub server: Loopback,
    pub api: Client,
    /// What the cookie holds.
    pub token: String,
    /// What each form must send back.
    pub form_token: String,
    pub identity: Arc<Introspection>,
    pub path: String,
    pub query: Entries,
    /// The form that is being submitted.
    pub entered: Entries,
    pub now_ms: i64,
    /// The visitor's, in which times are shown and typed.
    pub zone: TimeZone,
}

impl Session {
    pub fn is_admin(&self) -> bool {
        self.api.is_admin
    }

    /// Only chooses what to offer. The API decides.
    pub fn may(&self, needed: Permission) -> bool {
        let mut held = self.identity.permissions.iter().flat_map(|it| it.parse::<Permission>());
        self.is_admin() || held.any(|held| held.grants(needed))
    }

    pub fn param(&self, name: &str) -> &str {
        self.query.get(name)
    }

    /// The tenant in view, or nothing for all of them.
    pub fn tenant(&self) -> &str {
        let by_path = self.path.strip_prefix("/tenants/");
        self.identity.tenant_id.as_deref().or(by_path).unwrap_or(self.param("tenant_id"))
    }

    /// The tenant that the admin has chosen. A tenant's key needs to name none.
    pub fn chosen_tenant(&self) -> &str {
        if self.is_admin() { self.tenant() } else { "" }
    }

    /// One of the API's filters, for all that the tenant in view has.
    pub fn in_view<T: DeserializeOwned>(&self) -> Result<T> {
        self.narrowed(&[])
    }

    /// As [`Self::in_view`], with what the page's query says, which uses the API's names.
    pub fn asked<T: DeserializeOwned>(&self) -> Result<T> {
        self.narrowed(&self.query.0)
    }

    fn narrowed<T: DeserializeOwned>(&self, by: &[(String, String)]) -> Result<T> {
        let mut query =
            BTreeMap::from(["tenant_id", "tenant"].map(|it| (it, self.tenant().into())));
        for (name, value) in by.iter().filter(|it| !it.1.trim().is_empty() && it.0 != "format") {
            // The browser's input for a time has no zone.
            let instant = time::typed(value, &self.zone).ok();
            let instant = instant.filter(|_| matches!(&**name, "from" | "to"));
            query.entry(name).or_insert(instant.map_or(value.trim().into(), |it| it.to_string()));
        }
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        Ok(parse_query(&query)?)
    }

    /// As if the page's query had these parameters in place of their namesakes.
    pub fn with(&self, changes: Params<'_>) -> Self {
        let mut changed = self.clone();
        changes.iter().for_each(|&(name, value)| changed.query.set(name, [value]));
        changed
    }

    /// As if the page's query had only these parameters, and the chosen tenant.
    pub fn only(&self, params: Params<'_>) -> Self {
        let bare = Self { query: Entries::default(), ..self.clone() };
        bare.with(&[("tenant_id", self.chosen_tenant())]).with(params)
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
