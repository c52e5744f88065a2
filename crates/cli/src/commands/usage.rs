use std::cmp::Reverse;

use anyhow::Result;
use cyclesd_protocol::admin::*;
use cyclesd_protocol::{AnyText, Int, SubjectQuery, Unit};
use serde_json::{Value, json};

use super::reservation::Levels;
use crate::input::{self, OneOf};
use crate::period::{Period, Window};
use crate::session::{Limit, Session};
use crate::terminal;
use crate::view::{Column, time, time_in, totals};

/// Each row comes with the name of its period.
const COLUMNS: &[Column<(Option<String>, UsageTotal)>] = &[
    ("FROM", |(period, _)| json!(period)),
    ("TENANT", |(_, it)| json!(it.groups.get(&Grouping::Tenant))),
    ("WORKSPACE", |(_, it)| json!(it.groups.get(&Grouping::Workspace))),
    ("APP", |(_, it)| json!(it.groups.get(&Grouping::App))),
    ("WORKFLOW", |(_, it)| json!(it.groups.get(&Grouping::Workflow))),
    ("AGENT", |(_, it)| json!(it.groups.get(&Grouping::Agent))),
    ("TOOLSET", |(_, it)| json!(it.groups.get(&Grouping::Toolset))),
    ("KIND", |(_, it)| json!(it.groups.get(&Grouping::ActionKind))),
    ("ACTION", |(_, it)| json!(it.groups.get(&Grouping::ActionName))),
    ("CHARGED", |(_, it)| sum(it, it.charged)),
    ("UNCHARGED", |(_, it)| json!((it.uncharged != 0).then(|| sum(it, it.uncharged)))),
    ("CALLS", |(_, it)| number(it.count)),
    ("TOKENS IN", |(_, it)| unless_zero(it.tokens_input)),
    ("TOKENS OUT", |(_, it)| unless_zero(it.tokens_output)),
];

const CHARGE_COLUMNS: &[Column<Charge>] = &[
    ("TIME", |it| json!(time(it.timestamp))),
    ("SCOPE", |it| json!(it.scope_path)),
    ("ACTION", |it| json!(it.action_name)),
    ("CHARGED", |it| json!(it.unit.of(it.charged))),
    ("UNCHARGED", |it| json!((it.uncharged != 0).then(|| it.unit.of(it.uncharged)))),
    ("TOKENS IN", |it| unless_zero(it.tokens_input.into())),
    ("TOKENS OUT", |it| unless_zero(it.tokens_output.into())),
    ("KIND", |it| json!(it.kind)),
    ("ID", |it| json!(it.id)),
];

#[derive(clap::Args)]
pub struct Options {
    /// What to total by, separated with commas. Models are action_name
    #[arg(long, alias = "group-by", value_name = "FIELDS", default_value = "tenant,agent")]
    #[arg(value_delimiter = ',')]
    by: Vec<Grouping>,
    /// A row for each hour, day, week or month
    #[arg(long, alias = "bucket", value_name = "PERIOD", value_parser = OneOf(Bucket::ALL))]
    every: Option<Bucket>,
    /// Only the N rows that were charged most, in each period
    #[arg(long, value_name = "N", requires = "unit")]
    #[arg(value_parser = clap::value_parser!(i64).range(1..=1_000))]
    top: Option<i64>,
    #[command(flatten)]
    spend: Spend,
}

#[derive(clap::Args)]
#[command(mut_arg("csv", |it| it.conflicts_with("limit")))]
pub struct ChargeOptions {
    #[command(flatten)]
    spend: Spend,
    #[command(flatten)]
    limit: Limit,
}

#[derive(clap::Args)]
struct Spend {
    #[arg(long, short)]
    tenant: Option<AnyText>,
    #[command(flatten)]
    levels: Levels,
    /// usd, tokens, credits or risk-points
    #[arg(long, value_parser = input::unit)]
    unit: Option<Unit>,
    #[command(flatten)]
    window: Window,
    /// Print all of it as CSV, with exact amounts as the API has them
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl Spend {
    fn queries(self) -> Result<(SubjectQuery, SpendQuery)> {
        let Self { tenant, levels, unit, window, csv } = self;
        let Period { from, to, .. } = window.reported()?;
        Ok((
            levels.of(tenant),
            SpendQuery {
                unit,
                from,
                to,
                format: csv.then_some(Format::Csv),
                ..SpendQuery::default()
            },
        ))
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

/// A file gets the server's bytes, and a terminal nothing that could drive it.
fn print_csv(csv: Vec<u8>) -> Result<()> {
    let csv = String::from_utf8(csv)?;
    if terminal::is_watched() {
        csv.lines().for_each(terminal::say)
    } else {
        terminal::write(&csv)
    }
    Ok(())
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self { by, every: bucket, top, spend } = self;
        // A period is named in its own zone, where it begins at midnight.
        let zone = spend.window.calendar.named();
        let (time_zone, zone) = (bucket.map(|_| zone.clone()), zone.rules());
        let (group_by, top) = (Some(GroupBy(by)), top.and_then(Int::new));
        let (subject, spend) = spend.queries()?;
        let report =
            session.api.usage(&subject, &spend, &ReportQuery { bucket, time_zone, group_by, top });
        if spend.format.is_some() {
            return print_csv(report.bytes().await?);
        }
        let mut rows = report.await?.rows;
        rows.iter_mut().for_each(|row| row.unit = row.unit.or(spend.unit));
        rows.sort_by_key(|row| (row.bucket, row.unit.map(Unit::as_str), Reverse(row.charged)));
        if session.json || rows.is_empty() {
            session.list("spending", &[], rows);
            return Ok(());
        }
        let format = if bucket == Some(Bucket::Hour) { "%F %R %Z" } else { "%F" };
        let named = |row: UsageTotal| (row.bucket.map(|at| time_in(at, &zone, format)), row);
        let total = totals(
            rows.iter()
                .filter_map(|row| Some(row.unit?.of(row.charged.try_into().unwrap_or(i64::MAX)))),
        );
        session.list("spending", COLUMNS, rows.into_iter().map(named).collect());
        terminal::note(format!("In all, {total}."));
        if top.is_some() {
            terminal::note("That is of these rows alone: --top leaves out any others.");
        }
        Ok(())
    }
}

impl ChargeOptions {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (subject, spend) = self.spend.queries()?;
        let charges = session.api.charges(
            &subject,
            &spend,
            &ChargeQuery { id: None, sort_dir: Some(cyclesd_protocol::SortDirection::Descending) },
        );
        if spend.format.is_some() {
            return print_csv(charges.bytes().await?);
        }
        let charges = charges.first(self.limit.fetched()).await?;
        session.log("charges", CHARGE_COLUMNS, charges, &self.limit);
        Ok(())
    }
}
