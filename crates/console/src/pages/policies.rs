use axum::response::Response;
use cyclesd_protocol::admin::{Permission, PolicyStatus};
use maud::{Markup, html};

use super::tenants;
use crate::api::Result;
use crate::json::Members;
use crate::session::Session;
use crate::ui::{self, Cell, Column, Kind, Listing, Page, choice, column, field, show};

pub(crate) const API: &str = "/v1/admin/policies";

fn effects(cell: Cell<'_>) -> Markup {
    html! {
        @for group in ["rate_limits", "caps", "reservation_ttl_override"] {
            (show::tags(cell.member(group)))
        }
        @if let Some(policy) = cell.row["commit_overage_policy"].as_str() {
            code.tag { "overage=" (policy) }
        }
    }
}

fn status(cell: Cell<'_>) -> Markup {
    let (now_ms, is_on) = (cell.session.now_ms, cell.text() == "ACTIVE");
    html! {
        @if is_on && cell.row.ms("effective_from").is_some_and(|from| now_ms < from) {
            (show::badge("info", "Scheduled")) small { (show::when(cell.member("effective_from"))) }
        } @else if is_on && cell.row.ms("effective_until").is_some_and(|until| now_ms > until) {
            (show::badge("quiet", "Ended"))
        } @else { (show::status(cell)) }
    }
}

fn buttons(Cell { session, row, .. }: Cell<'_>) -> Markup {
    let named = ["policy_id", "scope_pattern"].map(|name| (name, row.text(name)));
    html! {
        @if session.may(Permission::PoliciesWrite) {
            (ui::opener("Edit", &session.link("/do/edit-policy", &named)))
        }
    }
}

const COLUMNS: &[Column] = &[
    column("Name", "name", |it| html! { (it.text()) small { (it.row.text("description")) } }),
    column("Applies to", "scope_pattern", show::scope),
    column("Sets", "", effects).wide(),
    column("Priority", "priority", show::count).numeric(),
    column("Status", "status", status),
    Column::buttons(buttons),
];

pub(super) async fn list(session: Session) -> Result<Response> {
    let mut page = Page::new(
        "Policies",
        "Rate limits, caps and overage rules for the scopes that they match.",
    );
    if let Some(chooser) = tenants::chooser(&session, &page).await? {
        return Ok(chooser);
    }
    if session.may(Permission::PoliciesWrite) {
        page.actions = ui::creator(&session, "New policy", "create-policy");
    }
    let listing = Listing {
        filters: vec![
            field("scope_pattern", "Scope pattern", Kind::Text),
            choice("status", "Status", PolicyStatus::ALL),
        ],
        ..Listing::new(session.link(API, &[]), COLUMNS, "No policies yet.")
    };
    listing.below(&session, page).await
}
