//! Spend from the usage totals, in which each charge counts once however many budgets it touched.

use std::collections::BTreeMap;

use cyclesd_protocol::{DAY_MS, HOUR_MS, Timestamp, Unit};
use maud::Markup;
use serde_json::Value;

use crate::api::{Problem, Result};
use crate::json::Members;
use crate::link::link;
use crate::session::Session;
use crate::ui::{Field, Kind, chart, field, time};

pub(super) const API: &str = "/v1/x-cyclesd/usage";

const WEEK_MS: i64 = 7 * DAY_MS;
const FIRST_MONDAY_MS: i64 = 4 * DAY_MS;

pub(super) fn level_filters() -> Vec<Field> {
    let levels = [
        ("agent", "Agent"),
        ("workspace", "Workspace"),
        ("app", "App"),
        ("workflow", "Workflow"),
        ("toolset", "Toolset"),
    ];
    levels.map(|(name, label)| field(name, label, Kind::Text)).into()
}

/// The start of the hour that began `hours` before this one.
pub(super) fn hours_ago(session: &Session, hours: i64) -> i64 {
    (session.now_ms / HOUR_MS - hours) * HOUR_MS
}

/// One unit's spend in a window.
pub(super) struct Spend<'a> {
    session: &'a Session,
    pub unit: Unit,
    from_ms: i64,
    /// Exclusive.
    to_ms: i64,
    pub address: String,
}

impl<'a> Spend<'a> {
    pub fn since(session: &'a Session, unit: Unit, from_ms: i64) -> Self {
        let source = link(API, &[("tenant", session.tenant())]);
        Self::between(session, &source, unit, from_ms, session.now_ms + 1)
    }

    /// `source` is the API's path with any filters.
    pub fn between(
        session: &'a Session,
        source: &str,
        unit: Unit,
        from_ms: i64,
        to_ms: i64,
    ) -> Self {
        let [from, to] = [from_ms, to_ms].map(|ms| Timestamp(ms).to_string());
        let address = link(source, &[("unit", unit.as_str()), ("from", &from), ("to", &to)]);
        Self { session, unit, from_ms, to_ms, address }
    }

    /// The groups that spent most, in that order.
    pub async fn top(&self, group_by: &str, most: usize) -> Result<Vec<Value>> {
        let params = [("group_by", group_by), ("top", &most.to_string())];
        let mut rows = self.session.api.items(&self.address, &params).await?;
        rows.iter_mut().for_each(|row| row["unit"] = self.unit.as_str().into());
        Ok(rows)
    }

    pub async fn over_time(&self) -> Result<Series> {
        let (bucket, size_ms) = match (self.to_ms - self.from_ms) / DAY_MS {
            ..3 => ("hour", HOUR_MS),
            3..200 => ("day", DAY_MS),
            200..3_700 => ("week", WEEK_MS),
            _ => return Err(Problem::invalid("A report covers at most ten years.")),
        };
        let rows = self.session.api.items(&self.address, &[("bucket", bucket)]).await?;
        let first_ms = self.from_ms - (self.from_ms - FIRST_MONDAY_MS).rem_euclid(size_ms);
        let mut buckets: BTreeMap<_, _> =
            (first_ms..self.to_ms).step_by(size_ms as usize).map(|at| (at, Value::Null)).collect();
        buckets.extend(rows.into_iter().filter_map(|row| Some((row.ms("bucket")?, row))));
        Ok(Series { unit: self.unit, bucket, buckets })
    }
}

pub(super) struct Series {
    unit: Unit,
    pub bucket: &'static str,
    /// Each bucket's start and its figures, with no gaps.
    buckets: BTreeMap<i64, Value>,
}

impl Series {
    pub fn total(&self, figure: &str) -> i64 {
        self.total_since(figure, i64::MIN)
    }

    pub fn total_since(&self, figure: &str, from_ms: i64) -> i64 {
        self.buckets.range(from_ms..).fold(0, |sum, (_, row)| sum.saturating_add(row.int(figure)))
    }

    pub fn chart(&self) -> Markup {
        let label = if self.bucket == "hour" { time::hour } else { time::day };
        let amounts = self.buckets.iter().map(|(at, row)| (label(*at), row.int("charged")));
        chart::columns(self.unit, &amounts.collect::<Vec<_>>())
    }
}
