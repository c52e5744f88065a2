//! The first page: who is spending, how fast, and what runs out next.

use cyclesd_protocol::Unit;
use cyclesd_protocol::admin::{BudgetLedger, Grouping, Permission, UsageTotal};
use maud::{Markup, html};

use super::budgets::Ledger;
use super::period::{self, LAST_DAY};
use super::spend::{self, Spend, capped};
use super::{attention, denials, first_steps, forecast, rates, usage};
use crate::api::Result;
use crate::session::Session;
use crate::ui::{self, Page, card, chart, show, stat, table, tabs};

const UNITS: [(&str, &str); 4] = [
    ("USD_MICROCENTS", "Dollars"),
    ("TOKENS", "Tokens"),
    ("CREDITS", "Credits"),
    ("RISK_POINTS", "Risk"),
];

pub(super) async fn show(session: Session) -> Result<Page> {
    let session = &session;
    let since = period::named(session, LAST_DAY)?.start;
    let day = last_day(session).await?;
    let (fullest, denied, attention) = tokio::try_join!(
        forecast::fullest(session),
        denials::recent(session, since),
        attention::cards(session, &day),
    )?;
    let budgeted = Unit::ALL.iter().copied().find(|&unit| fullest.iter().any(|it| it.unit == unit));
    let unit = session.param("unit").parse().ok().or(spend::first_unit(&day)).or(budgeted);
    let unit = unit.unwrap_or(Unit::UsdMicrocents);
    let (spending, is_quiet) = spending(session, unit, fullest).await?;
    let denials = denials::shown(session, &denied, since);
    let Some(guide) = first_steps::guide(session, &denied.items).await? else {
        return Ok(Page {
            body: html! { (spending) (denials) (attention) },
            actions: tabs(session, "unit", unit.as_str(), &UNITS),
            ..Page::new("Overview", "Who is spending, how fast, and what runs out next.")
        });
    };
    let body = html! {
        (guide)
        @if !denied.items.is_empty() { (denials) }
        @if !is_quiet { (spending) (attention) }
    };
    let idea = "Agents reserve before they spend, and stop when a budget is empty.";
    Ok(Page { body, ..Page::new("Welcome to cyclesd", idea) })
}

/// A row for each unit with spend.
async fn last_day(session: &Session) -> Result<Vec<UsageTotal>> {
    if !session.may(Permission::BalancesRead) {
        return Ok(Vec::new());
    }
    Spend::in_dollars_by_default(&session.only(&[("period", LAST_DAY)]))?.by_unit(&[]).await
}

/// Also returns whether nothing at all was spent.
async fn spending(
    session: &Session,
    unit: Unit,
    fullest: Vec<BudgetLedger>,
) -> Result<(Markup, bool)> {
    if !session.may(Permission::BalancesRead) {
        return Ok((
            card("Spend", "", ui::empty("This key needs balances:read to see spend.")),
            false,
        ));
    }
    // The query of the report that has the details. Every link below carries it.
    let view = [("unit", unit.as_str()), ("period", LAST_DAY)];
    let session = &session.only(&view);
    let day = Spend::asked(session).await?;
    let (owners, agents) = match session.tenant() {
        "" => (("Top tenants", [Grouping::Tenant]), &[Grouping::Tenant, Grouping::Agent][..]),
        _ => (("Top workspaces", [Grouping::Workspace]), &[Grouping::Agent][..]),
    };
    let (totals, rate, next, owners, agents, models) = tokio::try_join!(
        day.over_time(),
        rates::overall(session, unit),
        forecast::next_to_run_out(session, unit, fullest),
        leaders(&day, owners.0, &owners.1),
        leaders(&day, "Top agents", agents),
        leaders(&day, "Top models and tools", &[Grouping::ActionName]),
    )?;
    let (when, which) = match next.iter().find(|it| it.lasts_ms.is_some_and(|ms| ms > 0)) {
        Some(first) => (first.outlook(), Ledger::of(&first.ledger).link()),
        None => (html! { span.muted { "None" } }, html! { "at the recent rate" }),
    };
    let fullest =
        session.link("/budgets", &[view[0], ("sort_by", "utilization"), ("sort_dir", "desc")]);
    let markup = html! {
        div.stats {
            (totals.headlines("Spent in 24 hours"))
            (stat("Recent rate", show::sum(unit, rate), "in the last hour"))
            (stat("Next to run out", when, which))
        }
        (day.chart(&totals, html! { a href=(session.carrying_query("/usage", &[])) { "Usage" } }))
        div.grid { (owners) (agents) (models) }
        (card("What runs out next", html! { a href=(fullest) { "All budgets" } },
            table(session, forecast::COLUMNS, &next, "There is no active budget in this unit.")))
    };
    Ok((markup, totals.is_empty()))
}

async fn leaders(spend: &Spend<'_>, title: &str, group_by: &[Grouping]) -> Result<Markup> {
    let bar = |row: &UsageTotal| (usage::group(spend.session, spend.unit, row), capped(row.cost()));
    let bars: Vec<_> = spend.top(group_by, 5).await?.iter().map(bar).collect();
    let ranking = chart::ranking(&bars, |it| show::sum(spend.unit, it), "Nothing in 24 hours.");
    Ok(card(title, "", ranking))
}
