use axum::response::Response;
use cyclesd_ledger::Occurrence;
use cyclesd_protocol::SortDirection::Descending;
use cyclesd_protocol::admin::*;
use maud::{Markup, html};

use crate::api::{Problem, Result};
use crate::link::link;
use crate::session::Session;
use crate::ui::{
    Columns, Field, Listing, Page, card, columns, excerpt, fields, one_of, show, window,
};

fn related(id: &str) -> String {
    link("/events", &[("correlation_id", id)])
}

pub(super) const COLUMNS: Columns<Event> = columns! { |session, it: Event|
    "Event".wide() => show::record(it, it.event_type.as_str());
    "Scope".wide() => it.scope;
    "Tenant" => it.tenant_id;
    "By" => show::actor(it.actor.r#type.as_str());
    "When".sorted(EventSort::Timestamp) => it.timestamp;
    "Trace" => show::trace(session, &it.trace_id);
    "Actions".buttons()
        => it.correlation_id.as_ref().map(|id| html! { a href=(related(id)) { "Related" } });
};

/// The filters that events and audit entries have in common.
pub(super) fn request_filters() -> Vec<Field> {
    let ids = fields! { [EventFilter, AuditFilter]
        trace_id: "Trace id", Text;
        request_id: "Request id", Text;
    };
    [ids, window()].concat()
}

/// A card of the latest events with this correlation id, if there are any that the key may read.
pub(super) async fn correlated(session: &Session, id: &str) -> Result<Markup> {
    if !session.may(Permission::EventsRead) {
        return Ok(Markup::default());
    }
    let correlation_id = Some(id.parse().map_err(Problem::invalid)?);
    let filter = EventFilter { correlation_id, ..session.in_view()? };
    let events = session.api.events(&filter, &Sort::default()).page(20, None).await?;
    let rows = excerpt(session, &COLUMNS[..6], &events, "", &related(id));
    let all = html! { a href=(related(id)) { "See all" } };
    Ok(html! { @if !events.items.is_empty() { (card("History", all, rows)) } })
}

pub(super) async fn of_ledger(session: &Session, ledger: &BudgetLedger) -> Result<Markup> {
    let any = Occurrence::new(EventType::BudgetCreated, serde_json::Value::Null);
    let id = any.of_ledger(&ledger.scope, ledger.unit).correlation_id;
    correlated(session, &id.unwrap_or_default()).await
}

pub(super) async fn list(session: Session) -> Result<Response> {
    let filters = fields! { [EventFilter]
        search: "Search", Text;
        category: "Category", one_of(EventCategory::ALL);
        event_type: "Type", one_of(EventType::ALL);
        correlation_id: "Correlation id", Text;
        scope: "Scope begins with", Text;
    };
    let listing = Listing {
        order: Some((EventSort::Timestamp.as_str(), Descending)),
        ..Listing::new(COLUMNS, [filters, request_filters()].concat(), "No events yet.")
    };
    let page = Page::new("Events", "What has happened, as webhooks hear of it.");
    listing.below(&session, page, |filter, sort| session.api.events(filter, sort)).await
}
