//! The search box. A whole id leads to its page, and anything else is looked for in each list.

use std::convert::identity;

use axum::response::{IntoResponse, Redirect, Response};
use cyclesd_client::Call;
use cyclesd_protocol::List;
use cyclesd_protocol::admin::{Permission, is_lowercase_hex};
use maud::{Markup, html};

use super::{audit, budgets, events, keys, reservations, tenants};
use crate::api::Result;
use crate::link::{child, link};
use crate::session::Session;
use crate::ui::{self, Columns, Page, card, excerpt};

const MOST_OF_A_KIND: usize = 5;

async fn page_of(session: &Session, id: &str) -> Result<Option<String>> {
    let may_list = session.may(Permission::ReservationsList);
    Ok(match id.len() {
        32 if is_lowercase_hex(id, 32) => Some(child("/traces", id)),
        64 if is_lowercase_hex(id, 64) => Some(child("/evidence", id)),
        36 if may_list && reservations::find(session, id).await?.is_some() => {
            Some(child("/reservations", id))
        }
        _ => None,
    })
}

/// A card of the first rows, unless there are none or the visitor is not `allowed` to look.
async fn found<L: List, Row>(
    session: &Session,
    (title, page, allowed): (&str, &str, bool),
    list: Call<L>,
    columns: Columns<Row>,
    row: fn(L::Item) -> Row,
) -> Result<Markup> {
    if !allowed {
        return Ok(Markup::default());
    }
    let rows = list.page(MOST_OF_A_KIND, None).await?.map(row);
    let all = link(page, &[("search", session.param("search"))]);
    Ok(
        html! { @if !rows.items.is_empty() { (card(title, "", excerpt(session, columns, &rows, "", &all))) } },
    )
}

pub(super) async fn open(session: Session) -> Result<Response> {
    let text = session.param("id");
    if let Some(page) = page_of(&session, &text.to_lowercase()).await? {
        return Ok(Redirect::to(&page).into_response());
    }
    let (it, api) = (&session.with(&[("search", text)]), &session.api);
    let (admin, may) = (it.is_admin(), |needed| it.may(needed));
    let reads_budgets = may(Permission::BudgetsRead) || may(Permission::BalancesRead);
    #[rustfmt::skip]
    let cards = tokio::try_join!(
        found(it, ("Tenants", "/tenants", admin), api.tenants(&it.asked()?, &it.asked()?), tenants::COLUMNS, identity),
        found(it, ("Budgets", "/budgets", reads_budgets), budgets::source(it, &it.asked()?, &it.asked()?), budgets::COLUMNS, budgets::row),
        found(it, ("API keys", "/keys", admin), api.keys(&it.asked()?, &it.asked()?), keys::COLUMNS, identity),
        found(it, ("Events", "/events", may(Permission::EventsRead)), api.events(&it.asked()?, &it.asked()?), events::COLUMNS, identity),
        found(it, ("Audit entries", "/audit", admin), api.audit_log(&it.asked()?, &it.asked()?), audit::COLUMNS, identity),
    )?;
    let mut body = html! { @for card in <[Markup; 5]>::from(cards) { (card) } };
    if body.0.is_empty() {
        body = html! { section.card { (ui::empty("Nothing has this name or id.")) } };
    }
    Ok(Page { body, live: false, ..Page::new("Search", text) }.into_response())
}
