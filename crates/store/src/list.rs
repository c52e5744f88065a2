//! Filtered lists with keyset cursors, for every table.

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::mem::discriminant;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cyclesd_protocol::admin::{AnyOf, Search};
use cyclesd_protocol::{
    ApiError, Page, PageRequest, RawJson, ScopeFilter, SortDirection, Timestamp,
};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::record::Record;
use crate::{FromRow, Result, Row, ToValue, Tx, Value};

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

/// The most rows that one bulk action changes.
pub const MOST_MATCHES: usize = 500;

/// Columns that hold a caller's JSON object, which may be as large as a request's body.
const BULKY_COLUMNS: [&str; 3] = ["metadata", "caps", "data"];

/// A page ends early when its bulky column would pass this size.
const PAGE_BYTES: i64 = 4 << 20;

pub struct Matches<R> {
    pub total: usize,
    /// Empty if `total` is above [`MOST_MATCHES`].
    pub rows: Vec<R>,
}

pub(crate) struct List<R> {
    conditions: Vec<String>,
    params: Vec<Value<'static>>,
    /// How many of the first parameters may differ from one page to the next.
    moving: usize,
    /// An id column, and ids that include every match. They are no part of the list's identity.
    candidates: Option<(&'static str, Vec<Uuid>)>,
    record: PhantomData<fn() -> R>,
}

impl<R: Record> List<R> {
    pub fn new() -> Self {
        let conditions = vec!["TRUE".into()];
        Self { conditions, params: Vec::new(), moving: 0, candidates: None, record: PhantomData }
    }

    /// A list whose conditions and sort keys may use `?1` for the time.
    pub fn as_of(now: Timestamp) -> Self {
        let conditions = vec!["?1 IS NOT NULL".into()];
        let params = vec![now.to_value().into_owned()];
        Self { conditions, params, moving: 1, ..Self::new() }
    }

    /// Adds a condition in which each `?` stands for `value`.
    pub fn filter(&mut self, condition: impl Into<String>, value: impl ToValue) -> &mut Self {
        let condition = condition.into();
        self.params.extend(condition.matches('?').map(|_| value.to_value().into_owned()));
        self.require(condition)
    }

    pub fn filter_if(&mut self, sql: impl Into<String>, value: Option<impl ToValue>) -> &mut Self {
        let Some(value) = value else { return self };
        self.filter(sql, value)
    }

    /// Completes a condition that ends in `IN` with the values, of which there must be some.
    pub fn among(&mut self, condition: &str, values: &[impl ToValue]) -> &mut Self {
        let placeholders: Vec<_> = values.iter().map(|value| self.bind(value.to_value())).collect();
        self.require(format!("({condition} ({}))", placeholders.join(", ")))
    }

    pub fn any_of(&mut self, condition: &str, values: Option<&AnyOf>) -> &mut Self {
        let Some(AnyOf(values)) = values.filter(|it| !it.0.is_empty()) else { return self };
        self.among(condition, values)
    }

    /// For a column of lowercase ASCII.
    pub fn starting_with(&mut self, column: &str, prefix: Option<&str>) -> &mut Self {
        let Some(prefix) = prefix.map(str::to_ascii_lowercase) else { return self };
        self.filter(format!("{column} >= ?"), &prefix)
            .filter(format!("{column} < ?"), prefix + "\x7f")
    }

    /// Keeps the rows in which one of the columns holds the text, in any letter case.
    pub fn search(&mut self, columns: &[&str], text: Option<&Search>) -> &mut Self {
        let Some(text) = text else { return self };
        // Both stores lower only ASCII, so the other letters that matter are replaced one by one.
        let mut folded: Vec<_> = columns.iter().map(|column| format!("lower({column})")).collect();
        for letter in text.chars().flat_map(spellings).collect::<BTreeSet<_>>() {
            if !letter.is_ascii() && letter != fold(letter) {
                let [from, to] =
                    [letter, fold(letter)].map(|it| self.bind(it.to_string().to_value()));
                folded.iter_mut().for_each(|it| *it = format!("replace({it}, {from}, {to})"));
            }
        }
        let text: String = text.chars().map(fold).collect();
        let pattern = self.bind(format!("%{}%", escape_like(&text)).to_value());
        let holds = |column: &String| format!("{column} LIKE {pattern} ESCAPE '\\'");
        self.require(format!("({})", folded.iter().map(holds).collect::<Vec<_>>().join(" OR ")))
    }

    pub fn require(&mut self, condition: impl Into<String>) -> &mut Self {
        self.conditions.push(condition.into());
        self
    }

    /// Keeps the rows whose path in `column` the filter admits.
    pub fn within(&mut self, column: &str, filter: &ScopeFilter) -> &mut Self {
        for (level, names) in filter.restrictions() {
            let mut has_segment = |name: &str| {
                let pattern = format!("%/{level}:{}/%", escape_like(name));
                format!("'/' || {column} || '/' LIKE {} ESCAPE '\\'", self.bind(pattern.to_value()))
            };
            // No name holds a slash, and one that did would match across segments.
            let alternatives = names.iter().filter(|name| !name.contains('/'));
            let any: String = alternatives.map(|name| has_segment(name) + " OR ").collect();
            self.require(format!("({any}FALSE)"));
        }
        self
    }

    fn bind(&mut self, value: Value<'_>) -> String {
        self.params.push(value.into_owned());
        format!("?{}", self.params.len())
    }

    fn source(&self) -> String {
        format!("FROM {} WHERE {}", R::TABLE, self.conditions.join(" AND "))
    }

    pub async fn matches(self, tx: &Tx, order: &str) -> Result<Matches<R>> {
        let (columns, source) = (R::COLUMNS.join(", "), self.source());
        let sql = format!("SELECT {columns} {source} ORDER BY {order} LIMIT {}", MOST_MATCHES + 1);
        let rows: Vec<R> = tx.query_once(&sql, &self.params).await?;
        if rows.len() <= MOST_MATCHES {
            return Ok(Matches { total: rows.len(), rows });
        }
        let count = format!("SELECT count(*) {source}");
        let total = tx.query_once::<i64>(&count, &self.params).await?[0] as usize;
        Ok(Matches { total: total.max(rows.len()), rows: Vec::new() })
    }

    /// Confines the list to the ids that `probe` finds, if they are few. A walk in the list's own
    /// order would fetch every row to find them, and `probe` reads one index, in `order`.
    pub async fn shortlist(
        &mut self,
        tx: &Tx,
        id: &'static str,
        probe: Self,
        order: &str,
    ) -> Result<()> {
        const FEW: usize = 500;
        let sql = format!("SELECT {id} {} ORDER BY {order} LIMIT {}", probe.source(), FEW + 1);
        let ids = tx.query_once(&sql, &probe.params).await?;
        self.candidates = (ids.len() <= FEW).then_some((id, ids));
        Ok(())
    }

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
            let sql =
                format!("SELECT {columns}, CAST({size} AS BIGINT), {rest} LIMIT {}", limit + 1);
            tx.query_once::<Found<R>>(&sql, &self.params)
        };
        let whole = R::COLUMNS.join(", ");
        let Some(bulky) = R::COLUMNS.iter().find(|column| BULKY_COLUMNS.contains(column)) else {
            return Ok((read(&whole, "0", limit).await?, limit));
        };
        let (size, share) =
            (format!("coalesce(octet_length({bulky}), 0)"), PAGE_BYTES / limit as i64);
        let capped = format!("CASE WHEN {size} > {share} THEN '{{}}' ELSE {bulky} END");
        let rows = read(&R::columns_with(bulky, &capped), &size, limit).await?;

        let sizes = || rows.iter().take(limit).map(|(_, (size, _))| *size);
        if sizes().all(|size| size <= share) {
            return Ok((rows, limit));
        }
        let totals = sizes().scan(0, |total, size| {
            *total += size;
            Some(*total)
        });
        let limit = totals.take_while(|&total| total <= PAGE_BYTES).count().max(1);
        Ok((read(&whole, &size, limit).await?, limit))
    }
}

/// A record, the size of its bulky column, and its place in the order.
type Found<R> = (R, (i64, Position));

/// A row's sort values.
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

/// The one letter that stands for all cases of `letter`. Unlike `str::to_lowercase`, it never
/// depends on the neighbours and never makes two letters of one.
fn fold(letter: char) -> char {
    only(capital(letter).to_lowercase()).unwrap_or(letter)
}

fn capital(letter: char) -> char {
    only(letter.to_uppercase()).unwrap_or(letter)
}

fn only(mut letters: impl ExactSizeIterator<Item = char>) -> Option<char> {
    letters.next().filter(|_| letters.len() == 0)
}

/// The letters that a search for `letter` should find. Sigma has a second small form.
fn spellings(letter: char) -> impl Iterator<Item = char> {
    [letter, capital(letter)].into_iter().chain((fold(letter) == 'σ').then_some('ς'))
}

fn escape_like(text: &str) -> String {
    text.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_")
}
