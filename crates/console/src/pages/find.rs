//! The search box. A whole id leads to its page, and anything else is looked for in each list.

use axum::response::{IntoResponse, Redirect, Response};
use cyclesd_protocol::admin::{
    GroupBy, Grouping, Permission, ReportQuery, UsageTotal, is_lowercase_hex,
};
use cyclesd_protocol::{Int, Level, Name, fold_case};
use maud::{Markup, html};

use super::spend::{self, Spend, capped};
use super::{audit, budgets, charges, events, keys, reservations, tenants, usage};
use crate::api::Result;
use crate::link::{child, link};
use crate::session::Session;
use crate::ui::{self, Columns, Page, card, columns, excerpt, show};

const MOST_OF_A_KIND: usize = 5;
/// The most that a report ranks.
const MOST_RANKED: usize = 1_000;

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

fn card_if_any<Row>(
    session: &Session,
    title: &str,
    columns: Columns<Row>,
    rows: &cyclesd_protocol::Page<Row>,
    all: &str,
) -> Markup {
    let table = excerpt(session, columns, rows, "", all);
    html! { @if !rows.items.is_empty() { (card(title, "", table)) } }
}

/// The lists that have a `search` of their own, as far as the visitor may read them.
async fn in_lists(it: &Session) -> Result<Markup> {
    let (api, mut cards) = (&it.api, Vec::new());
    let all = |page| link(page, &[("search", it.param("search"))]);
    if it.may(Permission::BudgetsRead) || it.may(Permission::BalancesRead) {
        let list = budgets::source(it, &it.asked()?, &it.asked()?);
        let rows = list.page(MOST_OF_A_KIND, None).await?.map(budgets::row);
        cards.push(card_if_any(it, "Budgets", budgets::COLUMNS, &rows, &all("/budgets")));
    }
    if it.is_admin() {
        let rows = api.tenants(&it.asked()?, &it.asked()?).page(MOST_OF_A_KIND, None).await?;
        cards.push(card_if_any(it, "Tenants", tenants::COLUMNS, &rows, &all("/tenants")));
        let rows = api.keys(&it.asked()?, &it.asked()?).page(MOST_OF_A_KIND, None).await?;
        cards.push(card_if_any(it, "API keys", keys::COLUMNS, &rows, &all("/keys")));
        let rows = api.audit_log(&it.asked()?, &it.asked()?).page(MOST_OF_A_KIND, None).await?;
        cards.push(card_if_any(it, "Audit entries", audit::COLUMNS, &rows, &all("/audit")));
    }
    if it.may(Permission::EventsRead) {
        let rows = api.events(&it.asked()?, &it.asked()?).page(MOST_OF_A_KIND, None).await?;
        cards.push(card_if_any(it, "Events", events::COLUMNS, &rows, &all("/events")));
    }
    Ok(html! { @for card in cards { (card) } })
}

const SPENDERS: Columns<(Grouping, UsageTotal)> = columns! { |session, it: (Grouping, UsageTotal)|
    "Name".wide() => it.1.unit.map(|unit| usage::group(session, unit, &it.1));
    "As" => show::code(it.0.to_string());
    "Cost".numeric() => it.1.unit.map(|unit| unit.of(capped(it.1.cost())));
    "Calls".numeric() => capped(it.1.count);
};

/// Each tenant's spend that has `name` in the field `by`, in every unit.
async fn spend_of(session: &Session, by: &Grouping, name: &str) -> Result<Vec<UsageTotal>> {
    let (groups, mut rows) = ([Grouping::Tenant, by.clone()], Vec::new());
    let value = |row: &UsageTotal| row.groups.get(by).cloned().flatten().unwrap_or_default();
    // The API matches these only as they were sent, so other letter cases are picked out here.
    if matches!(by, Grouping::ActionName | Grouping::Dimension(_)) {
        let (group_by, top) = (Some(GroupBy(groups.to_vec())), Int::new(MOST_RANKED as i64));
        let report = ReportQuery { group_by, top, ..Default::default() };
        rows = Spend::in_dollars_by_default(session)?.in_every_unit(report).await?;
        let is_whole = rows.len() < MOST_RANKED;
        rows.retain(|row| !name.is_empty() && fold_case(&value(row)).eq(fold_case(name)));
        if is_whole {
            return Ok(rows);
        }
        rows.retain(|row| value(row) != name);
    }
    let named = spend::narrowed(session, by, Some(name));
    rows.extend(Spend::in_dollars_by_default(&named)?.by_unit(&groups).await?);
    Ok(rows)
}

/// Agents, models and end users need no budget of their own, so they are found by their spend.
/// Also returns a note on where it looked.
async fn spenders(session: &Session, name: &str) -> Result<(Markup, Markup)> {
    if !session.may(Permission::BalancesRead) {
        return Ok(Default::default());
    }
    let session = &session.only(&[("period", "30d")]);
    let levels = Grouping::ALL[1..Level::ALL.len()].iter().filter(|_| name.parse::<Name>().is_ok());
    let dimensions = Spend::in_dollars_by_default(session)?.dimensions().await.unwrap_or_default();
    let fields: Vec<_> = levels
        .chain([&Grouping::ActionName])
        .chain(dimensions.iter().take(MOST_OF_A_KIND))
        .collect();
    let mut rows = Vec::new();
    for &by in &fields {
        let totals = spend_of(session, by, name).await?;
        rows.extend(totals.into_iter().map(|total| (by.clone(), total)));
    }
    rows.sort_by_key(|(_, total)| -total.cost());
    let whole =
        spend::narrowed(session, rows.first().map_or(&Grouping::Agent, |it| &it.0), Some(name));
    let next_cursor = (rows.len() > MOST_OF_A_KIND).then(String::new);
    rows.truncate(MOST_OF_A_KIND);
    let rows = cyclesd_protocol::Page { items: rows, next_cursor };
    let all = whole.carrying_query("/usage", &[]);
    let searched = html! {
        "The spend of 30 days was searched for this whole name in " (show::tags(&fields))
        "and " a href=(session.carrying_query("/usage", &[])) { "Usage" } " filters by any other dimension."
    };
    Ok((card_if_any(session, "Spend in 30 days", SPENDERS, &rows, &all), searched))
}

pub(super) async fn open(session: Session) -> Result<Response> {
    let text = session.param("id");
    if let Some(page) = page_of(&session, &text.to_lowercase()).await? {
        return Ok(Redirect::to(&page).into_response());
    }
    let session = &session.only(&[("search", text)]);
    let (items, (spenders, searched), lists) = tokio::try_join!(
        charges::card_of_call(session, text),
        spenders(session, text),
        in_lists(session)
    )?;
    let mut body = html! { (items) (spenders) (lists) };
    if body.0.is_empty() {
        let nothing = html! { "Nothing has this name or id where the search looks. " (searched) };
        body = html! { section.card { (ui::empty(nothing)) } };
    }
    Ok(Page { body, live: false, ..Page::new("Search", text) }.into_response())
}
