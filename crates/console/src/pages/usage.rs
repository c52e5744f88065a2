//! The spend report.

use axum::response::Response;
use cyclesd_protocol::Unit;
use cyclesd_protocol::admin::*;
use maud::{Markup, html};

use super::period;
use super::spend::{Spend, capped, cost, level_filters};
use crate::api::{Result, at_most};
use crate::session::Session;
use crate::ui::{
    self, Columns, Field, Page, card, chart, columns, export, fields, one_of, show, stat, table,
    window,
};

const MOST_GROUPS: usize = 100;

/// A row's group, as a link to that group's own report. A tenant beside it is a note.
pub(super) fn group(session: &Session, unit: Unit, row: &UsageTotal) -> Markup {
    let Some((by, name)) = row.groups.last_key_value() else { return Markup::default() };
    let tenant = row.groups.get(&Grouping::Tenant).and_then(Option::as_deref);
    let field = by.to_string();
    let mut narrower =
        vec![("tenant_id", tenant.unwrap_or(session.chosen_tenant())), ("unit", unit.as_str())];
    if let Some(name) = name.as_deref().filter(|_| *by != Grouping::Tenant) {
        narrower.extend([(&*field, name), ("group_by", "action_name")]);
    }
    html! {
        @match (name, by) {
            (None, _) => span.muted { "No " (by) },
            (Some(name), Grouping::ActionKind | Grouping::ActionName) => (name),
            (Some(name), _) => a href=(session.carrying_query("/usage", &narrower)) { (name) },
        }
        @if *by != Grouping::Tenant && let Some(id) = tenant { " " span.muted { (id) } }
    }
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
    "Cost".numeric() => it.unit.of(capped(cost(&it.total)));
    "Uncharged".numeric() => it.unit.of(capped(it.total.uncharged));
    "Calls".numeric() => capped(it.total.count);
    "Tokens in".numeric() => capped(it.total.tokens_input);
    "Tokens out".numeric() => capped(it.total.tokens_output);
};

fn grouping(session: &Session) -> Result<Vec<Grouping>> {
    let mut by = session.asked::<ReportQuery>()?.group_by.map_or(vec![Grouping::Agent], |it| it.0);
    if by == [Grouping::Agent] && session.tenant().is_empty() {
        by.insert(0, Grouping::Tenant);
    }
    Ok(by)
}

async fn figures(spend: &Spend<'_>) -> Result<Markup> {
    let (Spend { session, unit, .. }, by) = (spend, grouping(spend.session)?);
    let (totals, mut groups) =
        tokio::try_join!(spend.over_time(), spend.top(&by, MOST_GROUPS + 1))?;
    let is_cut = groups.drain(groups.len().min(MOST_GROUPS)..).count() > 0;
    let whole = totals.of(cost);
    let rest = capped(i128::from(whole) - groups.iter().map(cost).sum::<i128>());
    let spender = |total: UsageTotal| Spender {
        unit: *unit,
        share: cost(&total) as f64 / whole.max(1) as f64,
        total,
    };
    let groups: Vec<_> = groups.into_iter().map(spender).collect();
    let spenders = html! {
        (table(session, COLUMNS, &groups, "Nothing was spent in this time."))
        @if is_cut { footer { span {
            "These are the " (MOST_GROUPS) " largest. The others spent " (show::sum(*unit, rest))
            ", and are in the export."
        } } }
    };
    let tokens = |label, figure: fn(&UsageTotal) -> i128| {
        stat(label, show::grouped(totals.of(figure)), "as agents reported")
    };
    Ok(html! {
        div.stats {
            (totals.headlines("Cost"))
            (tokens("Tokens in", |it| it.tokens_input))
            (tokens("Tokens out", |it| it.tokens_output))
        }
        (spend.chart(&totals, Markup::default()))
        (card("Largest spenders", export::links(session), spenders))
    })
}

pub(super) async fn report(session: Session) -> Result<Response> {
    let spend = Spend::asked(&session).await;
    if export::is_wanted(&session) {
        let group_by = Some(GroupBy(grouping(&session)?));
        let rows = spend?.rows(ReportQuery { group_by, ..Default::default() }).await?;
        return Ok(export::download(&session, &at_most(rows, export::MOST_ROWS)?));
    }
    let (session, mut page) = view(&session, "Usage", spend.as_ref().ok());
    let line_items = session.carrying_query("/usage/charges", &[("group_by", "")]);
    page.actions = html! { (page.actions) a.button href=(line_items) { "Line items" } };
    // The first is the default.
    let mut groupings: Vec<_> = Grouping::ALL.iter().filter(|it| **it != Grouping::Unit).collect();
    groupings.sort_by_key(|it| **it != Grouping::Agent);
    let mut filters = filters();
    filters.splice(
        1..1,
        fields! { [ReportQuery] group_by: "Group by", one_of(&groupings), required; },
    );
    let figures = async { figures(&Spend { session: &session, ..spend? }).await }.await;
    Ok(ui::filtered(&session, page, (&filters, "Show"), figures))
}

pub(super) fn filters() -> Vec<Field> {
    let unit = fields! { [SpendQuery] unit: "Unit", one_of(Unit::ALL), required; };
    [unit, window(), level_filters()].concat()
}

/// A page that says which period it covers, and a session whose links keep the unit.
pub(super) fn view(session: &Session, title: &str, spend: Option<&Spend>) -> (Session, Page) {
    let unit = spend.map_or(session.param("unit"), |it| it.unit.as_str());
    let session = session.with(&[("unit", unit)]);
    let covered = spend.map(|it| period::in_words(&session, &it.period)).unwrap_or_default();
    let page = Page { actions: period::tabs(&session), live: false, ..Page::new(title, covered) };
    (session, page)
}
