use axum::response::Response;
use cyclesd_protocol::DAY_MS;
use cyclesd_protocol::SortDirection::Descending;
use cyclesd_protocol::admin::{ApiKey, KeyFilter, KeySort, KeyStatus};
use maud::{Markup, html};

use crate::api::Result;
use crate::link::link;
use crate::session::Session;
use crate::ui::{self, Columns, Listing, Page, Show, columns, fields, one_of, show};

const WARNING_MS: i64 = 14 * DAY_MS;

/// Whether it is in use, and has no successor.
fn is_current(key: &ApiKey) -> bool {
    key.status == KeyStatus::Active && key.replaced_by().is_none()
}

pub(super) fn expires_soon(key: &ApiKey, now_ms: i64) -> bool {
    is_current(key) && key.expires_at.0 < now_ms + WARNING_MS
}

pub(super) fn button(key: &ApiKey, label: &str, action: &str) -> Markup {
    ui::action(label, action, &[("tenant_id", &key.tenant_id), ("key_id", &key.key_id)])
}

fn name(key: &ApiKey) -> Markup {
    show::record(key, html! { (key.name) small { code { (key.key_prefix) "…" } } })
}

fn status(session: &Session, key: &ApiKey) -> Markup {
    match key.replaced_by() {
        Some(successor) => {
            let address = link("/keys", &[("search", &successor)]);
            html! { (key.status.show(session)) small { a href=(address) { "Replaced" } } }
        }
        None if expires_soon(key, session.now_ms) => show::badge("warn", "Expires soon"),
        None => key.status.show(session),
    }
}

pub(super) const COLUMNS: Columns<ApiKey> = columns! { |session, key: ApiKey|
    "Name".sorted(KeySort::Name).wide() => name(key);
    "Tenant".sorted(KeySort::TenantId) => key.tenant_id;
    "Status".sorted(KeySort::Status) => status(session, key);
    "Last used" => key.last_used_at;
    "Expires".sorted(KeySort::ExpiresAt) => key.expires_at;
    "Created".sorted(KeySort::CreatedAt) => key.created_at;
    "Actions".buttons() => html! { @if key.status == KeyStatus::Active {
        @if is_current(key) { (button(key, "Rotate", "rotate-key")) }
        (button(key, "Edit", "edit-key"))
        (button(key, "Revoke", "revoke-key"))
    } };
};

pub(super) async fn list(session: Session) -> Result<Response> {
    let filters = fields! { [KeyFilter]
        search: "Search", Text;
        status: "Status", one_of(KeyStatus::ALL);
    };
    let listing = Listing {
        order: Some((KeySort::CreatedAt.as_str(), Descending)),
        ..Listing::new(COLUMNS, filters, "No keys yet. An agent needs one to spend.")
    };
    let page = Page::new("API keys", "What agents sign in with. A key lasts 90 days by default.");
    let page = Page { actions: ui::creator(&session, "New key", "create-key"), ..page };
    listing.below(&session, page, |filter, sort| session.api.keys(filter, sort)).await
}
