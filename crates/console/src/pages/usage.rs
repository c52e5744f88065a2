//! The spend report, and the charges behind it.

use axum::response::{IntoResponse, Response};
use cyclesd_protocol::admin::{Grouping, Permission};
use cyclesd_protocol::{DAY_MS, HOUR_MS, Unit};
use maud::{Markup, html};

use super::spend::{self, Series, Spend, level_filters};
use crate::api::Result;
use crate::json::Members;
use crate::link::{child, link};
use crate::session::Session;
use crate::ui::{
    Cell, Column, Listing, Page, card, chart, choice, column, export, filter_bar, filtered,
    read_filters, show, stat, table, tabs, window,
};

const MOST_GROUPS: usize = 100;

/// A row's group, as a link to that group's own report. A tenant beside it is a note.
pub(super) fn group(Cell { session, row, .. }: Cell<'_>) -> Markup {
    let groupings = Grouping::ALL.iter().rev().map(|it| it.as_str());
    let by =
        groupings.filter(|it| *it != "unit").find(|it| row.get(it).is_some()).unwrap_or_default();
    let tenant = row["tenant"].as_str().unwrap_or(session.chosen_tenant());
    let mut narrower = vec![("tenant_id", tenant), ("unit", row.text("unit"))];
    if by != "tenant" {
        narrower.extend([(by, row.text(by)), ("group_by", "action_name")]);
    }
    html! {
        @match row[by].as_str() {
            None => span.muted { "No " (by) },
            Some(name) if by.starts_with("action") => (name),
            Some(name) => a href=(session.carrying_query("/usage", &narrower)) { (name) },
        }
        @if by != "tenant" && row.get("tenant").is_some() { " " span.muted { (tenant) } }
    }
}

pub(super) fn calls(series: &Series) -> String {
    format!("by {}", show::counted(series.total("count") as usize, "call"))
}

pub(super) fn uncharged(unit: Unit, series: &Series) -> Markup {
    stat(
        "Uncharged",
        show::sum(unit, series.total("uncharged")),
        "cost that no budget had room for",
    )
}

const COLUMNS: &[Column] = &[
    column("Group", "", group).wide(),
    column("Share", "share", |it| {
        let share = it.value.as_f64().unwrap_or_default();
        let percent = format!("{:.0}%", share * 100.0);
        html! { div.utilization { (chart::meter("info", share, 0.0)) span { (percent) } } }
    }),
    column("Charged", "charged", show::amount).numeric(),
    column("Uncharged", "uncharged", show::amount).numeric(),
    column("Calls", "count", show::count).numeric(),
    column("Tokens in", "tokens_input", show::count).numeric(),
    column("Tokens out", "tokens_output", show::count).numeric(),
];

pub(super) async fn report(session: Session) -> Result<Response> {
    let session = &session;
    let unit = session.param("unit").parse().unwrap_or(Unit::UsdMicrocents);
    let days = session.param("days").parse::<u16>().unwrap_or(7);
    let asked = read_filters(session, &window())?;
    // Whole days have totals of their own, which are faster to add up.
    let step_ms = if days > 1 && asked.get("from").is_none() { DAY_MS } else { HOUR_MS };
    let to_ms = asked.ms("to").unwrap_or((session.now_ms / step_ms + 1) * step_ms);
    let from_ms = asked.ms("from").unwrap_or(to_ms - i64::from(days) * DAY_MS);
    let source =
        filtered(session, link(spend::API, &[("tenant", session.tenant())]), &level_filters())?;
    let spend = Spend::between(session, &source, unit, from_ms, to_ms);
    let group_by = match (session.param("group_by"), session.tenant()) {
        ("" | "agent", "") => "tenant,agent",
        ("", _) => "agent",
        (chosen, _) => chosen,
    };
    if let format @ ("csv" | "json") = session.param("export") {
        return export::download(session, &link(&spend.address, &[("group_by", group_by)]), format)
            .await;
    }
    let (series, mut groups) =
        tokio::try_join!(spend.over_time(), spend.top(group_by, MOST_GROUPS))?;
    let total = series.total("charged");
    for row in &mut groups {
        row["share"] = (row.int("charged") as f64 / total.max(1) as f64).into();
    }

    // The first is the default.
    let mut groupings: Vec<_> = Grouping::ALL.iter().filter(|it| **it != Grouping::Unit).collect();
    groupings.sort_by_key(|it| **it != Grouping::Agent);
    let choices = vec![
        choice("unit", "Unit", Unit::ALL).required(),
        choice("group_by", "Group by", &groupings).required(),
    ];
    let tokens =
        |label, figure| stat(label, show::grouped(series.total(figure)), "as agents reported");
    let body = html! {
        section.card {
            (filter_bar(session, &[choices, window(), level_filters()].concat(), "Show"))
        }
        div.stats {
            (stat("Charged", show::sum(unit, total), calls(&series))) (uncharged(unit, &series))
            (tokens("Tokens in", "tokens_input")) (tokens("Tokens out", "tokens_output"))
        }
        (card(&format!("Spend by {}", series.bucket), "UTC", series.chart()))
        (card("Largest spenders", export::links(session),
            table(session, COLUMNS, &groups, "Nothing was spent in this time.")))
    };
    let chosen = if asked.get("from").is_some() { String::new() } else { days.to_string() };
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

fn charged_scope(cell: Cell<'_>) -> Markup {
    html! {
        @if cell.row["kind"] == "commit" && cell.session.may(Permission::ReservationsList) {
            a href=(child("/reservations", cell.row.text("id"))) { (show::scope(cell)) }
        } @else { (show::scope(cell)) }
    }
}

const CHARGES: &[Column] = &[
    column("Scope", "scope_path", charged_scope).wide(),
    column(
        "Action",
        "action_name",
        |it| html! { (it.text()) small { (it.row.text("action_kind")) } },
    ),
    column("Kind", "kind", show::words),
    column("Charged", "charged", show::amount).numeric(),
    column("Uncharged", "uncharged", show::amount).numeric(),
    column("When", "timestamp", show::when),
];

pub(super) async fn charges(session: Session) -> Result<Response> {
    let page = Page::new(
        "Line items",
        "Each commit and direct event behind the totals, tenant by tenant.",
    );
    let source = link("/v1/x-cyclesd/charges", &[("tenant", session.tenant())]);
    let listing = Listing {
        filters: [vec![choice("unit", "Unit", Unit::ALL)], window(), level_filters()].concat(),
        ..Listing::new(source, CHARGES, "Nothing has been charged yet.")
    };
    listing.below(&session, Page { live: false, ..page }).await
}
