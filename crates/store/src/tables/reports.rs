//! Adding up totals and line items.

use std::ops::Range;

use cyclesd_protocol::admin::{ChargeKind, Grouping, UsageFigures, UsageReport, UsageRow};
use cyclesd_protocol::{DAY_MS, HOUR_MS};
use futures_util::future::try_join_all;

use crate::journal::{self, Stretch};
use crate::line_items::kind_letter;
use crate::selection::{Selection, Source, Statement};
use crate::usage::{QUARTER_MS, TOO_LARGE};
use crate::{FromRow, FromValue, Result, Row, Rows, Tx};

/// What is added up, and in which groups.
#[derive(Clone, Debug)]
pub struct Question {
    pub selection: Selection,
    pub groupings: Vec<Grouping>,
}

/// A stretch of time, divided by where its sums come from.
#[derive(Debug, Default)]
pub struct Plan {
    /// Each with the span of its totals.
    pub totals: Vec<(i64, Range<i64>)>,
    pub items: Vec<Range<i64>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Width {
    /// Faster, and a fault if a sum overflows.
    Bits64,
    /// Sums each half of the amounts apart.
    Bits128,
}

/// The first and the last UTC day on which the tenant, or anyone, had a line item.
pub async fn days(tx: &Tx, tenant_id: Option<&String>) -> Result<Range<i64>> {
    let mut statement = Statement::on(tx, Source::Totals);
    let days = format!(
        "FROM usage_totals WHERE span_ms = {DAY_MS} AND {}",
        statement.of_tenant(tenant_id)
    );
    let sql = format!("SELECT (SELECT min(start_ms) {days}), (SELECT max(start_ms) {days})");
    let (first, last) = tx.query::<(Option<i64>, Option<i64>)>(&sql, &statement.params).await?[0];
    Ok(first.zip(last).map_or(0..0, |(first, last)| first..last + DAY_MS))
}

impl Question {
    /// Uses the longest totals that fit, and line items for the rest. Quarters of an hour are kept
    /// only as long as those.
    pub fn plan(&self, time: Range<i64>, items_since_ms: i64) -> Plan {
        let filters = self.selection.fields.iter().map(|(field, _)| field);
        let mut fields = self.groupings.iter().chain(filters);
        let spans: &[i64] = if fields.clone().any(|it| matches!(it, Grouping::Dimension(_))) {
            &[]
        } else if time.start >= items_since_ms
            && fields.all(|it| matches!(it, Grouping::Tenant | Grouping::Unit))
        {
            &[DAY_MS, QUARTER_MS]
        } else {
            &[DAY_MS, HOUR_MS]
        };
        let mut plan = Plan::default();
        plan.divide(time, spans);
        plan
    }

    /// Up to `limit` groups: the costliest if they are `ranked`.
    pub fn sum_totals(
        &self,
        tx: &Tx,
        parts: &[(i64, Range<i64>)],
        (limit, ranked): (usize, bool),
        width: Width,
    ) -> Rows<UsageRow> {
        tx.group_by_hashing();
        let mut statement = Statement::on(tx, Source::Totals);
        let tenant = statement.of_tenant(self.selection.tenant_id.as_ref());
        let condition = statement.condition(&self.selection);
        let select = |(span_ms, part): &(i64, Range<i64>)| {
            let [start, end] = [part.start, part.end].map(|it| statement.bind(it));
            format!(
                "SELECT * FROM usage_totals WHERE {tenant} AND span_ms = {span_ms}
                 AND start_ms >= {start} AND start_ms < {end} AND {condition}"
            )
        };
        let selects: Vec<_> = parts.iter().map(select).collect();
        let source = format!("FROM ({}) totals", selects.join(" UNION ALL "));
        let sql = self.sums(&mut statement, &source, "count", width);
        let order = match ranked && !self.groupings.is_empty() {
            true => format!(
                "ORDER BY sum(CAST(charged AS DOUBLE PRECISION) + uncharged) DESC, {}",
                self.positions()
            ),
            false => String::new(),
        };
        tx.query_once(&format!("{sql} {order} LIMIT {limit}"), &statement.params)
    }

    /// Up to `limit` groups of each stretch.
    pub async fn sum_items(
        &self,
        tx: &Tx,
        (time, stretches): (&Range<i64>, &[Stretch]),
        limit: usize,
        width: Width,
    ) -> Result<Vec<UsageRow>> {
        tx.group_by_hashing();
        let [commit, event] = [ChargeKind::Commit, ChargeKind::Event].map(kind_letter);
        let count =
            format!("(CASE WHEN kind IN ('{commit}', '{event}') THEN CAST(1 AS BIGINT) END)");
        let sum = |stretch| {
            let mut statement = Statement::on(tx, Source::Items);
            let source = journal::within(&mut statement, &self.selection, time, stretch);
            let sql = self.sums(&mut statement, &source, &count, width);
            tx.query_once::<UsageRow>(&format!("{sql} LIMIT {limit}"), &statement.params)
        };
        let sums = try_join_all(Vec::from_iter(stretches.iter().map(sum))).await?;
        Ok(sums.into_iter().flatten().collect())
    }

    fn sums(
        &self,
        statement: &mut Statement<'_>,
        source: &str,
        count: &str,
        width: Width,
    ) -> String {
        let halves = |name| match (if name == "count" { count } else { name }, width) {
            (it, Width::Bits64) => ["0".into(), format!("sum({it})")],
            (it, Width::Bits128) => [format!("sum({it} >> 32)"), format!("sum({it} & 4294967295)")],
        };
        let halves = UsageReport::FIGURES.into_iter().flat_map(halves);
        let figures = halves.map(|half| format!("CAST({half} AS BIGINT)"));
        let groups = self.groupings.iter().map(|it| statement.field(it));
        let columns = figures.chain(groups).collect::<Vec<_>>().join(", ");
        match &*self.groupings {
            [] => format!("SELECT {columns} {source}"),
            _ => format!("SELECT {columns} {source} GROUP BY {}", self.positions()),
        }
    }

    /// Those of the groups among the columns.
    fn positions(&self) -> String {
        let positions = (2 * UsageReport::FIGURES.len() + 1..).take(self.groupings.len());
        positions.map(|it| it.to_string()).collect::<Vec<_>>().join(", ")
    }
}

impl Plan {
    fn divide(&mut self, time: Range<i64>, spans: &[i64]) {
        let Some((&span_ms, finer)) = spans.split_first() else {
            return self.items.extend((!time.is_empty()).then_some(time));
        };
        let start = time.start + (-time.start).rem_euclid(span_ms);
        let end = time.end - time.end.rem_euclid(span_ms);
        if start >= end {
            return self.divide(time, finer);
        }
        self.totals.push((span_ms, start..end));
        self.divide(time.start..start, finer);
        self.divide(end..time.end, finer);
    }
}

/// Whether the sum may include a total that has stopped counting.
pub fn is_inexact(row: &UsageRow) -> bool {
    row.figures.iter().any(|&figure| figure >= TOO_LARGE.into())
}

impl FromRow for UsageRow {
    fn from_row(row: &mut Row<'_>) -> Result<Self> {
        let mut figures = UsageFigures::default();
        for figure in &mut figures {
            let mut half = || row.read::<Option<i64>>("sum").map(|it| i128::from(it.unwrap_or(0)));
            *figure = (half()? << 32) + half()?;
        }
        let names = row.rest().into_iter().map(String::from_value);
        Ok(Self { groups: names.map(|it| it.filter(|name| !name.is_empty())).collect(), figures })
    }
}
