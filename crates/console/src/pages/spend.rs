//! Spend from the usage totals, in which each charge counts once however many budgets it touched.

use std::collections::BTreeMap;
use std::iter::successors;

use cyclesd_protocol::admin::{Bucket, GroupBy, Grouping, ReportQuery, SpendQuery, UsageTotal};
use cyclesd_protocol::{DAY_MS, Int, Subject, SubjectQuery, Unit, Zone};
use maud::{Markup, html};

use super::period::{self, Period};
use crate::api::Result;
use crate::session::Session;
use crate::ui::{Field, card, chart, fields, show, stat, time};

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

/// What the calls really cost, whether or not a budget had room for it.
pub(super) fn cost(total: &UsageTotal) -> i128 {
    total.charged + total.uncharged
}

/// One unit's spend in a period. A figure and its details are both read through one of these.
pub(super) struct Spend<'a> {
    pub session: &'a Session,
    pub subject: SubjectQuery,
    pub unit: Unit,
    pub period: Period,
}

impl<'a> Spend<'a> {
    /// What the page's query asks for. Unless it names a unit, that is the first with any spend.
    pub async fn asked(session: &'a Session) -> Result<Self> {
        let (subject, period) = (session.asked()?, period::asked(session)?);
        let mut spend = Self { session, subject, unit: Unit::UsdMicrocents, period };
        if let Some(unit) = session.asked::<SpendQuery>()?.unit {
            return Ok(Self { unit, ..spend });
        }
        let any_unit = SpendQuery { unit: None, ..spend.query() };
        let rows =
            session.api.usage(&spend.subject, &any_unit, &ReportQuery::default()).await?.rows;
        let is_used = |unit: &&Unit| rows.iter().any(|row| row.unit == Some(**unit));
        spend.unit = *Unit::ALL.iter().find(is_used).unwrap_or(&spend.unit);
        Ok(spend)
    }

    pub fn query(&self) -> SpendQuery {
        let (from, to) = (Some(self.period.start), Some(self.period.end));
        SpendQuery { unit: Some(self.unit), from, to, ..Default::default() }
    }

    pub async fn rows(&self, report: ReportQuery) -> Result<Vec<UsageTotal>> {
        Ok(self.session.api.usage(&self.subject, &self.query(), &report).await?.rows)
    }

    pub async fn total(&self) -> Result<Totals> {
        Ok(Totals { unit: self.unit, rows: self.rows(ReportQuery::default()).await? })
    }

    /// The groups that spent most, in that order.
    pub async fn top(&self, by: &[Grouping], most: usize) -> Result<Vec<UsageTotal>> {
        let (group_by, top) = (Some(GroupBy(by.into())), Int::new(most as i64));
        self.rows(ReportQuery { group_by, top, ..Default::default() }).await
    }

    fn bucket(&self) -> Bucket {
        match (self.period.end.0 - self.period.start.0) / DAY_MS {
            ..3 => Bucket::Hour,
            3..200 => Bucket::Day,
            _ => Bucket::Week,
        }
    }

    pub async fn over_time(&self) -> Result<Totals> {
        let time_zone = Some(Zone::Known(self.session.zone.clone()));
        let report = ReportQuery { bucket: Some(self.bucket()), time_zone, ..Default::default() };
        Ok(Totals { unit: self.unit, rows: self.rows(report).await? })
    }

    /// A card of what [`Self::over_time`] gave, with a column for each bucket, idle ones too.
    pub fn chart(&self, totals: &Totals, aside: Markup) -> Markup {
        let (Self { session, period, .. }, bucket) = (self, self.bucket());
        let costs: BTreeMap<_, _> =
            totals.rows.iter().filter_map(|row| Some((row.bucket?, capped(cost(row))))).collect();
        let first = period::around(session, bucket, period.start.0);
        let next = |it: &Period| Some(period::around(session, bucket, it.end.0));
        let format = if bucket == Bucket::Hour { "%H:%M" } else { "%b %-d" };
        let column = |it: Period| {
            (time::written(it.start.0, &session.zone, format), costs.range(it).map(|it| it.1).sum())
        };
        let buckets = successors(Some(first), next).take_while(|it| it.start < period.end);
        let columns = chart::columns(self.unit, &buckets.map(column).collect::<Vec<_>>());
        let aside = html! { (session.zone.iana_name().unwrap_or_default()) (aside) };
        card(&format!("Spend by {bucket}"), aside, columns)
    }
}

/// Rows that make up all of a [`Spend`].
pub(super) struct Totals {
    unit: Unit,
    rows: Vec<UsageTotal>,
}

impl Totals {
    pub fn of(&self, figure: fn(&UsageTotal) -> i128) -> i64 {
        capped(self.rows.iter().map(figure).sum())
    }

    /// The real cost under `label`, and the part of it that no budget has booked.
    pub fn headlines(&self, label: &str) -> Markup {
        let sum = |figure| show::sum(self.unit, self.of(figure));
        let calls = format!("by {}", show::counted(self.of(|it| it.count) as usize, "call"));
        html! {
            (stat(label, sum(cost), calls))
            (stat("Uncharged", sum(|it| it.uncharged), "of that, had no room in a budget"))
        }
    }
}
