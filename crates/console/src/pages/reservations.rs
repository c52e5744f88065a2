use axum::extract::Path;
use axum::response::Response;
use cyclesd_protocol::SortDirection::Descending;
use cyclesd_protocol::admin::Permission;
use cyclesd_protocol::{
    Action, List, ReservationDetail, ReservationEvidence, ReservationQuery, ReservationSort,
    ReservationStatus, Subject, Timestamp,
};
use maud::{Markup, html};

use super::spend::level_filters;
use super::{charges, events, tenants};
use crate::api::{Problem, Result};
use crate::link::child;
use crate::session::Session;
use crate::ui::show::Exactly;
use crate::ui::{
    self, Columns, Listing, Page, Show, card, columns, facts, fields, one_of, show, window,
};

/// How many holds the tenant in view has open, in words.
pub(crate) async fn in_flight(session: &Session) -> Result<String> {
    let open = ReservationQuery { status: Some(ReservationStatus::Active), ..Default::default() };
    let open = session.api.reservations(&session.in_view()?, &open).page(200, None).await?;
    Ok(format!("{}{}", if open.next_cursor.is_some() { "over " } else { "" }, open.items.len()))
}

/// Through the list, which has the expired ones too.
pub(super) async fn find(session: &Session, id: &str) -> Result<Option<ReservationDetail>> {
    let Ok(id) = id.parse() else { return Ok(None) };
    let include = "metadata,committed_metadata,evidence".into();
    let by_id = ReservationQuery { reservation_id: Some(id), include, ..Default::default() };
    let found = session.api.reservations(&Default::default(), &by_id).find().await?;
    Ok(found.and_then(|list| list.into_page().items.pop()))
}

fn scope_link(session: &Session, it: &ReservationDetail) -> Markup {
    let page = session.link(&child("/reservations", &it.reservation_id.to_string()), &[]);
    html! { a href=(page) { (show::path(&it.scope_path)) } }
}

fn action(reservation: &ReservationDetail) -> Option<Markup> {
    reservation.action.parse().ok().map(|it: Action| show::noted(&*it.name, &*it.kind))
}

fn release_button(session: &Session, it: &ReservationDetail) -> Markup {
    html! {
        @if it.status == ReservationStatus::Active && session.may(Permission::ReservationsRelease) {
            @let id = it.reservation_id.to_string();
            (ui::action("Force release", "release", &[("reservation_id", &id)]))
        }
    }
}

fn evidence(ReservationEvidence { reserve, commit, release }: &ReservationEvidence) -> Markup {
    let steps = [("Reserve", reserve), ("Commit", commit), ("Release", release)];
    html! { @for (step, record) in steps {
        @if let Some(it) = record { a href=(child("/evidence", &it.evidence_id)) { (step) } " " }
    } }
}

// Other sorts would read the tenant's whole history.
pub(super) const COLUMNS: Columns<ReservationDetail> = columns! { |session, it: ReservationDetail|
    "Scope".wide() => scope_link(session, it);
    "Action" => action(it);
    "Reserved".numeric() => it.reserved;
    "Charged to budgets".numeric() => it.committed;
    "Status" => it.status;
    "Created".sorted(ReservationSort::CreatedAt) => Timestamp(it.created_at_ms);
    "Expires" => (it.status == ReservationStatus::Active).then_some(Timestamp(it.expires_at_ms));
    "Actions".buttons() => release_button(session, it);
};

const FACTS: Columns<ReservationDetail> = columns! { |session, it: ReservationDetail|
    "Scope".wide() => it.scope_path;
    "Action" => action(it);
    "Reserved" => it.reserved;
    "Charged to budgets" => it.committed;
    "Dimensions" => it.subject.parse().ok().map(|it: Subject| show::tags(&it.dimensions));
    "Created" => Exactly(Timestamp(it.created_at_ms));
    "Hold until" => Exactly(Timestamp(it.expires_at_ms));
    "Settled" => it.finalized_at_ms.map(Timestamp).map(Exactly);
    "Idempotency key" => show::code(&*it.idempotency_key);
    "Evidence" => it.evidence.as_ref().map(evidence);
    "Metadata".wide() => it.metadata;
    "Commit's metadata".wide() => it.committed_metadata;
};

pub(super) async fn list(session: Session) -> Result<Response> {
    let page = Page::new("Reservations", "Each call's hold on its budgets, and how it settled.");
    if let Some(chooser) = tenants::chooser(&session, &page).await? {
        return Ok(chooser);
    }
    let filters = fields! { [ReservationQuery]
        status: "Status", one_of(ReservationStatus::ALL);
        idempotency_key: "Idempotency key", Text;
    };
    let listing = Listing {
        order: Some((ReservationSort::CreatedAt.as_str(), Descending)),
        ..Listing::new(
            COLUMNS,
            [filters, level_filters(), window()].concat(),
            "No reservations yet.",
        )
    };
    listing.below(&session, page, |subject, query| session.api.reservations(subject, query)).await
}

pub(super) async fn show(session: Session, Path(id): Path<String>) -> Result<Page> {
    let it = find(&session, &id).await?.ok_or_else(|| Problem::not_found("reservation"))?;
    let history = events::correlated(&session, &format!("reservation:{id}")).await?;
    let items = charges::card_of_call(&session, &id).await?;
    let details = card("Details", it.status.show(&session), facts(&session, FACTS, &it));
    let (body, actions) = (html! { (details) (items) (history) }, release_button(&session, &it));
    Ok(Page { body, actions, ..Page::new("Reservation", show::code(id)) })
}
