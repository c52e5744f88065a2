//! The first page: who is spending, how fast, and what runs out next.

use cyclesd_protocol::admin::{BudgetLedger, Grouping, Permission};
use cyclesd_protocol::{Timestamp, Unit};
use maud::{Markup, html};

use super::budgets::Ledger;
use super::spend::{Spend, capped, hours_ago};
use super::{attention, denials, first_steps, forecast, usage};
use crate::api::Result;
use crate::session::Session;
use crate::ui::{self, Page, card, chart, show, stat, table, tabs};

pub(super) async fn show(session: Session) -> Result<Page> {
    let session = &session;
    let counts = async {
        match session.is_admin() {
            true => Ok(Some(session.api.overview().await?)),
            false => Ok(None),
        }
    };
    let (counts, fullest) = tokio::try_join!(counts, forecast::fullest(session))?;
    let has = |unit| fullest.iter().any(|ledger| ledger.unit == unit);
    let unit = session.param("unit").parse().ok().or(Unit::ALL.iter().copied().find(|it| has(*it)));
    let (unit, has_budget) = (unit.unwrap_or(Unit::UsdMicrocents), !fullest.is_empty());

    let since = Timestamp(hours_ago(session, 23));
    let (spending, denials) = (spending(session, unit, fullest), denials::recent(session, since));
    let attention = async {
        match &counts {
            Some(counts) => attention::needed(session, counts).await,
            None => Ok(Markup::default()),
        }
    };
    let ((spending, is_quiet), denials, attention) =
        tokio::try_join!(spending, denials, attention)?;
    if is_quiet
        && session.is_admin()
        && session.param("unit").is_empty()
        && let Some(body) = first_steps::guide(session, has_budget).await?
    {
        return Ok(Page {
            body,
            ..Page::new(
                "Welcome to cyclesd",
                "Agents reserve before they spend, and stop when a budget is empty.",
            )
        });
    }
    let body = html! {
        (spending) (denials) (attention)
        @if let (Some(counts), "") = (&counts, session.tenant()) { (attention::inventory(counts)) }
    };
    let units = [
        ("USD_MICROCENTS", "Dollars"),
        ("TOKENS", "Tokens"),
        ("CREDITS", "Credits"),
        ("RISK_POINTS", "Risk"),
    ];
    let actions = tabs(session, "unit", unit.as_str(), &units);
    Ok(Page {
        body,
        actions,
        ..Page::new("Overview", "Who is spending, how fast, and what runs out next.")
    })
}

/// Also returns whether nothing at all was charged.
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
    let (from_ms, to_ms) = (hours_ago(session, 23), session.now_ms + 1);
    let day = Spend { session, subject: session.in_view()?, unit, from_ms, to_ms };
    let (owners, agents) = match session.tenant() {
        "" => (("Top tenants", [Grouping::Tenant]), &[Grouping::Tenant, Grouping::Agent][..]),
        _ => (("Top workspaces", [Grouping::Workspace]), &[Grouping::Agent][..]),
    };
    let (series, next, owners, agents, models) = tokio::try_join!(
        day.over_time(),
        forecast::next_to_run_out(session, unit, fullest),
        leaders(&day, owners.0, &owners.1),
        leaders(&day, "Top agents", agents),
        leaders(&day, "Top models and tools", &[Grouping::ActionName]),
    )?;
    let recent_ms = forecast::recent_from_ms(session);
    let rate = forecast::per_hour(
        series.total_since(|it| it.charged, recent_ms),
        session.now_ms - recent_ms,
    );
    let (when, which) = match next.iter().find(|it| it.lasts_ms.is_some_and(|ms| ms > 0)) {
        Some(first) => (first.outlook(), Ledger::of(&first.ledger).link()),
        None => (html! { span.muted { "None" } }, html! { "at the recent rate" }),
    };
    let fullest = session.link("/budgets", &[("sort_by", "utilization"), ("sort_dir", "desc")]);
    let spent = show::sum(unit, series.total(|it| it.charged));
    let report = session.link("/usage", &[("unit", unit.as_str())]);
    let markup = html! {
        div.stats {
            (stat("Spent in 24 hours", spent, usage::calls(&series)))
            (stat("Recent rate", show::sum(unit, rate), "an hour"))
            (usage::uncharged(unit, &series))
            (stat("Next to run out", when, which))
        }
        (card("Spend by hour", html! { "UTC" a href=(report) { "Usage" } }, series.chart()))
        div.grid { (owners) (agents) (models) }
        (card("What runs out next", html! { a href=(fullest) { "All budgets" } },
            table(session, forecast::COLUMNS, &next, "There is no active budget in this unit.")))
    };
    Ok((markup, series.total(|it| it.count) == 0))
}

async fn leaders(spend: &Spend<'_>, title: &str, group_by: &[Grouping]) -> Result<Markup> {
    let bar = |row: &_| (usage::group(spend.session, spend.unit, row), capped(row.charged));
    let bars: Vec<_> = spend.top(group_by, 5).await?.iter().map(bar).collect();
    let ranking = chart::ranking(&bars, |it| show::sum(spend.unit, it), "Nothing in 24 hours.");
    Ok(card(title, "", ranking))
}
