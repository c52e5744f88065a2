//! Running statements on one SQLite connection.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, Statement, ToSql};

use super::durability;
use crate::record::Cells;
use crate::tx::{Bulk, Verb, equations, numbered};
use crate::{Error, FromRow, Result, Row, Value};

/// The mutex is never contended. It makes a transaction's future `Send`, as PostgreSQL's must be.
#[derive(Clone)]
pub(crate) struct Session(Arc<Mutex<Connection>>);

impl Session {
    pub(super) fn new(connection: Connection) -> Self {
        Self(Arc::new(Mutex::new(connection)))
    }

    /// A `deadline` makes it a read, which is interrupted when the deadline passes.
    pub(super) fn transact<T>(
        &self,
        deadline: Option<Instant>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(deadline) = deadline {
            self.0.lock().progress_handler(10_000, Some(move || Instant::now() > deadline))?;
        }
        let result = self
            .command(if deadline.is_some() { "BEGIN" } else { "BEGIN IMMEDIATE" })
            .and_then(|()| work())
            .and_then(|value| self.command("COMMIT").map(|()| value));
        if !self.0.lock().is_autocommit() {
            self.0.lock().progress_handler(0, None::<fn() -> bool>)?;
            self.command("ROLLBACK")?;
        }
        result
    }

    /// Runs a part of a transaction. If that fails, it alone is undone.
    pub(super) fn attempt<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let step =
            |sql| self.with_statement(sql, |statement| Ok(statement.raw_execute().map(drop)?));
        step("SAVEPOINT part")?;
        let result = work().and_then(|value| step("RELEASE part").map(|()| value));
        if result.is_err() && step("ROLLBACK TO part").and_then(|()| step("RELEASE part")).is_err()
        {
            // Half of the work must never be committed with the other parts.
            let _ = self.command("ROLLBACK");
        }
        result
    }

    fn command(&self, sql: &str) -> Result<()> {
        self.0.lock().prepare_cached(sql)?.raw_execute()?;
        Ok(())
    }

    /// After some errors SQLite rolls back by itself, and a later statement would commit alone.
    fn with_statement<T>(
        &self,
        sql: &str,
        run: impl FnOnce(&mut Statement<'_>) -> Result<T>,
    ) -> Result<T> {
        let connection = self.0.lock();
        if connection.is_autocommit() {
            return Err(Error::Unavailable("an earlier error ended the transaction".into()));
        }
        run(&mut *connection.prepare_cached(sql)?)
    }

    pub(crate) fn query_each<'a, T: FromRow, P: AsRef<[Value<'a>]>>(
        &self,
        sql: &str,
        params: impl IntoIterator<Item = P>,
    ) -> Result<Vec<T>> {
        self.with_statement(sql, |statement| {
            let mut found = Vec::new();
            for params in params {
                let mut rows = statement.query(rusqlite::params_from_iter(params.as_ref()))?;
                while let Some(row) = rows.next()? {
                    found.push(Row::parse(row)?);
                }
            }
            Ok(found)
        })
    }

    pub(crate) fn stream<E: From<Error>>(
        &self,
        sql: &str,
        mut visit: impl FnMut(&dyn Cells) -> Result<(), E>,
    ) -> Result<(), E> {
        self.with_statement(sql, |statement| {
            let mut rows = statement.query([])?;
            while let Some(row) = rows.next()? {
                if let Err(error) = visit(row) {
                    return Ok(Err(error));
                }
            }
            Ok(Ok(()))
        })?
    }

    pub(super) fn run_script(&self, sql: &str) -> Result<()> {
        Ok(self.0.lock().execute_batch(sql)?)
    }

    pub(crate) fn bulk<R>(
        &self,
        bulk: &Bulk<'_>,
        rows: &[R],
        cell: impl Fn(&R, usize) -> Value<'_>,
    ) -> Result<()> {
        let Bulk { verb, table, key, columns } = bulk;
        let matching = equations(key, "?", 1, " AND ");
        let sql = match verb {
            Verb::Insert(on_conflict) => {
                let values = numbered("?", columns.len());
                format!(
                    "INSERT INTO {table} ({}) VALUES ({values}) {on_conflict}",
                    columns.join(", ")
                )
            }
            Verb::Update | Verb::UpdateRemaining => {
                let assignments = equations(columns, "?", key.len() + 1, ", ");
                format!("UPDATE {table} SET {assignments} WHERE {matching}")
            }
            Verb::Delete => format!("DELETE FROM {table} WHERE {matching}"),
        };
        self.with_statement(&sql, |statement| {
            for row in rows {
                let values = (0..bulk.width()).map(|index| cell(row, index));
                let touched = statement.execute(rusqlite::params_from_iter(values))?;
                if touched != 1 && verb.needs_every_row() {
                    return Err(Error::Fault(bulk.miscount()));
                }
            }
            Ok(())
        })
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, parameter: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Int(Some(int)) => parameter.assign_int(*int),
            Self::Real(Some(real)) => parameter.assign_real(*real),
            Self::Text(Some(text)) => parameter.assign_transient_text(text),
            Self::Bytes(Some(bytes)) => parameter.assign_transient_blob(bytes),
            _ => parameter.assign_null(),
        }
    }
}

impl Cells for rusqlite::Row<'_> {
    fn count(&self) -> usize {
        self.as_ref().column_count()
    }

    fn cell(&self, index: usize) -> Option<Value<'_>> {
        Some(match self.get_ref(index).ok()? {
            ValueRef::Null => Value::Int(None),
            ValueRef::Integer(int) => Value::Int(Some(int)),
            ValueRef::Text(text) => Value::Text(Some(Cow::Borrowed(str::from_utf8(text).ok()?))),
            ValueRef::Blob(bytes) => Value::Bytes(Some(Cow::Borrowed(bytes))),
            ValueRef::Real(real) => Value::Real(Some(real)),
        })
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::*;
        if durability::is_failed_sync(&error) {
            durability::stop(&error);
        }
        match error.sqlite_error_code() {
            None
            | Some(ConstraintViolation | DatabaseCorrupt | TooBig | TypeMismatch | Unknown) => {
                Self::Fault(error.to_string())
            }
            Some(OperationInterrupted) => Self::TooSlow,
            Some(_) => Self::Unavailable(error.to_string()),
        }
    }
}
