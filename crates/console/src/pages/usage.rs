//! The spend report.

use axum::response::Response;
use cyclesd_protocol::Unit;
use cyclesd_protocol::admin::*;
use maud::{Markup, html};

use super::spend::{self, Spend, capped};
use super::{period, statement};
use crate::api::{Result, at_most};
use crate::session::Session;
use crate::ui::{
    self, Columns, Kind, Page, card, chart, columns, export, field, fields, one_of, show, stat,
    table,
};

const MOST_GROUPS: usize = 100;
const TYPED_DIMENSION: &str = "dimension";

/// A row's group, as a link to that group's own report. A tenant beside it is a note.
pub(super) fn group(session: &Session, unit: Unit, row: &UsageTotal) -> Markup {
    let next = match row.groups.contains_key(&Grouping::ActionName)
        || row.groups.keys().eq([&Grouping::Tenant])
    {
        true => Grouping::Agent,
        false => Grouping::ActionName,
    };
    let whole = session.with(&[("unit", unit.as_str()), ("group_by", &next.to_string())]);
    let own =
        row.groups.iter().fold(whole, |it, (by, value)| spend::narrowed(&it, by, value.as_deref()));
    let is_note = |by: &Grouping| *by == Grouping::Tenant && row.groups.len() > 1;
    let (notes, groups): (Vec<_>, Vec<_>) = row.groups.iter().partition(|it| is_note(it.0));
    let name = |(by, value): &(&Grouping, &Option<String>)| {
        Option::clone(value).unwrap_or(format!("No {by}"))
    };
    let label = groups.iter().map(name).collect::<Vec<_>>().join(", ");
    // A filter is trimmed, and a blank one is none.
    let is_exact = row.groups.values().flatten().all(|it| !it.is_empty() && it == it.trim());
    html! {
        @if is_exact { a href=(own.carrying_query("/usage", &[])) { (label) } } @else { (label) }
        @for note in &notes { " " span.muted { (name(note)) } }
    }
}

struct Spender {
    total: UsageTotal,
    unit: Unit,
    /// Of what the groups with a cost have spent. One that was refunded more has none.
    share: Option<f64>,
}

const COLUMNS: Columns<Spender> = columns! { |session, it: Spender|
    "Group".wide() => group(session, it.unit, &it.total);
    "Share" => it.share.map(|share| html! { div.utilization {
        (chart::meter("info", share, 0.0)) span { (format!("{:.0}%", share * 100.0)) }
    } });
    "Cost".numeric() => it.unit.of(capped(it.total.cost()));
    "Uncharged".numeric() => it.unit.of(capped(it.total.uncharged));
    "Unsettled".numeric() => it.unit.of(capped(it.total.unsettled));
    "Calls".numeric() => capped(it.total.count);
    "Tokens in".numeric() => capped(it.total.tokens_input);
    "Tokens out".numeric() => capped(it.total.tokens_output);
};

fn grouping(session: &Session) -> Result<Vec<Grouping>> {
    let mut by = session.asked::<ReportQuery>()?.group_by.map_or(vec![Grouping::Agent], |it| it.0);
    // Two tenants' agents or users are not the same for having one name.
    let is_shared = |it: &Grouping| {
        matches!(it, Grouping::Tenant | Grouping::ActionKind | Grouping::ActionName)
    };
    if session.tenant().is_empty() && !by.iter().any(is_shared) {
        by.insert(0, Grouping::Tenant);
    }
    Ok(by)
}

async fn figures(spend: &Spend<'_>) -> Result<Markup> {
    let (Spend { session, unit, .. }, by) = (spend, grouping(spend.session)?);
    let (totals, mut groups) =
        tokio::try_join!(spend.over_time(), spend.top(&by, MOST_GROUPS + 1))?;
    let is_cut = groups.drain(groups.len().min(MOST_GROUPS)..).count() > 0;
    let whole = totals.of(UsageTotal::cost);
    let rest = capped(i128::from(whole) - groups.iter().map(UsageTotal::cost).sum::<i128>());
    let spent = groups.iter().map(|it| it.cost().max(0)).sum::<i128>() + i128::from(rest.max(0));
    let spender = |total: UsageTotal| Spender {
        unit: *unit,
        share: (total.cost() >= 0).then(|| total.cost() as f64 / spent.max(1) as f64),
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

/// A dimension whose key was typed becomes the choice under "Group by".
fn with_typed_dimension(session: Session) -> Session {
    match session.param(TYPED_DIMENSION).trim_start_matches("dimensions.") {
        "" => session,
        key => session.with(&[("group_by", &format!("dimensions.{key}")), (TYPED_DIMENSION, "")]),
    }
}

pub(super) async fn report(session: Session) -> Result<Response> {
    let session = with_typed_dimension(session);
    let spend = Spend::asked(&session).await;
    if export::is_wanted(&session) {
        let group_by = Some(GroupBy(grouping(&session)?));
        let rows = spend?.rows(ReportQuery { group_by, ..Default::default() }).await?;
        return Ok(export::download(&session, &at_most(rows, export::MOST_ROWS)?));
    }
    let (session, mut page) = view(&session, "Usage", spend.as_ref().ok());
    let line_items = session.carrying_query("/usage/charges", &[("group_by", "")]);
    let statement = statement::address(&session, spend.as_ref().ok().map(|it| &it.period));
    page.actions = html! {
        (page.actions)
        a.button href=(line_items) { "Line items" }
        a.button href=(statement) { "Statement" }
    };
    let outcome = async {
        let spend = Spend { session: &session, ..spend? };
        let (figures, dimensions) = tokio::join!(figures(&spend), spend.dimensions());
        // A report may outlast its line items.
        Ok((figures?, dimensions.unwrap_or_default()))
    };
    let outcome: Result<_> = outcome.await;
    // The first is the default.
    let mut groupings = vec![Grouping::Agent.to_string()];
    let others = Grouping::ALL.iter().chain(outcome.iter().flat_map(|it| &it.1));
    for name in others.map(Grouping::to_string).chain([session.param("group_by").into()]) {
        if !matches!(&*name, "" | "unit") && !groupings.contains(&name) {
            groupings.push(name);
        }
    }
    let mut filters = spend::filters();
    // The first of those that are folded away, once "Group by" is in.
    filters.insert(3, field(TYPED_DIMENSION, "Group on another dimension", Kind::Text));
    filters.splice(
        1..1,
        fields! { [ReportQuery] group_by: "Group by", one_of(&groupings), required; },
    );
    Ok(ui::filtered(&session, page, (&filters, "Show"), outcome.map(|it| it.0)))
}

/// A page that says which period it covers, and a session whose links keep the unit.
pub(super) fn view(session: &Session, title: &str, spend: Option<&Spend>) -> (Session, Page) {
    let unit = spend.map_or(session.param("unit"), |it| it.unit.as_str());
    let session = session.with(&[("unit", unit)]);
    let covered = spend.map(|it| period::in_words(&session, &it.period)).unwrap_or_default();
    let page = Page { actions: period::tabs(&session), live: false, ..Page::new(title, covered) };
    (session, page)
}
