//! A table's rows that meet some conditions.

mod page;
mod text;

use std::marker::PhantomData;

use cyclesd_ledger::Matches;
use cyclesd_protocol::Timestamp;
use cyclesd_protocol::admin::{AnyOf, MOST_MATCHES};
use uuid::Uuid;

pub(crate) use self::page::SortKey;
pub(crate) use self::text::Searched;
use crate::record::Record;
use crate::{Result, ToValue, Tx, Value};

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

    /// Keeps the rows that a bulk action names, if it does.
    pub fn named(mut self, column: &str, ids: Option<&[impl ToValue]>) -> Self {
        match ids {
            None => &mut self,
            Some([]) => self.require("FALSE"),
            Some(ids) => self.among(&format!("{column} IN"), ids),
        };
        self
    }

    /// Keeps only the row with the highest `id` of each group.
    pub fn last_of_each(self, id: &str, group: &str) -> Self {
        let last = format!("{id} IN (SELECT max({id}) {} GROUP BY {group})", self.source());
        Self { conditions: vec![last], ..self }
    }

    pub fn require(&mut self, condition: impl Into<String>) -> &mut Self {
        self.conditions.push(condition.into());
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
        let count = tx.query_once::<i64>(&format!("SELECT count(*) {source}"), &self.params);
        Ok(Matches { total: rows.len().max(count.await?[0] as usize), rows: Vec::new() })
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
}
