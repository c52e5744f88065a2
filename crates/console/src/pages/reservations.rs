use axum::extract::Path;
use axum::response::Response;
use cyclesd_protocol::ReservationStatus;
use cyclesd_protocol::admin::Permission;
use maud::{Markup, html};

use super::budgets::tenant_of;
use super::spend::level_filters;
use super::{events, tenants};
use crate::api::Result;
use crate::json::Members;
use crate::link::{child, link};
use crate::session::Session;
use crate::ui::window;
use crate::ui::{
    self, Cell, Column, Kind, Listing, Page, card, choice, column, facts, field, show,
};

pub(crate) const API: &str = "/v1/reservations";

/// How many holds a tenant has open, in words.
pub(crate) async fn in_flight(session: &Session, tenant: &str) -> Result<String> {
    let open = session
        .api
        .page(API, &[("tenant", tenant), ("status", "ACTIVE"), ("limit", "200")])
        .await?;
    Ok(format!("{}{}", if open.next_cursor.is_some() { "over " } else { "" }, open.items.len()))
}

/// The API reads an expired reservation only in a list, so the link has what finds it there.
fn scope_link(cell @ Cell { row, .. }: Cell<'_>) -> Markup {
    let page = child("/reservations", row.text("reservation_id"));
    let by_list = [("tenant_id", tenant_of(cell.text())), ("key", row.text("idempotency_key"))];
    html! { a href=(link(&page, &by_list)) { (show::scope(cell)) } }
}

pub(super) fn action(cell: Cell<'_>) -> Markup {
    html! { (cell.value.text("name")) small { (cell.value.text("kind")) } }
}

fn release_button(Cell { session, row, .. }: Cell<'_>) -> Markup {
    let named = [("reservation_id", row.text("reservation_id"))];
    html! {
        @if row["status"] == "ACTIVE" && session.may(Permission::ReservationsRelease) {
            (ui::action("Force release", "release", &named))
        }
    }
}

fn evidence(cell: Cell<'_>) -> Markup {
    html! { @for (step, record) in cell.value.entries("") {
        a href=(child("/evidence", record.text("evidence_id"))) { (show::in_words(step)) } " "
    } }
}

// Other sorts would read the tenant's whole history.
const COLUMNS: &[Column] = &[
    column("Scope", "scope_path", scope_link).wide(),
    column("Action", "action", action),
    column("Reserved", "reserved", show::amount).numeric(),
    column("Charged", "committed", show::amount).numeric(),
    column("Status", "status", show::status),
    column("Created", "created_at_ms", show::when).sorted(),
    Column::buttons(release_button),
];

const FACTS: &[Column] = &[
    column("Scope", "scope_path", show::scope).wide(),
    column("Action", "action", action),
    column("Reserved", "reserved", show::amount),
    column("Charged", "committed", show::amount),
    column("Dimensions", "subject.dimensions", show::tags),
    column("Created", "created_at_ms", show::exactly_when),
    column("Hold until", "expires_at_ms", show::exactly_when),
    column("Settled", "finalized_at_ms", show::exactly_when),
    column("Idempotency key", "idempotency_key", show::code),
    column("Evidence", "evidence", evidence),
    column("Metadata", "metadata", show::json).wide(),
    column("Commit's metadata", "committed_metadata", show::json).wide(),
];

pub(super) async fn list(session: Session) -> Result<Response> {
    let page = Page::new("Reservations", "Each call's hold on its budgets, and how it settled.");
    if let Some(chooser) = tenants::chooser(&session, &page).await? {
        return Ok(chooser);
    }
    let filters = vec![
        choice("status", "Status", ReservationStatus::ALL),
        field("idempotency_key", "Idempotency key", Kind::Text),
    ];
    let listing = Listing {
        filters: [filters, level_filters(), window()].concat(),
        order: Some(("created_at_ms", "desc")),
        ..Listing::new(link(API, &[("tenant", session.tenant())]), COLUMNS, "No reservations yet.")
    };
    listing.below(&session, page).await
}

pub(super) async fn show(session: Session, Path(id): Path<String>) -> Result<Page> {
    let reservation = match session.api.get(&child(API, &id), &[]).await {
        Err(problem) if problem.status == 410 && !session.param("key").is_empty() => {
            let by_key = [
                ("tenant", session.tenant()),
                ("idempotency_key", session.param("key")),
                ("include", "metadata,evidence"),
            ];
            let found = session.api.items(API, &by_key).await?;
            found.into_iter().find(|it| it["reservation_id"] == id).ok_or(problem)?
        }
        read => read?,
    };
    let cell = Cell::of(&session, &reservation);
    let history = events::correlated(&session, &format!("reservation:{id}")).await?;
    let body = html! {
        (card("Details", show::status(cell.member("status")), facts(&session, FACTS, &reservation)))
        @if let Some(history) = history { (history) }
    };
    Ok(Page {
        body,
        actions: release_button(cell),
        ..Page::new("Reservation", html! { code { (id) } })
    })
}
