//! Adding up the usage totals.

use std::ops::Range;

use cyclesd_protocol::admin::{Grouping, UsageFigures, UsageReport, UsageRow};
use cyclesd_protocol::{DAY_MS, HOUR_MS, ScopeFilter, Unit};

use crate::{FromRow, FromValue, Result, Row, ToValue, Tx, Value};

/// Whose spend is asked about.
#[derive(Clone, Debug)]
pub struct Selection {
    pub tenant_id: Option<String>,
    pub unit: Option<Unit>,
    pub filters: [ScopeFilter; 2],
}

impl Selection {
    /// A condition on `usage_totals`, and its parameters from `?1` on.
    fn condition(&self) -> (String, Vec<Value<'_>>) {
        let (mut sql, mut params) = ("TRUE".to_owned(), Vec::new());
        let tenant = self.tenant_id.as_deref().map(|id| ("tenant_id", vec![id]));
        let unit = self.unit.map(|unit| ("unit", vec![unit.as_str()]));
        let levels = self.filters.iter().flat_map(ScopeFilter::restrictions);
        let levels = levels.map(|(level, names)| (column(level.as_str()), names));
        for (column, names) in tenant.into_iter().chain(unit).chain(levels) {
            let numbers = (params.len() + 1..).take(names.len()).map(|it| format!("?{it}"));
            sql += &format!(" AND {column} IN ({})", numbers.collect::<Vec<_>>().join(", "));
            params.extend(names.into_iter().map(str::to_value));
        }
        (sql, params)
    }
}

fn column(name: &str) -> &str {
    if name == "tenant" { "tenant_id" } else { name }
}

/// The start of the first UTC day on which the tenant, or anyone, spent.
pub async fn first_day(tx: &Tx, tenant_id: Option<&str>) -> Result<Option<i64>> {
    let everything =
        Selection { tenant_id: tenant_id.map(Into::into), unit: None, filters: <_>::default() };
    let (condition, params) = everything.condition();
    let sql =
        format!("SELECT min(start_ms) FROM usage_totals WHERE span_ms = {DAY_MS} AND {condition}");
    Ok(tx.query(&sql, &params).await?.remove(0))
}

/// When the oldest reservation or event behind these hours' totals was made.
pub(crate) async fn earliest_ms(
    tx: &Tx,
    selection: &Selection,
    hours: &Range<i64>,
) -> Result<Option<i64>> {
    if hours.is_empty() {
        return Ok(None);
    }
    let (condition, mut params) = selection.condition();
    let sql = format!("SELECT min(earliest_ms) FROM {}", covering(hours, &condition, &mut params));
    Ok(tx.query_once(&sql, &params).await?.remove(0))
}

/// The rows that cover the hours once: whole days where they fit, and hours at the edges.
fn covering(hours: &Range<i64>, condition: &str, params: &mut Vec<Value<'_>>) -> String {
    let first_day = (hours.start + (-hours.start).rem_euclid(DAY_MS)).min(hours.end);
    let last_day = (hours.end - hours.end.rem_euclid(DAY_MS)).max(first_day);
    let parts = [
        (HOUR_MS, hours.start..first_day),
        (DAY_MS, first_day..last_day),
        (HOUR_MS, last_day..hours.end),
    ];
    let selects = parts.into_iter().filter(|(_, part)| !part.is_empty()).map(|(span_ms, part)| {
        params.extend([part.start, part.end].map(|ms| Value::Int(Some(ms))));
        format!(
            "SELECT * FROM usage_totals WHERE {condition} AND span_ms = {span_ms}
             AND start_ms >= ?{} AND start_ms < ?{}",
            params.len() - 1,
            params.len()
        )
    });
    format!("({}) totals", selects.collect::<Vec<_>>().join(" UNION ALL "))
}

#[derive(Clone, Copy)]
pub enum Width {
    /// Faster, and a fault if a sum overflows.
    Bits64,
    /// Sums each half of the amounts apart.
    Bits128,
}

/// The rows of a range of whole hours, which may not be empty: the `top`, or else up to `limit`.
pub async fn sums(
    tx: &Tx,
    selection: &Selection,
    groupings: &[Grouping],
    hours: &Range<i64>,
    top: Option<i64>,
    limit: usize,
    width: Width,
) -> Result<Vec<UsageRow>> {
    let halves = |it| match width {
        Width::Bits64 => ["0".into(), format!("sum({it})")],
        Width::Bits128 => [format!("sum({it} >> 32)"), format!("sum({it} & 4294967295)")],
    };
    let is_positive = |it| halves(it).map(|half| format!("{half} > 0")).join(" OR ");
    let has_spend = ["count", "uncharged"].map(is_positive).join(" OR ");
    let halves = UsageReport::FIGURES.into_iter().flat_map(halves);
    let groups: Vec<_> = groupings.iter().map(|it| column(it.as_str())).collect();
    let columns = halves
        .map(|half| format!("CAST({half} AS BIGINT)"))
        .chain(groups.iter().map(|&it| it.into()));
    let (columns, groups) = (columns.collect::<Vec<String>>().join(", "), groups.join(", "));
    let largest_first = top.map_or("", |_| "sum(CAST(charged AS DOUBLE PRECISION)) DESC, ");
    let (grouped, ordered) = match groupings {
        [] => Default::default(),
        _ => (format!("GROUP BY {groups}"), format!("ORDER BY {largest_first}{groups}")),
    };
    let limit = top.unwrap_or(limit as i64);
    let (condition, mut params) = selection.condition();
    let sql = format!(
        "SELECT {columns} FROM {} {grouped} HAVING {has_spend} {ordered} LIMIT {limit}",
        covering(hours, &condition, &mut params)
    );
    tx.query_once(&sql, &params).await
}

impl FromRow for UsageRow {
    fn from_row(row: &mut Row<'_>) -> Result<Self> {
        let mut figures = UsageFigures::default();
        for figure in &mut figures {
            let (high, low): (i64, i64) = (row.read("usage total")?, row.read("usage total")?);
            *figure = (i128::from(high) << 32) + i128::from(low);
        }
        let names = row.rest().into_iter().map(String::from_value);
        Ok(Self { groups: names.map(|it| it.filter(|name| !name.is_empty())).collect(), figures })
    }
}
