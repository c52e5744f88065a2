use std::cmp::Reverse;

use anyhow::Result;
use cyclesd_protocol::admin::*;
use cyclesd_protocol::{Int, Unit};
use serde_json::json;

use super::spend::{self, Spend};
use crate::input::{self, OneOf};
use crate::session::Session;
use crate::terminal;
use crate::view::{Column, time_in};

const PERIOD: &[Column<Option<String>>] = &[("FROM", |start| json!(start))];

#[derive(clap::Args)]
pub struct Options {
    /// What to total by, separated with commas: levels, action_kind, action_name (the model),
    /// dimensions.KEY or unit
    #[arg(long, alias = "group-by", value_name = "FIELDS", default_value = "tenant,agent")]
    #[arg(value_delimiter = ',', value_parser = input::grouping)]
    by: Vec<Grouping>,
    /// A row for each hour, day, week or month
    #[arg(long, alias = "bucket", value_name = "PERIOD", value_parser = OneOf(Bucket::ALL))]
    every: Option<Bucket>,
    /// Only the N rows that cost most, in each period
    #[arg(long, value_name = "N", requires = "unit")]
    #[arg(value_parser = clap::value_parser!(i64).range(1..=1_000))]
    top: Option<i64>,
    #[command(flatten)]
    spend: Spend,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self { by, every: bucket, top, spend } = self;
        let zone = spend.window.calendar.named();
        let (subject, spend) = spend.queries(session).await?;
        let query = ReportQuery {
            bucket,
            time_zone: bucket.map(|_| zone.clone()),
            group_by: Some(GroupBy(by.clone())),
            top: top.and_then(Int::new),
        };
        let report = session.api.usage(&subject, &spend, &query);
        if spend.format.is_some() {
            return spend::print_csv(report.bytes().await?);
        }
        let mut rows = report.await?.rows;
        rows.iter_mut().for_each(|row| row.unit = row.unit.or(spend.unit));
        rows.sort_by_key(|row| (row.bucket, row.unit.map(Unit::as_str), Reverse(row.cost())));
        // The default is nobody's choice.
        if by != [Grouping::Tenant, Grouping::Agent] {
            spend::note_unused(&by, rows.iter());
        }
        if rows.is_empty() {
            session.list("spending", &[], rows);
            spend::note_letter_case(&spend);
            return Ok(());
        }
        if session.json {
            session.show(&rows);
            return Ok(());
        }
        let (rules, format) =
            (zone.rules(), if bucket == Some(Bucket::Hour) { "%F %R %Z" } else { "%F" });
        let named = |row: UsageTotal| (row.bucket.map(|at| time_in(at, &rules, format)), row);
        spend::table(PERIOD, &by, &Vec::from_iter(rows.into_iter().map(named)), false);
        if top.is_some() {
            terminal::note("That is of these rows alone: --top leaves out any others.");
        }
        if bucket.is_some() {
            terminal::note(format!("Periods follow the calendar of {zone}."));
        }
        Ok(())
    }
}
