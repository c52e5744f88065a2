//! Finding line items. Journals only grow, so a long search can be many short reads.

use std::collections::VecDeque;
use std::ops::Range;

use cyclesd_ledger::LineItem;
use cyclesd_protocol::admin::Grouping;
use cyclesd_protocol::{HOUR_MS, SortDirection};
use uuid::Uuid;

use crate::line_items::HAS_ID;
use crate::record::Record;
use crate::selection::{Selection, Source, Statement};
use crate::usage::QUARTER_MS;
use crate::{FromRow, Result, Row, Rows, Tx, params};

/// How many items one read passes over, well within its deadline. A query counts as some more.
const ITEMS_OF_A_READ: i64 = 250_000;
const ITEMS_OF_A_QUERY: i64 = 500;

/// A run of one tenant's items, with both its ends.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub tenant_id: String,
    pub first: i64,
    pub last: i64,
}

impl FromRow for Stretch {
    fn from_row(row: &mut Row<'_>) -> Result<Self> {
        Ok(Self { tenant_id: row.read("tenant")?, first: row.read("seq")?, last: row.read("seq")? })
    }
}

/// Stretches that have yet to be read, in the order of their tenants and their items.
#[derive(Clone, Debug)]
pub struct Stretches(pub VecDeque<Stretch>);

impl Stretches {
    /// Takes as many from one end as one read may pass over.
    pub fn take(&mut self, direction: SortDirection) -> Vec<Stretch> {
        let (mut taken, mut room) = (Vec::new(), ITEMS_OF_A_READ);
        let is_ascending = direction == SortDirection::Ascending;
        while room > 0
            && let Some(next) = if is_ascending { self.0.pop_front() } else { self.0.pop_back() }
        {
            let (length, mut part, mut rest) = (next.last - next.first + 1, next.clone(), next);
            if length > room && is_ascending {
                (part.last, rest.first) = (part.first + room - 1, part.first + room);
                self.0.push_front(rest);
            } else if length > room {
                (part.first, rest.last) = (part.last - room + 1, part.last - room);
                self.0.push_back(rest);
            }
            room -= length + ITEMS_OF_A_QUERY;
            taken.push(part);
        }
        taken
    }

    /// Drops an item and all that come before it in the `direction`.
    pub fn pass(&mut self, tenant_id: &str, seq: i64, direction: SortDirection) {
        let is_ascending = direction == SortDirection::Ascending;
        self.0.retain_mut(|it| {
            match (*it.tenant_id == *tenant_id, is_ascending) {
                (true, true) => it.first = it.first.max(seq.saturating_add(1)),
                (true, false) => it.last = it.last.min(seq.saturating_sub(1)),
                (false, _) => return (*it.tenant_id > *tenant_id) == is_ascending,
            }
            it.first <= it.last
        });
    }
}

/// For each tenant, or the one, a stretch that holds all its items of that time.
pub async fn during(tx: &Tx, tenant_id: Option<&String>, time: &Range<i64>) -> Result<Stretches> {
    let mut statement = Statement::on(tx, Source::Totals);
    let start = statement.bind(time.start - time.start.rem_euclid(QUARTER_MS));
    let sql = format!(
        "SELECT tenant_id, min(first_seq), max(last_seq) FROM usage_totals
         WHERE span_ms = {QUARTER_MS} AND start_ms >= {start} AND start_ms < {} AND {}
         GROUP BY tenant_id || '', tenant_id ORDER BY 1",
        statement.bind(time.end),
        statement.of_tenant(tenant_id)
    );
    Ok(Stretches(tx.query(&sql, &statement.params).await?.into()))
}

/// As [`during`] for all time, without reading a row for each quarter of an hour. A journal that has
/// no items left begins after its end.
pub async fn whole(tx: &Tx, tenant_id: Option<&String>) -> Result<Stretches> {
    let mut statement = Statement::on(tx, Source::Totals);
    let first = format!(
        "SELECT seq FROM line_items WHERE {} ORDER BY seq LIMIT 1",
        tx.in_journal("t.tenant_id")
    );
    let sql = format!(
        "SELECT tenant_id, coalesce(({first}), journal_length + 1), journal_length FROM tenants t
         WHERE journal_length > 0 AND {} ORDER BY 1",
        statement.of_tenant(tenant_id)
    );
    Ok(Stretches(tx.query(&sql, &statement.params).await?.into()))
}

pub async fn of_call(tx: &Tx, tenant_id: Option<&String>, id: Uuid) -> Result<Stretches> {
    let sql = format!("SELECT tenant_id, seq, seq FROM line_items WHERE {HAS_ID} ORDER BY 1, 2");
    let mut found: Vec<Stretch> = tx.query(&sql, params![id]).await?;
    found.retain(|it| tenant_id.is_none_or(|id| it.tenant_id == *id));
    Ok(Stretches(found.into()))
}

/// `FROM` and `WHERE` for the selected items of a stretch.
pub(crate) fn within(
    statement: &mut Statement<'_>,
    selection: &Selection,
    time: &Range<i64>,
    Stretch { tenant_id, first, last }: &Stretch,
) -> String {
    let [first, last, start, end] =
        [first, last, &time.start, &time.end].map(|it| statement.bind(it));
    format!(
        "FROM line_items WHERE {} AND seq BETWEEN {first} AND {last}
         AND at_ms >= {start} AND at_ms < {end} AND {}",
        statement.in_journal(tenant_id),
        statement.condition(selection)
    )
}

pub fn items(
    tx: &Tx,
    (selection, time): (&Selection, &Range<i64>),
    stretch: &Stretch,
    direction: SortDirection,
    limit: usize,
) -> Rows<LineItem> {
    let mut statement = Statement::on(tx, Source::Items);
    let source = within(&mut statement, selection, time, stretch);
    let (columns, limit) = (LineItem::COLUMNS.join(", "), statement.bind(limit as i64));
    let sql = format!("SELECT {columns} {source} ORDER BY seq {direction} LIMIT {limit}");
    tx.query_once(&sql, &statement.params)
}

/// From this whole hour on, every line item is still there.
pub async fn kept_since_ms(tx: &Tx) -> Result<i64> {
    Ok(tx.query("SELECT line_items_since_ms FROM system_state WHERE id = 1", &[]).await?[0])
}

/// Whether the hours that `time` touches had spend that may be selected.
pub async fn had_spend(tx: &Tx, selection: &Selection, time: &Range<i64>) -> Result<bool> {
    let (mut statement, mut selection) = (Statement::on(tx, Source::Totals), selection.clone());
    selection.fields.retain(|(field, _)| !matches!(field, Grouping::Dimension(_)));
    let start = statement.bind(time.start - time.start.rem_euclid(HOUR_MS));
    let sql = format!(
        "SELECT 1 FROM usage_totals
         WHERE span_ms = {HOUR_MS} AND start_ms >= {start} AND start_ms < {} AND {} AND {} LIMIT 1",
        statement.bind(time.end),
        statement.of_tenant(selection.tenant_id.as_ref()),
        statement.condition(&selection)
    );
    Ok(!tx.query_once::<i64>(&sql, &statement.params).await?.is_empty())
}
