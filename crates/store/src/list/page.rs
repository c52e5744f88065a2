//! Reading a list a page at a time, with keyset cursors.

use std::mem::discriminant;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cyclesd_protocol::{ApiError, Page, PageRequest, RawJson, SortDirection};
use sha2::{Digest, Sha256};

use super::List;
use crate::record::Record;
use crate::{FromRow, Result, Row, ToValue, Tx, Value};

/// Columns that hold a caller's JSON object, which may be as large as a request's body.
const BULKY_COLUMNS: [&str; 3] = ["metadata", "caps", "data"];

/// A page ends early when its bulky column would pass this size.
const PAGE_BYTES: i64 = 4 << 20;

/// An expression to sort by, which is never NULL.
#[derive(Clone)]
pub(crate) struct SortKey {
    sql: &'static str,
    kind: Value<'static>,
}

impl SortKey {
    pub const fn of<T: ToValue + ?Sized>(sql: &'static str) -> Self {
        Self { sql, kind: T::NULL }
    }

    fn accepts(&self, value: &Value<'_>) -> bool {
        let has_nul = matches!(value, Value::Text(Some(text)) if text.contains('\0'));
        discriminant(value) == discriminant(&self.kind) && !has_nul
    }
}

impl<R: Record> List<R> {
    /// The next page in the order of `keys`, which together must identify a row.
    pub async fn page(
        mut self,
        tx: &Tx,
        keys: impl IntoIterator<Item = SortKey>,
        direction: SortDirection,
        page: &PageRequest,
    ) -> Result<Page<R>> {
        let keys = &keys.into_iter().collect::<Vec<_>>();
        let key_list = keys.iter().map(|key| key.sql).collect::<Vec<_>>().join(", ");
        let fixed = &self.params[self.moving..];
        let query = RawJson::of(&(self.source(), fixed, &key_list, direction));
        let query_digest = BASE64_URL_SAFE_NO_PAD.encode(&Sha256::digest(query.as_str())[..9]);
        match self.candidates.take() {
            Some((_, ids)) if ids.is_empty() => _ = self.require("FALSE"),
            Some((id, ids)) => _ = self.among(&format!("{id} IN"), &ids),
            None => {}
        }
        if let Some(cursor) = &page.cursor {
            let last = read_cursor(cursor, &query_digest, keys)?;
            let last: Vec<_> = last.into_iter().map(|value| self.bind(value)).collect();
            let beyond = if direction == SortDirection::Ascending { ">" } else { "<" };
            self.require(format!("({key_list}) {beyond} ({})", last.join(", ")));
        }
        // The keys are ordered by position, since one may also be among the record's columns.
        let positions = (R::COLUMNS.len() + 2..).take(keys.len());
        let order: Vec<_> = positions.map(|position| format!("{position} {direction}")).collect();
        let rest = format!("{key_list} {} ORDER BY {}", self.source(), order.join(", "));
        let (mut rows, limit) = self.fetch(tx, &rest, page.limit).await?;
        let has_more = rows.len() > limit;
        rows.truncate(limit);
        let next_cursor = rows.last().filter(|_| has_more).map(|(_, (_, Position(last)))| {
            BASE64_URL_SAFE_NO_PAD.encode(RawJson::of(&(&query_digest, last)).as_str())
        });
        Ok(Page { items: rows.into_iter().map(|(row, _)| row).collect(), next_cursor })
    }

    /// Reads a page and one row more. Returns the limit too, lowered if the rows are too bulky.
    ///
    /// The first query leaves out each value that exceeds its share of a page, and usually there is
    /// none. So neither the store nor this process ever holds much more than a page's bytes.
    async fn fetch(&self, tx: &Tx, rest: &str, limit: usize) -> Result<(Vec<Found<R>>, usize)> {
        let read = |columns: &str, size: &str, limit: usize| {
            let sql = format!("SELECT {columns}, CAST({size} AS BIGINT), {rest} LIMIT {limit} + 1");
            tx.query_once::<Found<R>>(&sql, &self.params)
        };
        let whole = R::COLUMNS.join(", ");
        let Some(bulky) = R::COLUMNS.iter().find(|column| BULKY_COLUMNS.contains(column)) else {
            return Ok((read(&whole, "0", limit).await?, limit));
        };
        let size = format!("coalesce(octet_length({bulky}), 0)");
        let share = PAGE_BYTES / limit as i64;
        let capped = format!("CASE WHEN {size} > {share} THEN '{{}}' ELSE {bulky} END");
        let rows = read(&R::columns_with(bulky, &capped), &size, limit).await?;

        let sizes = || rows.iter().take(limit).map(|(_, (size, _))| *size);
        if sizes().all(|size| size <= share) {
            return Ok((rows, limit));
        }
        let fits = |&count: &usize| sizes().take(count).sum::<i64>() <= PAGE_BYTES;
        let limit = (1..=sizes().count()).take_while(fits).last().unwrap_or(1);
        Ok((read(&whole, &size, limit).await?, limit))
    }
}

/// A record, the size of its bulky column, and its sort values.
type Found<R> = (R, (i64, Position));

struct Position(Vec<Value<'static>>);

impl FromRow for Position {
    fn from_row(row: &mut Row<'_>) -> Result<Self> {
        Ok(Self(row.rest()))
    }
}

fn read_cursor(cursor: &str, query_digest: &str, keys: &[SortKey]) -> Result<Vec<Value<'static>>> {
    let json = BASE64_URL_SAFE_NO_PAD.decode(cursor).unwrap_or_default();
    let refuse = |problem| Err(ApiError::invalid("cursor", problem).into());
    let fits = |(key, value): (&SortKey, _)| key.accepts(value);
    match serde_json::from_slice::<(String, Vec<Value<'static>>)>(&json) {
        Ok((digest, _)) if digest != query_digest => {
            refuse("belongs to a list with other filters or another sort")
        }
        Ok((_, last)) if last.len() == keys.len() && keys.iter().zip(&last).all(fits) => Ok(last),
        _ => refuse("must be the next_cursor of an earlier page"),
    }
}
