//! One transaction, on either store.
//!
//! Statements run in the order of the *calls*, not of the awaits. SQLite runs each at once.
//! PostgreSQL queues them, and sends all that are queued in one round trip when a result is first
//! awaited or the transaction commits. So to pipeline, make the calls and then await them.

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use serde_json::json;

use crate::record::{Cells, Field, Record};
use crate::{Clock, Error, FromRow, Result, Value, postgres, sqlite};

/// The result of a query that has been issued.
pub type Rows<T> = BoxFuture<'static, Result<Vec<T>>>;

/// What to do about a tenant that another replica has locked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    Wait,
    Skip,
}

#[derive(Clone)]
pub(crate) enum Arm {
    Sqlite(sqlite::Session),
    Postgres(postgres::Session),
}

#[derive(Clone)]
pub struct Tx {
    pub(crate) arm: Arm,
    pub(crate) clock: Clock,
}

/// A write that is repeated for many rows. Each row's values are its key's, then its columns'.
/// No two of the rows may have the same key.
pub(crate) struct Bulk<'a> {
    pub verb: Verb<'a>,
    pub table: &'a str,
    pub key: &'a [&'a str],
    pub columns: &'a [&'a str],
}

impl Bulk<'_> {
    /// How many values each row has.
    pub fn width(&self) -> usize {
        self.key.len() + self.columns.len()
    }

    pub fn miscount(&self) -> String {
        format!("a write to {} did not find exactly the rows that it named", self.table)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Verb<'a> {
    /// With an `ON CONFLICT` clause, or an empty one.
    Insert(&'a str),
    /// Fails the transaction unless each key finds one row, as does `Delete`.
    Update,
    Delete,
    /// Passes over rows that have been deleted.
    UpdateRemaining,
}

impl Verb<'_> {
    pub fn needs_every_row(self) -> bool {
        matches!(self, Self::Update | Self::Delete)
    }
}

impl Tx {
    /// The store's time, as of this point in the transaction.
    pub fn now_ms(&self) -> BoxFuture<'static, Result<i64>> {
        match &self.arm {
            Arm::Postgres(session) if !self.clock.is_manual() => session.now_ms(),
            _ => ready(Ok(self.clock.now_ms())).boxed(),
        }
    }

    pub fn query<T: FromRow>(&self, sql: &str, params: &[Value<'_>]) -> Rows<T> {
        match &self.arm {
            Arm::Sqlite(session) => ready(session.query_each(sql, [params])).boxed(),
            Arm::Postgres(session) => session.query(sql, params, postgres::Plan::Kept),
        }
    }

    /// An error may surface only at the next await, or at commit.
    pub fn execute(&self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        match &self.arm {
            Arm::Sqlite(session) => session.query_each::<i64, _>(sql, [params]).map(drop),
            Arm::Postgres(session) => {
                drop(session.query::<i64>(sql, params, postgres::Plan::Kept));
                Ok(())
            }
        }
    }

    /// For SQL that is assembled per request, whose many variants are not worth keeping prepared.
    pub(crate) fn query_once<T: FromRow>(&self, sql: &str, params: &[Value<'_>]) -> Rows<T> {
        match &self.arm {
            Arm::Sqlite(_) => self.query(sql, params),
            Arm::Postgres(session) => session.query(sql, params, postgres::Plan::Fresh),
        }
    }

    /// The rows of one query for each set of parameters, in order.
    pub(crate) fn query_each<'a, T: FromRow, const N: usize>(
        &self,
        sql: &str,
        params: impl IntoIterator<Item = [Value<'a>; N]>,
    ) -> Rows<T> {
        let params: Vec<_> = params.into_iter().collect();
        match &self.arm {
            _ if params.is_empty() => ready(Ok(Vec::new())).boxed(),
            Arm::Sqlite(session) => ready(session.query_each(sql, params)).boxed(),
            Arm::Postgres(session) => session.query_each(sql, &params),
        }
    }

    /// What to append to a SELECT so that it locks its rows. SQLite's one writer needs nothing.
    pub(crate) fn locking(&self, lock: Lock) -> &'static str {
        match (&self.arm, lock) {
            (Arm::Sqlite(_), _) => "",
            (Arm::Postgres(_), Lock::Wait) => " FOR NO KEY UPDATE",
            (Arm::Postgres(_), Lock::Skip) => " FOR NO KEY UPDATE SKIP LOCKED",
        }
    }

    /// A condition that `column` holds the text `?`.
    pub(crate) fn contains(&self, column: &str) -> String {
        let position = if matches!(self.arm, Arm::Sqlite(_)) { "instr" } else { "strpos" };
        format!("{position}({column}, ?) > 0")
    }

    /// A member of the JSON object in `column`, and what to bind to `parameter` for its `key`.
    pub(crate) fn member(&self, column: &str, parameter: &str, key: &str) -> (String, String) {
        match self.arm {
            Arm::Sqlite(_) => (format!("{column} ->> {parameter}"), format!("$.{}", json!(key))),
            Arm::Postgres(_) => (format!("json({column}) ->> {parameter}"), key.into()),
        }
    }

    /// A condition that a line item is of the tenant `id`, which the index by `seq` can serve.
    pub(crate) fn in_journal(&self, id: &str) -> String {
        let is_its = format!("line_items.tenant_id = {id}");
        match self.arm {
            Arm::Sqlite(_) => is_its,
            Arm::Postgres(_) => format!(
                "hashtextextended(line_items.tenant_id, 0) = hashtextextended({id}, 0) AND {is_its}"
            ),
        }
    }

    /// PostgreSQL cannot tell how many rows the coming queries group, and would sort them on disk.
    pub(crate) fn group_by_hashing(&self) {
        if let Arm::Postgres(session) = &self.arm {
            let sql = "SELECT length(set_config('enable_sort', 'off', true)
                                     || set_config('work_mem', '32MB', true))::bigint";
            drop(session.query::<i64>(sql, &[], postgres::Plan::Kept));
        }
    }

    /// Deletes up to `limit` rows that no other replica is deleting, and yields a 1 for each.
    /// `row_key` is what identifies a row in SQLite.
    pub(crate) fn delete_slice(
        &self,
        (table, row_key): (&str, &str),
        condition: &str,
        params: &[Value<'_>],
        limit: usize,
    ) -> Rows<i64> {
        let source = format!("FROM {table} WHERE {condition} LIMIT {limit}");
        let slice = match self.arm {
            Arm::Sqlite(_) => format!("({row_key}) IN (SELECT {row_key} {source})"),
            Arm::Postgres(_) => {
                format!("ctid = ANY(ARRAY(SELECT ctid {source} FOR UPDATE SKIP LOCKED))")
            }
        };
        self.query(&format!("DELETE FROM {table} WHERE {slice} RETURNING 1"), params)
    }

    pub(crate) fn insert_many<R: Record>(&self, rows: &[R]) -> Result<()> {
        self.upsert_many("", rows)
    }

    pub(crate) fn upsert_many<R: Record>(&self, on_conflict: &str, rows: &[R]) -> Result<()> {
        let (verb, columns) = (Verb::Insert(on_conflict), &R::columns_but(&[]));
        self.bulk(Bulk { verb, table: R::TABLE, key: &[], columns }, rows)
    }

    pub(crate) fn update_many<R: Record>(
        &self,
        key: &[&str],
        columns: &[&str],
        rows: &[R],
    ) -> Result<()> {
        self.bulk(Bulk { verb: Verb::Update, table: R::TABLE, key, columns }, rows)
    }

    /// As [`Self::update_many`], for rows that may have been deleted since they were read.
    pub(crate) fn update_remaining<R: Record>(
        &self,
        key: &[&str],
        columns: &[&str],
        rows: &[R],
    ) -> Result<()> {
        self.bulk(Bulk { verb: Verb::UpdateRemaining, table: R::TABLE, key, columns }, rows)
    }

    /// Updates every column but the key's.
    pub(crate) fn replace<R: Record>(&self, key: &[&str], rows: &[R]) -> Result<()> {
        self.update_many(key, &R::columns_but(key), rows)
    }

    pub(crate) fn delete_many<R: Record>(&self, key: &[&str], rows: &[R]) -> Result<()> {
        self.bulk(Bulk { verb: Verb::Delete, table: R::TABLE, key, columns: &[] }, rows)
    }

    fn bulk<R: Record>(&self, bulk: Bulk<'_>, rows: &[R]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let field = |name| R::FIELDS.iter().find(|it| it.name == name).expect("a record's column");
        let fields: Vec<&Field<R>> =
            bulk.key.iter().chain(bulk.columns).map(|n| field(*n)).collect();
        self.bulk_cells(&bulk, rows, |row, index| (fields[index].get)(row))
    }

    /// `cell` gives a row's values by their position.
    pub(crate) fn bulk_cells<R>(
        &self,
        bulk: &Bulk<'_>,
        rows: &[R],
        cell: impl Fn(&R, usize) -> Value<'_>,
    ) -> Result<()> {
        match &self.arm {
            _ if rows.is_empty() => Ok(()),
            Arm::Sqlite(session) => session.bulk(bulk, rows, cell),
            Arm::Postgres(session) => {
                session.bulk(bulk, rows, cell);
                Ok(())
            }
        }
    }

    /// Visits a query's rows as they arrive, however many there are. `visit` makes no queries.
    pub(crate) async fn stream<E: From<Error>>(
        &self,
        sql: &str,
        visit: impl FnMut(&dyn Cells) -> Result<(), E>,
    ) -> Result<(), E> {
        match &self.arm {
            Arm::Sqlite(session) => session.stream(sql, visit),
            Arm::Postgres(session) => session.stream(sql, visit).await,
        }
    }
}

/// `a = <source 1><separator>b = <source 2>…`, with the sources numbered from `first`.
pub(crate) fn equations(names: &[&str], source: &str, first: usize, separator: &str) -> String {
    let equation = |(name, number)| format!("{name} = {source}{number}");
    names.iter().zip(first..).map(equation).collect::<Vec<_>>().join(separator)
}

/// `<prefix>1, <prefix>2, …`
pub(crate) fn numbered(prefix: &str, count: usize) -> String {
    (1..=count).map(|number| format!("{prefix}{number}")).collect::<Vec<_>>().join(", ")
}
