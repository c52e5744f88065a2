use axum::response::Response;
use cyclesd_ledger::Occurrence;
use cyclesd_protocol::admin::{EventCategory, EventType, Permission};
use maud::{Markup, html};
use serde_json::Value;

use super::budgets::Ledger;
use crate::api::Result;
use crate::link::link;
use crate::session::Session;
use crate::ui::window;
use crate::ui::{
    Cell, Column, Field, Kind, Listing, Page, card, choice, column, field, show, table,
};

pub(super) fn source(session: &Session) -> String {
    session.link(if session.is_admin() { "/v1/admin/events" } else { "/v1/events" }, &[])
}

fn related(cell: Cell<'_>) -> Markup {
    html! { a href=(link("/events", &[("correlation_id", cell.text())])) { "Related" } }
}

pub(super) const COLUMNS: &[Column] = &[
    column("Event", "event_type", |it| show::record(it, show::text(it))).wide(),
    column("Scope", "scope", show::scope).wide(),
    column("Tenant", "tenant_id", show::tenant),
    column("By", "actor.type", show::actor),
    column("When", "timestamp", show::when).sorted(),
    column("Trace", "trace_id", show::trace),
    Column::buttons(|it| {
        if it.row["correlation_id"].is_null() {
            html! {}
        } else {
            related(it.member("correlation_id"))
        }
    }),
];

/// The filters that events and audit entries have in common.
pub(super) fn request_filters() -> Vec<Field> {
    [
        vec![
            field("trace_id", "Trace id", Kind::Text),
            field("request_id", "Request id", Kind::Text),
        ],
        window(),
    ]
    .concat()
}

/// A card of the latest events with this correlation id, if there are any that the key may read.
pub(super) async fn correlated(session: &Session, id: &str) -> Result<Option<Markup>> {
    if !session.may(Permission::EventsRead) {
        return Ok(None);
    }
    let events =
        session.api.items(&source(session), &[("correlation_id", id), ("limit", "20")]).await?;
    let all = html! { a href=(link("/events", &[("correlation_id", id)])) { "See all" } };
    Ok((!events.is_empty())
        .then(|| card("History", all, table(session, &COLUMNS[..6], &events, ""))))
}

pub(super) async fn of_ledger(session: &Session, ledger: Ledger<'_>) -> Result<Option<Markup>> {
    let any = Occurrence::new(EventType::BudgetCreated, Value::Null);
    let id = any.of_ledger(ledger.scope(), ledger.unit()).correlation_id;
    correlated(session, &id.unwrap_or_default()).await
}

pub(super) async fn list(session: Session) -> Result<Response> {
    let filters = vec![
        field("search", "Search", Kind::Text),
        choice("category", "Category", EventCategory::ALL),
        choice("event_type", "Type", EventType::ALL),
        field("correlation_id", "Correlation id", Kind::Text),
        field("scope", "Scope begins with", Kind::Text),
    ];
    let listing = Listing {
        filters: [filters, request_filters()].concat(),
        order: Some(("timestamp", "desc")),
        ..Listing::new(source(&session), COLUMNS, "No events yet.")
    };
    listing.below(&session, Page::new("Events", "What has happened, as webhooks hear of it.")).await
}
