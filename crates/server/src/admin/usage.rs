//! Usage reports. Each is exact: totals give the whole hours and days, and line items the rest.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use cyclesd_protocol::admin::{
    Bucket, Format, Grouping, ReportQuery, SpendQuery, UsageFigures, UsageReport, UsageRow,
};
use cyclesd_protocol::{ApiError, Schedule, SortDirection, SubjectQuery, Timestamp, Zone};
use cyclesd_store::journal::Stretch;
use cyclesd_store::reports::{self, Plan, Question, Width};
use cyclesd_store::{Error, Result, Tx, journal};
use futures_util::future::try_join_all;

use super::csv::Table;
use super::report_text::ReportText;
use super::spend::{require_items, scan, select};
use crate::auth::{AdminOrKey, may};
use crate::http::{Call, Failure, Query};

const MOST_BUCKETS: usize = 10_000;
const MOST_ROWS: usize = 250_000;

/// Enough to group some tens of millions of line items.
const PATIENCE: Duration = Duration::from_secs(55);

pub(super) async fn report(
    caller: AdminOrKey<may::ReadLedgers>,
    Query(subject): Query<SubjectQuery>,
    Query(query): Query<SpendQuery>,
    Query(shape): Query<ReportQuery>,
) -> Result<Table<UsageReport>, Failure> {
    let (selection, time) = select(&caller, &subject, &query)?;
    let mut groupings = shape.group_by.clone().unwrap_or_default().0;
    // Amounts in different units do not add up.
    if query.unit.is_none() && !groupings.contains(&Grouping::Unit) {
        groupings.push(Grouping::Unit);
    }
    let tenant_id = selection.tenant_id.clone();
    let bounds = async move |tx: Tx| {
        Ok((reports::days(&tx, tenant_id.as_ref()).await?, journal::kept_since_ms(&tx).await?))
    };
    let (days, items_since_ms) = scan(&caller, bounds).await?;
    let buckets = buckets(time.start.max(days.start)..time.end.min(days.end), &shape)?;
    let format = query.format.unwrap_or(Format::Json);
    let mut report = Report {
        text: ReportText::new(caller.clone(), format, &groupings, shape.bucket),
        call: caller.clone(),
        question: Arc::new(Question { selection, groupings }),
        top: shape.top.map(|it| it.get() as usize),
        items_since_ms,
        rows_left: MOST_ROWS,
    };
    // A bucket at a time, since rows take more memory than their text.
    let add_up = async {
        for (label, time) in buckets {
            report.add_bucket(label, time).await?;
        }
        Ok(())
    };
    tokio::time::timeout(PATIENCE, add_up).await.unwrap_or(Err(Error::TooSlow))?;
    Ok(report.text.finish()?)
}

/// A bucket's label, and its part of the time.
type Slot = (Option<String>, Range<i64>);

fn buckets(time: Range<i64>, shape: &ReportQuery) -> Result<Vec<Slot>, ApiError> {
    let every = match shape.bucket {
        None => return Ok(Vec::from_iter((!time.is_empty()).then_some((None, time)))),
        Some(Bucket::Hour) => "PT1H",
        Some(Bucket::Day) => "P1D",
        Some(Bucket::Week) => "P1W",
        Some(Bucket::Month) => "P1M",
    };
    let (every, zone) = (every.parse().expect("a duration"), shape.time_zone.as_ref());
    let schedule = Schedule { every, time_zone: zone.cloned(), anchor: None };
    let (mut buckets, mut from) = (Vec::new(), time.start);
    while from < time.end {
        if buckets.len() == MOST_BUCKETS {
            let problem = format!("gives more than {MOST_BUCKETS}; narrow it with from and to");
            return Err(ApiError::invalid("bucket", problem));
        }
        let Range { start, end } = schedule.period_at(Timestamp(from));
        let label = zone.map_or_else(|| start.to_string(), |zone: &Zone| zone.label(start));
        buckets.push((Some(label), from..end.0.min(time.end)));
        from = end.0;
    }
    Ok(buckets)
}

type Sums = BTreeMap<Vec<Option<String>>, UsageFigures>;

/// What one transaction adds up.
#[derive(Clone)]
enum Part {
    /// With how many of the top groups are enough.
    Totals(Vec<(i64, Range<i64>)>, Option<usize>),
    Items(Range<i64>, Vec<Stretch>),
}

struct Report {
    call: Arc<Call>,
    question: Arc<Question>,
    top: Option<usize>,
    items_since_ms: i64,
    rows_left: usize,
    text: ReportText,
}

impl Report {
    async fn add_bucket(&mut self, label: Option<String>, time: Range<i64>) -> Result<()> {
        let plan = || self.question.plan(time.clone(), self.items_since_ms);
        let (usual, mut wide) = (plan(), plan());
        let mut rows = match self.rows(usual, Width::Bits64).await {
            Ok(rows) if !rows.iter().any(reports::is_inexact) => rows,
            Ok(_) | Err(Error::Fault(_)) => {
                if time.start >= self.items_since_ms {
                    wide = Plan { totals: Vec::new(), items: vec![time] };
                }
                self.rows(wide, Width::Bits128).await?
            }
            Err(error) => return Err(error),
        };
        if let Some(top) = self.top {
            rows.sort_by_key(|UsageRow { figures: [charged, uncharged, ..], .. }| {
                -charged - uncharged
            });
            rows.truncate(top);
        }
        self.rows_left -= rows.len().min(self.rows_left);
        Ok(self.text.add(label, rows)?)
    }

    async fn rows(&mut self, Plan { totals, items }: Plan, width: Width) -> Result<Vec<UsageRow>> {
        let mut sums = Sums::new();
        // The store can choose the top only where it sees all of the time at once.
        let top = self.top.filter(|_| items.is_empty());
        if !totals.is_empty() {
            self.gather(&mut sums, vec![Part::Totals(totals, top)], width).await?;
        }
        for time in items {
            let (question, during) = (self.question.clone(), time.clone());
            let find = async move |tx: Tx| {
                let selection = &question.selection;
                require_items(&tx, selection, &during).await?;
                journal::during(&tx, selection.tenant_id.as_ref(), &during).await
            };
            let mut unread = scan(&self.call, find).await?;
            while !unread.0.is_empty() {
                // As many at once as the store lets one caller.
                let parts = [(); 2].map(|()| unread.take(SortDirection::Ascending));
                let parts = parts.into_iter().filter(|it| !it.is_empty());
                let parts = Vec::from_iter(parts.map(|it| Part::Items(time.clone(), it)));
                self.gather(&mut sums, parts, width).await?;
            }
        }
        let rows = sums.into_iter().filter(|(_, figures)| *figures != UsageFigures::default());
        Ok(rows.map(|(groups, figures)| UsageRow { groups, figures }).collect())
    }

    async fn read(&self, part: Part, limit: usize, width: Width) -> Result<Vec<UsageRow>> {
        let question = self.question.clone();
        let read = async move |tx: Tx| match part {
            Part::Totals(spans, top) => {
                question.sum_totals(&tx, &spans, (top.unwrap_or(limit), top.is_some()), width).await
            }
            Part::Items(time, stretches) => {
                question.sum_items(&tx, (&time, &stretches), limit, width).await
            }
        };
        scan(&self.call, read).await
    }

    /// Adds the parts' rows. They are read again if there are more than there was room for.
    async fn gather(&mut self, sums: &mut Sums, parts: Vec<Part>, width: Width) -> Result<()> {
        let rows = loop {
            let limit = self.text.most_rows_at_once().min(MOST_ROWS) + 1;
            let reads = Vec::from_iter(parts.iter().map(|it| self.read(it.clone(), limit, width)));
            let rows = Vec::from_iter(try_join_all(reads).await?.into_iter().flatten());
            if rows.len() + sums.len() < limit || limit > MOST_ROWS {
                break rows;
            }
            self.text.make_room_for_many_rows()?;
        };
        for UsageRow { groups, figures } in rows {
            let sum = sums.entry(groups).or_default();
            sum.iter_mut().zip(figures).for_each(|(sum, figure)| *sum += figure);
        }
        if sums.len() > self.top.map_or(self.rows_left, |_| MOST_ROWS) {
            let problem = format!("gives more than {MOST_ROWS} rows; narrow it with from and to");
            return Err(ApiError::invalid("query", problem).into());
        }
        Ok(())
    }
}
