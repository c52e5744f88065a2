//! What the reports of spend share: their filters, their figures and their totals.

use anyhow::Result;
use cyclesd_protocol::admin::*;
use cyclesd_protocol::{AnyText, SubjectQuery, Text, Unit};
use serde_json::{Value, json};

use super::reservation::Levels;
use crate::period::{Period, Window};
use crate::session::Session;
use crate::view::{self, Column, totals};
use crate::{input, terminal};

/// A column that is made as the command runs.
type MadeColumn<'a, T> = (String, Box<dyn Fn(&T) -> Value + 'a>);

const FIGURES: &[Column<UsageTotal>] = &[
    ("COST", |it| sum(it, it.cost())),
    ("OF IT UNCHARGED", |it| json!((it.uncharged != 0).then(|| sum(it, it.uncharged)))),
    ("UNSETTLED", |it| json!((it.unsettled != 0).then(|| sum(it, it.unsettled)))),
    ("CALLS", |it| unless_zero(it.count)),
    ("TOKENS IN", |it| unless_zero(it.tokens_input)),
    ("TOKENS OUT", |it| unless_zero(it.tokens_output)),
];

#[derive(clap::Args)]
pub struct Spend {
    #[arg(long, short)]
    tenant: Option<AnyText>,
    #[command(flatten)]
    levels: Levels,
    /// The action's name: a model or a tool
    #[arg(long = "action", value_name = "NAME")]
    action_name: Option<Text<256>>,
    /// The action's kind, such as llm.completion
    #[arg(long = "kind", value_name = "KIND")]
    action_kind: Option<Text<64>>,
    /// One of the subject's dimensions, such as user=ann. Repeat for several
    #[arg(long = "dimension", value_name = "KEY=VALUE", value_parser = dimension)]
    dimensions: Vec<(Text<64, 1>, String)>,
    /// usd, tokens, credits or risk-points
    #[arg(long, value_parser = input::unit)]
    unit: Option<Unit>,
    #[command(flatten)]
    pub window: Window,
    /// Print all of it as CSV, with exact amounts as the API has them
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

fn dimension(text: &str) -> Result<(Text<64, 1>, String), String> {
    let (key, value) = input::pair(text.trim_start_matches("dimensions."))?;
    // The API takes a blank filter for none, and would report on everybody.
    if value.trim().is_empty() {
        return Err("must have a value".into());
    }
    Ok((key.to_lowercase().parse()?, value))
}

impl Spend {
    pub async fn queries(self, session: &Session) -> Result<(SubjectQuery, SpendQuery)> {
        let Self { tenant, levels, action_name, action_kind, unit, .. } = self;
        let dimensions = DimensionFilters(self.dimensions.into_iter().collect());
        let Period { from, to, .. } = self.window.reported()?;
        if let Some(tenant) = &tenant {
            session.api.require_tenant(tenant).await?;
        }
        let (format, without) = (self.csv.then_some(Format::Csv), None);
        let spend =
            SpendQuery { unit, from, to, format, action_kind, action_name, without, dimensions };
        Ok((levels.of(tenant), spend))
    }
}

/// For a report that found nothing.
pub fn note_letter_case(query: &SpendQuery) {
    if !query.dimensions.0.is_empty() {
        terminal::note("A dimension's value matches only in the letter case that it was sent in.");
    }
}

/// A misspelled dimension splits nothing, and the totals would pass for split ones.
pub fn note_unused<'a>(by: &[Grouping], rows: impl Iterator<Item = &'a UsageTotal> + Clone) {
    for by in by.iter().filter(|by| by.field().is_some()) {
        let mut values = rows.clone().filter_map(|row| row.groups.get(by)).peekable();
        if values.peek().is_some() && values.all(Option::is_none) {
            terminal::note(format!("None of this spending has {by}, so it is not split by that."));
        }
    }
}

/// A sum may be too large for a JSON number, or for an amount.
fn number(figure: i128) -> Value {
    serde_json::to_value(figure).unwrap_or_else(|_| figure.to_string().into())
}

fn unless_zero(figure: i128) -> Value {
    if figure == 0 { Value::Null } else { number(figure) }
}

fn sum(row: &UsageTotal, figure: i128) -> Value {
    json!({"unit": row.unit, "amount": number(figure)})
}

/// Each row comes with what its first columns show. `is_cut` if a limit has left others out.
pub fn table<T: 'static>(
    first: &[Column<T>],
    by: &[Grouping],
    rows: &[(T, UsageTotal)],
    is_cut: bool,
) {
    let mut columns: Vec<MadeColumn<'_, (T, UsageTotal)>> = Vec::new();
    for &(heading, value) in first {
        columns.push((heading.into(), Box::new(move |(it, _)| value(it))));
    }
    for by in by {
        let heading = match by {
            Grouping::ActionKind => "KIND".into(),
            Grouping::ActionName => "ACTION".into(),
            other => other.to_string().trim_start_matches("dimensions.").to_uppercase(),
        };
        columns.push((heading, Box::new(move |(_, it)| json!(it.groups.get(by)))));
    }
    for &(heading, value) in FIGURES {
        columns.push((heading.into(), Box::new(move |(_, it)| value(it))));
    }
    view::table(&columns, rows);
    let in_all = |figure: fn(&UsageTotal) -> i128| {
        let clamped = |it| figure(it).clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        totals(rows.iter().filter_map(|(_, it)| Some(it.unit?.of(clamped(it)))))
    };
    let extent = if is_cut { "In these rows" } else { "In all" };
    terminal::note(format!("{extent}, {}.", in_all(UsageTotal::cost)));
    if rows.iter().any(|(_, it)| it.unsettled != 0) {
        let unsettled = in_all(|it| it.unsettled);
        terminal::note(format!(
            "Another {unsettled} is unsettled, from holds that ended without a commit."
        ));
    }
}

/// A file gets the server's bytes, and a terminal nothing that could drive it.
pub fn print_csv(csv: Vec<u8>) -> Result<()> {
    let csv = String::from_utf8(csv)?;
    if terminal::is_watched() {
        csv.lines().for_each(terminal::say)
    } else {
        terminal::write(&csv)
    }
    Ok(())
}
