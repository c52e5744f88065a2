use axum::response::Response;
use cyclesd_protocol::DAY_MS;
use cyclesd_protocol::admin::KeyStatus;
use maud::{Markup, html};
use serde_json::Value;

use crate::api::Result;
use crate::json::Members;
use crate::session::Session;
use crate::ui::{self, Cell, Column, Kind, Listing, Page, choice, column, field, show};

pub(crate) const API: &str = "/v1/admin/api-keys";

const WARNING_MS: i64 = 14 * DAY_MS;

pub(super) fn expires_soon(key: &Value, now_ms: i64) -> bool {
    key["status"] == "ACTIVE" && key.ms("expires_at").is_some_and(|at| at < now_ms + WARNING_MS)
}

pub(super) fn button(key: &Value, label: &str, action: &str) -> Markup {
    ui::action(label, action, &["tenant_id", "key_id"].map(|name| (name, key.text(name))))
}

fn name(cell: Cell<'_>) -> Markup {
    show::record(cell, html! { (cell.text()) small { code { (cell.row.text("key_prefix")) "…" } } })
}

fn status(cell: Cell<'_>) -> Markup {
    match expires_soon(cell.row, cell.session.now_ms) {
        true => show::badge("warn", "Expires soon"),
        false => show::status(cell),
    }
}

fn buttons(Cell { row: key, .. }: Cell<'_>) -> Markup {
    html! {
        @if key["status"] == "ACTIVE" {
            (button(key, "Rotate", "rotate-key"))
            (button(key, "Edit", "edit-key"))
            (button(key, "Revoke", "revoke-key"))
        }
    }
}

pub(super) const COLUMNS: &[Column] = &[
    column("Name", "name", name).sorted().wide(),
    column("Tenant", "tenant_id", show::tenant).sorted(),
    column("Status", "status", status).sorted(),
    column("Last used", "last_used_at", show::when),
    column("Expires", "expires_at", show::when).sorted(),
    column("Created", "created_at", show::when).sorted(),
    Column::buttons(buttons),
];

pub(super) async fn list(session: Session) -> Result<Response> {
    let listing = Listing {
        filters: vec![
            field("search", "Search", Kind::Text),
            choice("status", "Status", KeyStatus::ALL),
        ],
        order: Some(("created_at", "desc")),
        ..Listing::new(session.link(API, &[]), COLUMNS, "No keys yet. An agent needs one to spend.")
    };
    let page = Page::new("API keys", "What agents sign in with. A key lasts 90 days by default.");
    let actions = ui::creator(&session, "New key", "create-key");
    listing.below(&session, Page { actions, ..page }).await
}
