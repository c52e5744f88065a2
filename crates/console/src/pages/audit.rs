use axum::response::Response;
use maud::{Markup, html};

use super::events::request_filters;
use crate::api::Result;
use crate::json::Members;
use crate::session::Session;
use crate::ui::{Cell, Column, Kind, Listing, Page, column, field, show};

pub(super) const API: &str = "/v1/admin/audit/logs";

fn outcome(cell: Cell<'_>) -> Markup {
    let tone = if cell.value.int("") < 400 { "good" } else { "bad" };
    html! { (show::badge(tone, &cell.value.plain(""))) small { (cell.row.text("error_code")) } }
}

fn resource(cell: Cell<'_>) -> Markup {
    match cell.row.at("metadata.scope").as_str() {
        Some(scope) => show::path(scope),
        None => show::code(cell),
    }
}

pub(super) const COLUMNS: &[Column] = &[
    column("Operation", "operation", |it| show::record(it, show::text(it))).sorted().wide(),
    column("On", "resource_id", resource).wide(),
    column("Tenant", "tenant_id", show::tenant).sorted(),
    column(
        "By",
        "source_ip",
        |it| html! { (show::actor(it.member("metadata.actor_type"))) small { (it.text()) } },
    ),
    column("Status", "status", outcome).sorted(),
    column("When", "timestamp", show::when).sorted(),
    column("Trace", "trace_id", show::trace),
];

pub(super) async fn list(session: Session) -> Result<Response> {
    let filters = vec![
        field("search", "Search", Kind::Text),
        field("operation", "Operation", Kind::Text),
        field("resource_type", "Resource type", Kind::Text),
        field("error_code", "Error code", Kind::Text),
        field("error_code_exclude", "Except error codes", Kind::Text),
        field("resource_id", "Resource id", Kind::Text),
        field("key_id", "Key id", Kind::Text),
        field("status_min", "Status from", Kind::Number),
        field("status_max", "Status up to", Kind::Number),
    ];
    let listing = Listing {
        filters: [filters, request_filters()].concat(),
        order: Some(("timestamp", "desc")),
        ..Listing::new(session.link(API, &[]), COLUMNS, "Nothing has been changed yet.")
    };
    let page = Page::new("Audit log", "Every change and every refusal on the admin API.");
    listing.below(&session, Page { live: false, ..page }).await
}
