//! The search box. A whole id leads to its page, and anything else is looked for in each list.

use std::convert::identity;

use axum::response::{IntoResponse, Redirect, Response};
use cyclesd_client::Call;
use cyclesd_protocol::admin::{Grouping, Permission, UsageTotal, is_lowercase_hex};
use cyclesd_protocol::{Level, List, Name};
use maud::{Markup, html};

use super::spend::{self, Spend, capped};
use super::{audit, budgets, charges, events, keys, reservations, tenants, usage};
use crate::api::Result;
use crate::link::{child, link};
use crate::session::Session;
use crate::ui::{self, Columns, Page, card, columns, excerpt, show};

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

const SPENDERS: Columns<(Grouping, UsageTotal)> = columns! { |session, it: (Grouping, UsageTotal)|
    "Name".wide() => it.1.unit.map(|unit| usage::group(session, unit, &it.1));
    "As" => show::code(it.0.to_string());
    "Cost".numeric() => it.1.unit.map(|unit| unit.of(capped(it.1.cost())));
    "Calls".numeric() => capped(it.1.count);
};

/// Agents, models and end users need no budget of their own, so they are found by their spend.
async fn spenders(session: &Session, name: &str) -> Result<Markup> {
    if !session.may(Permission::BalancesRead) {
        return Ok(Markup::default());
    }
    let session = &session.only(&[("period", "30d")]);
    let levels = Grouping::ALL[1..Level::ALL.len()].iter().filter(|_| name.parse::<Name>().is_ok());
    let dimensions = Spend::asked(session).await?.dimensions().await.unwrap_or_default();
    let mut rows = Vec::new();
    for by in levels.chain([&Grouping::ActionName]).chain(dimensions.iter().take(MOST_OF_A_KIND)) {
        let named = spend::narrowed(session, by, Some(name));
        let totals =
            Spend::in_dollars_by_default(&named)?.by_unit(&[Grouping::Tenant, by.clone()]).await?;
        rows.extend(totals.into_iter().map(|total| (by.clone(), total)));
    }
    rows.sort_by_key(|(_, total)| -total.cost());
    let whole =
        spend::narrowed(session, rows.first().map_or(&Grouping::Agent, |it| &it.0), Some(name));
    let next_cursor = (rows.len() > MOST_OF_A_KIND).then(String::new);
    rows.truncate(MOST_OF_A_KIND);
    let (rows, all) =
        (cyclesd_protocol::Page { items: rows, next_cursor }, whole.carrying_query("/usage", &[]));
    Ok(
        html! { @if !rows.items.is_empty() { (card("Spend in 30 days", "", excerpt(session, SPENDERS, &rows, "", &all))) } },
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
        charges::card_of_call(it, text),
        found(it, ("Tenants", "/tenants", admin), api.tenants(&it.asked()?, &it.asked()?), tenants::COLUMNS, identity),
        found(it, ("Budgets", "/budgets", reads_budgets), budgets::source(it, &it.asked()?, &it.asked()?), budgets::COLUMNS, budgets::row),
        spenders(it, text),
        found(it, ("API keys", "/keys", admin), api.keys(&it.asked()?, &it.asked()?), keys::COLUMNS, identity),
        found(it, ("Events", "/events", may(Permission::EventsRead)), api.events(&it.asked()?, &it.asked()?), events::COLUMNS, identity),
        found(it, ("Audit entries", "/audit", admin), api.audit_log(&it.asked()?, &it.asked()?), audit::COLUMNS, identity),
    )?;
    let mut body = html! { @for card in <[Markup; 7]>::from(cards) { (card) } };
    if body.0.is_empty() {
        body = html! { section.card { (ui::empty("Nothing has this name or id.")) } };
    }
    Ok(Page { body, live: false, ..Page::new("Search", text) }.into_response())
}
