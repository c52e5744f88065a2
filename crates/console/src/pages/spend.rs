//! Spend from the usage totals, in which each charge counts once however many budgets it touched.

use std::collections::BTreeMap;
use std::iter::successors;

use cyclesd_client::Call;
use cyclesd_protocol::admin::*;
use cyclesd_protocol::{DAY_MS, Int, SortDirection, Subject, SubjectQuery, Unit, Zone};
use maud::{Markup, html};
use serde_json::Value;

use super::allowances;
use super::period::{self, Period};
use crate::api::{Problem, Result};
use crate::session::Session;
use crate::ui::{self, Field, card, chart, fields, one_of, show, stat, time, window};

/// The dimension that names an end user, by convention.
const END_USER: &str = "user";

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
pub(crate) fn capped(sum: i128) -> i64 {
    sum.try_into().unwrap_or(i64::MAX)
}

/// What narrows a report and its line items alike.
pub(super) fn filters() -> Vec<Field> {
    let unit = fields! { [SpendQuery] unit: "Unit", one_of(Unit::ALL), required; };
    let rest = fields! { [SpendQuery]
        action_name: "Model or tool", Text;
        action_kind: "Action kind", Text;
        without: "Fields left out", Text;
    };
    [unit, window(), level_filters(), rest, dimension_filter()].concat()
}

fn dimension_filter() -> Vec<Field> {
    fields! { [SpendQuery] dimensions: "Dimensions, as name=value", Pairs; }
}

/// The session whose query asks only for the spend that has `value` in the field `by`.
pub(super) fn narrowed(session: &Session, by: &Grouping, value: Option<&str>) -> Session {
    let extended = |name, separator, more: String| {
        let text = format!("{}{separator}{more}", session.param(name));
        session.with(&[(name, text.trim_start_matches(separator))])
    };
    match (by, value) {
        (_, None) => extended("without", ',', by.to_string()),
        (Grouping::Tenant, Some(tenant)) if session.is_admin() => {
            session.with(&[("tenant_id", tenant)])
        }
        (Grouping::Dimension(key), Some(_))
            if dimensions(session).is_ok_and(|it| it.0.contains_key(key)) =>
        {
            session.clone()
        }
        (Grouping::Dimension(key), Some(value)) => {
            extended("dimensions", '\n', ui::pair(key, value))
        }
        (_, Some(value)) => session.with(&[(&by.to_string(), value)]),
    }
}

fn dimensions(session: &Session) -> Result<DimensionFilters> {
    let typed = ui::read(&dimension_filter(), &session.query, None, &session.zone)?;
    let named = show::members(&typed["dimensions"])
        .map(|(key, it)| (format!("dimensions.{key}"), it.clone()));
    ui::typed(&Value::Object(named.collect())).map_err(|it| Problem::at("dimensions", it.message))
}

/// The unit to show unless the visitor names one, of those in which `rows` have spend.
pub(super) fn first_unit(rows: &[UsageTotal]) -> Option<Unit> {
    Unit::ALL.iter().copied().find(|&unit| rows.iter().any(|row| row.unit == Some(unit)))
}

/// One unit's spend in a period. A figure and its details are both read through one of these.
pub(super) struct Spend<'a> {
    pub session: &'a Session,
    pub subject: SubjectQuery,
    /// By action and dimension.
    pub filter: SpendQuery,
    pub unit: Unit,
    pub period: Period,
}

impl<'a> Spend<'a> {
    /// What the page's query asks for. Unless it names a unit, that is the first with any spend.
    pub async fn asked(session: &'a Session) -> Result<Self> {
        let mut spend = Self::in_dollars_by_default(session)?;
        if spend.filter.unit.is_none() {
            spend.unit = first_unit(&spend.by_unit(&[]).await?).unwrap_or(spend.unit);
        }
        Ok(spend)
    }

    pub fn in_dollars_by_default(session: &'a Session) -> Result<Self> {
        let filter = SpendQuery { dimensions: dimensions(session)?, ..session.asked()? };
        let unit = filter.unit.unwrap_or(Unit::UsdMicrocents);
        Ok(Self {
            session,
            subject: session.asked()?,
            filter,
            unit,
            period: period::asked(session)?,
        })
    }

    fn query(&self, unit: Option<Unit>) -> SpendQuery {
        let (from, to) = (Some(self.period.start), Some(self.period.end));
        SpendQuery { unit, from, to, ..self.filter.clone() }
    }

    /// A row for each unit and group.
    pub async fn by_unit(&self, by: &[Grouping]) -> Result<Vec<UsageTotal>> {
        let group_by = (!by.is_empty()).then(|| GroupBy(by.into()));
        self.in_every_unit(ReportQuery { group_by, ..Default::default() }).await
    }

    pub async fn in_every_unit(&self, report: ReportQuery) -> Result<Vec<UsageTotal>> {
        Ok(self.session.api.usage(&self.subject, &self.query(None), &report).await?.rows)
    }

    /// Newest first.
    pub fn line_items(&self, unit: Option<Unit>) -> Call<ChargeList> {
        let newest = ChargeQuery { id: None, sort_dir: Some(SortDirection::Descending) };
        self.session.api.charges(&self.subject, &self.query(unit), &newest)
    }

    /// The API has no list of them. These are the end user's, those that allowances name, and
    /// those of the latest line items in any unit. It fails if the period's items are not kept.
    pub async fn dimensions(&self) -> Result<Vec<Grouping>> {
        let items = self.line_items(None).first(100).await?;
        let rules = allowances::readable(self.session, 100).await?;
        let named = rules.iter().flat_map(|it| it.rule.per.iter().chain(it.rule.conditions.keys()));
        let of_key = |key: &str| key.parse().ok().map(Grouping::Dimension);
        let seen = items.iter().flat_map(|it| it.dimensions.keys()).filter_map(|key| of_key(key));
        let mut dimensions = Vec::from_iter(of_key(END_USER));
        for by in named.cloned().map(Grouping::from).chain(seen) {
            if matches!(by, Grouping::Dimension(_)) && !dimensions.contains(&by) {
                dimensions.push(by);
            }
        }
        Ok(dimensions)
    }

    pub async fn rows(&self, report: ReportQuery) -> Result<Vec<UsageTotal>> {
        Ok(self.session.api.usage(&self.subject, &self.query(Some(self.unit)), &report).await?.rows)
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
            totals.rows.iter().filter_map(|row| Some((row.bucket?, capped(row.cost())))).collect();
        let first = period::around(session, bucket, period.start.0);
        let next = |it: &Period| Some(period::around(session, bucket, it.end.0));
        let format = if bucket == Bucket::Hour { "%H:%M" } else { "%b %-d" };
        let column = |it: Period| {
            (time::written(it.start.0, &session.zone, format), costs.range(it).map(|it| it.1).sum())
        };
        let buckets = successors(Some(first), next).take_while(|it| it.start < period.end);
        let none = match totals.is_empty() {
            true => "Nothing was spent in this time.",
            false => "The cost comes to zero throughout this time.",
        };
        let columns = chart::columns(self.unit, &buckets.map(column).collect::<Vec<_>>(), none);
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
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn of(&self, figure: fn(&UsageTotal) -> i128) -> i64 {
        capped(self.rows.iter().map(figure).sum())
    }

    /// The real cost under `label`, the part that no budget has booked, and what may come on top.
    pub fn headlines(&self, label: &str) -> Markup {
        let sum = |figure| show::sum(self.unit, self.of(figure));
        let calls = match self.of(|it| it.count) {
            0 if self.of(|it| it.uncharged) > 0 => "by refused calls".into(),
            count => format!("by {}", show::counted(count as usize, "call")),
        };
        html! {
            (stat(label, sum(UsageTotal::cost), calls))
            (stat("Uncharged", sum(|it| it.uncharged), "of that, on no budget"))
            (stat("Unsettled", sum(|it| it.unsettled), "more, never committed"))
        }
    }
}
