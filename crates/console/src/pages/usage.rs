//! The spend report, and the charges behind it.

use axum::response::{IntoResponse, Response};
use cyclesd_protocol::admin::*;
use cyclesd_protocol::{DAY_MS, HOUR_MS, Unit};
use maud::{Markup, html};

use super::spend::{Series, Spend, capped, level_filters};
use crate::api::{Result, at_most};
use crate::link::child;
use crate::session::Session;
use crate::ui::{
    Columns, Listing, Page, card, chart, columns, export, fields, filter_bar, labelled, one_of,
    show, stat, table, tabs, window,
};

const MOST_GROUPS: usize = 100;

/// A row's group, as a link to that group's own report. A tenant beside it is a note.
pub(super) fn group(session: &Session, unit: Unit, row: &UsageTotal) -> Markup {
    let Some((&by, name)) = row.groups.last_key_value() else { return Markup::default() };
    let tenant = row.groups.get(&Grouping::Tenant).and_then(Option::as_deref);
    let mut narrower =
        vec![("tenant_id", tenant.unwrap_or(session.chosen_tenant())), ("unit", unit.as_str())];
    if let Some(name) = name.as_deref().filter(|_| by != Grouping::Tenant) {
        narrower.extend([(by.as_str(), name), ("group_by", Grouping::ActionName.as_str())]);
    }
    html! {
        @match (name, by) {
            (None, _) => span.muted { "No " (by) },
            (Some(name), Grouping::ActionKind | Grouping::ActionName) => (name),
            (Some(name), _) => a href=(session.carrying_query("/usage", &narrower)) { (name) },
        }
        @if by != Grouping::Tenant && let Some(id) = tenant { " " span.muted { (id) } }
    }
}

pub(super) fn calls(series: &Series) -> String {
    format!("by {}", show::counted(series.total(|it| it.count) as usize, "call"))
}

pub(super) fn uncharged(unit: Unit, series: &Series) -> Markup {
    let sum = show::sum(unit, series.total(|it| it.uncharged));
    stat("Uncharged", sum, "cost that no budget had room for")
}

struct Spender {
    total: UsageTotal,
    unit: Unit,
    share: f64,
}

const COLUMNS: Columns<Spender> = columns! { |session, it: Spender|
    "Group".wide() => group(session, it.unit, &it.total);
    "Share" => html! { div.utilization {
        (chart::meter("info", it.share, 0.0)) span { (format!("{:.0}%", it.share * 100.0)) }
    } };
    "Charged".numeric() => it.unit.of(capped(it.total.charged));
    "Uncharged".numeric() => it.unit.of(capped(it.total.uncharged));
    "Calls".numeric() => capped(it.total.count);
    "Tokens in".numeric() => capped(it.total.tokens_input);
    "Tokens out".numeric() => capped(it.total.tokens_output);
};

pub(super) async fn report(session: Session) -> Result<Response> {
    let session = &session;
    let asked: SpendQuery = session.asked().map_err(|it| labelled(it, &window()))?;
    let (unit, days) = (
        asked.unit.unwrap_or(Unit::UsdMicrocents),
        session.param("days").parse::<u16>().unwrap_or(7),
    );
    // Whole days have totals of their own, which are faster to add up.
    let step_ms = if days > 1 && asked.from.is_none() { DAY_MS } else { HOUR_MS };
    let to_ms = asked.to.map_or((session.now_ms / step_ms + 1) * step_ms, |it| it.0);
    let from_ms = asked.from.map_or(to_ms - i64::from(days) * DAY_MS, |it| it.0);
    let spend = Spend { session, subject: session.asked()?, unit, from_ms, to_ms };
    let mut by = session.asked::<ReportQuery>()?.group_by.map_or(vec![Grouping::Agent], |it| it.0);
    if by == [Grouping::Agent] && session.tenant().is_empty() {
        by.insert(0, Grouping::Tenant);
    }
    if export::is_wanted(session) {
        let rows = spend.rows(ReportQuery { group_by: Some(GroupBy(by)), ..Default::default() });
        return Ok(export::download(session, &at_most(rows.await?, export::MOST_ROWS)?));
    }
    let (series, groups) = tokio::try_join!(spend.over_time(), spend.top(&by, MOST_GROUPS))?;
    let total = series.total(|it| it.charged);
    let spender = |it: UsageTotal| Spender {
        unit,
        share: it.charged as f64 / total.max(1) as f64,
        total: it,
    };
    let groups: Vec<_> = groups.into_iter().map(spender).collect();

    // The first is the default.
    let mut groupings: Vec<_> = Grouping::ALL.iter().filter(|it| **it != Grouping::Unit).collect();
    groupings.sort_by_key(|it| **it != Grouping::Agent);
    let units = fields! { [SpendQuery] unit: "Unit", one_of(Unit::ALL), required; };
    let groupings = fields! { [ReportQuery] group_by: "Group by", one_of(&groupings), required; };
    let tokens = |label, figure: fn(&UsageTotal) -> i128| {
        stat(label, show::grouped(series.total(figure)), "as agents reported")
    };
    let body = html! {
        section.card {
            (filter_bar(session, &[units, groupings, window(), level_filters()].concat(), "Show"))
        }
        div.stats {
            (stat("Charged", show::sum(unit, total), calls(&series))) (uncharged(unit, &series))
            (tokens("Tokens in", |it| it.tokens_input))
            (tokens("Tokens out", |it| it.tokens_output))
        }
        (card(&format!("Spend by {}", series.bucket), "UTC", series.chart()))
        (card("Largest spenders", export::links(session),
            table(session, COLUMNS, &groups, "Nothing was spent in this time.")))
    };
    let chosen = if asked.from.is_some() { String::new() } else { days.to_string() };
    let spans = [("1", "24 hours"), ("7", "7 days"), ("30", "30 days"), ("90", "90 days")];
    let mut unbounded = session.clone();
    unbounded.query.0.retain(|(name, _)| name != "from" && name != "to");
    let line_items = session.carrying_query("/usage/charges", &[("days", ""), ("group_by", "")]);
    let actions = html! {
        (tabs(&unbounded, "days", &chosen, &spans))
        a.button href=(line_items) { "Line items" }
    };
    Ok(Page { body, actions, live: false, ..Page::new("Usage", "What was spent, and by whom.") }
        .into_response())
}

fn charged_scope(session: &Session, charge: &Charge) -> Markup {
    let scope = show::path(&charge.scope_path);
    html! {
        @if charge.kind == ChargeKind::Commit && session.may(Permission::ReservationsList) {
            a href=(child("/reservations", &charge.id.to_string())) { (scope) }
        } @else { (scope) }
    }
}

const CHARGES: Columns<Charge> = columns! { |session, it: Charge|
    "Scope".wide() => charged_scope(session, it);
    "Action" => show::noted(&it.action_name, &it.action_kind);
    "Kind" => it.kind;
    "Charged".numeric() => it.unit.of(it.charged);
    "Uncharged".numeric() => it.unit.of(it.uncharged);
    "When" => it.timestamp;
};

pub(super) async fn charges(session: Session) -> Result<Response> {
    let page = Page::new(
        "Line items",
        "Each commit and direct event behind the totals, tenant by tenant.",
    );
    let unit = fields! { [SpendQuery] unit: "Unit", one_of(Unit::ALL); };
    let filters = [unit, window(), level_filters()].concat();
    let listing = Listing::new(CHARGES, filters, "Nothing has been charged yet.");
    let list = |subject: &_, spend: &_| session.api.charges(subject, spend);
    listing.below(&session, Page { live: false, ..page }, list).await
}
