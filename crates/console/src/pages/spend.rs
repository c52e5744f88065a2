//! Spend from the usage totals, in which each charge counts once however many budgets it touched.

use std::collections::BTreeMap;

use cyclesd_protocol::admin::{Bucket, GroupBy, Grouping, ReportQuery, SpendQuery, UsageTotal};
use cyclesd_protocol::{DAY_MS, HOUR_MS, Int, Subject, SubjectQuery, Timestamp, Unit};
use maud::Markup;

use crate::api::{Problem, Result};
use crate::session::Session;
use crate::ui::{Field, chart, fields, time};

const WEEK_MS: i64 = 7 * DAY_MS;
const FIRST_MONDAY_MS: i64 = 4 * DAY_MS;

pub(super) fn level_filters() -> Vec<Field> {
    fields! { [SubjectQuery, Subject]
        agent: "Agent", Text;
        workspace: "Workspace", Text;
        app: "App", Text;
        workflow: "Workflow", Text;
        toolset: "Toolset", Text;
    }
}

/// A sum may have more bits than an amount.
pub(super) fn capped(sum: i128) -> i64 {
    sum.try_into().unwrap_or(i64::MAX)
}

/// The start of the hour that began `hours` before this one.
pub(super) fn hours_ago(session: &Session, hours: i64) -> i64 {
    (session.now_ms / HOUR_MS - hours) * HOUR_MS
}

/// One unit's spend in a window.
pub(super) struct Spend<'a> {
    pub session: &'a Session,
    pub subject: SubjectQuery,
    pub unit: Unit,
    pub from_ms: i64,
    /// Exclusive.
    pub to_ms: i64,
}

impl Spend<'_> {
    pub async fn rows(&self, report: ReportQuery) -> Result<Vec<UsageTotal>> {
        let (from, to) = (Some(Timestamp(self.from_ms)), Some(Timestamp(self.to_ms)));
        let spend = SpendQuery { unit: Some(self.unit), from, to, format: None };
        Ok(self.session.api.usage(&self.subject, &spend, &report).await?.rows)
    }

    /// The groups that spent most, in that order.
    pub async fn top(&self, by: &[Grouping], most: usize) -> Result<Vec<UsageTotal>> {
        let (group_by, top) = (Some(GroupBy(by.into())), Int::new(most as i64));
        self.rows(ReportQuery { group_by, top, ..Default::default() }).await
    }

    pub async fn over_time(&self) -> Result<Series> {
        let (bucket, size_ms) = match (self.to_ms - self.from_ms) / DAY_MS {
            ..3 => (Bucket::Hour, HOUR_MS),
            3..200 => (Bucket::Day, DAY_MS),
            200..3_700 => (Bucket::Week, WEEK_MS),
            _ => return Err(Problem::invalid("A report covers at most ten years.")),
        };
        let rows = self.rows(ReportQuery { bucket: Some(bucket), ..Default::default() }).await?;
        let first_ms = self.from_ms - (self.from_ms - FIRST_MONDAY_MS).rem_euclid(size_ms);
        let mut buckets: BTreeMap<_, _> =
            (first_ms..self.to_ms).step_by(size_ms as usize).map(|at| (at, None)).collect();
        buckets.extend(rows.into_iter().filter_map(|row| Some((row.bucket?.0, Some(row)))));
        Ok(Series { unit: self.unit, bucket, buckets })
    }
}

pub(super) struct Series {
    unit: Unit,
    pub bucket: Bucket,
    /// Each bucket's start and its figures, with no gaps.
    buckets: BTreeMap<i64, Option<UsageTotal>>,
}

impl Series {
    pub fn total(&self, figure: fn(&UsageTotal) -> i128) -> i64 {
        self.total_since(figure, i64::MIN)
    }

    pub fn total_since(&self, figure: fn(&UsageTotal) -> i128, from_ms: i64) -> i64 {
        capped(self.buckets.range(from_ms..).flat_map(|(_, row)| row).map(figure).sum())
    }

    pub fn chart(&self) -> Markup {
        let label = if self.bucket == Bucket::Hour { time::hour } else { time::day };
        let charged = |row: &Option<UsageTotal>| row.as_ref().map_or(0, |it| capped(it.charged));
        let amounts = self.buckets.iter().map(|(at, row)| (label(*at), charged(row)));
        chart::columns(self.unit, &amounts.collect::<Vec<_>>())
    }
}
