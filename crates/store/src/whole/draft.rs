use std::mem::discriminant;

use super::{Location, Schema, Snapshot, Table};
use crate::tx::{Arm, Bulk, Verb};
use crate::{Clock, Error, OpenError, Result, Tx, Value, postgres, sqlite};

enum Target {
    Sqlite(sqlite::whole::Partial),
    Postgres(postgres::whole::Partial),
}

/// A store that is being filled. Nothing of it remains unless it is committed.
///
/// Until then it has only the indexes that enforce uniqueness. The others are built from sorted
/// rows at the end, which is several times faster than inserting in random order.
pub struct Draft {
    pub tx: Tx,
    pub schema: Schema,
    target: Target,
}

impl Draft {
    /// Refuses a store that is not empty.
    pub async fn begin(location: &Location, schema: Schema) -> Result<Self, OpenError> {
        let clock = Clock::default();
        let require_empty = async |tx: &Tx, found: &Schema| match found.first_in_use(tx).await? {
            Some(table) => Err(OpenError(format!(
                "{location} is not empty: it has rows in {table}. Choose a new folder or database"
            ))),
            None => Ok(()),
        };
        let (tx, target) = match location {
            Location::Folder(folder) => {
                let mut partial = sqlite::whole::Partial::claim(folder)?;
                if let Some(found) = Snapshot::if_any(location).await? {
                    require_empty(&found.tx, &found.schema).await?;
                }
                let arm = Arm::Sqlite(partial.create(schema.version)?);
                (Tx { arm, clock }, Target::Sqlite(partial))
            }
            Location::Postgres(url) => {
                let (mut partial, version) = postgres::whole::Partial::claim(url).await?;
                let tx = Tx { arm: Arm::Postgres(partial.session.clone()), clock };
                if version > 0 {
                    let (found, session) =
                        (Schema::of(&location.to_string(), version)?, &partial.session);
                    let tables = found.table_names();
                    // Also before the lock, which would stall a live store named by mistake.
                    require_empty(&tx, &found).await?;
                    session.run_script(&format!("LOCK TABLE {tables}")).await?;
                    require_empty(&tx, &found).await?;
                    session.run_script(&format!("DROP TABLE {tables}, schema_version")).await?;
                }
                partial.create(&schema).await?;
                (tx, Target::Postgres(partial))
            }
        };
        Ok(Self { tx, schema, target })
    }

    /// Removes the rows that the migrations put there.
    pub fn clear(&self, table: &Table) -> Result<()> {
        self.tx.execute(&format!("DELETE FROM {}", table.name), &[])
    }

    /// Takes rows as [`Snapshot::each_row`] gives them, on either store.
    pub async fn insert(&self, table: &Table, mut rows: Vec<Vec<Value<'static>>>) -> Result<()> {
        let misfit = || Error::Fault(format!("a row does not fit the table {}", table.name));
        for row in &mut rows {
            if row.len() != table.nulls.len() {
                return Err(misfit());
            }
            for (value, null) in row.iter_mut().zip(&table.nulls) {
                if value.is_null() {
                    value.clone_from(null);
                } else if discriminant(value) != discriminant(null) {
                    return Err(misfit());
                }
            }
        }
        let columns: Vec<_> = table.columns.iter().map(String::as_str).collect();
        let bulk = Bulk { verb: Verb::Insert(""), table: &table.name, key: &[], columns: &columns };
        self.tx.bulk_cells(&bulk, &rows, |row, index| row[index].borrowed())?;
        self.settle().await
    }

    /// Waits for the statements so far, which PostgreSQL would otherwise queue without bound.
    pub async fn settle(&self) -> Result<()> {
        self.tx.query::<i64>("SELECT 1", &[]).await.map(drop)
    }

    pub async fn count(&self, table: &str) -> Result<i64> {
        Ok(self.tx.query(&format!("SELECT count(*) FROM {table}"), &[]).await?[0])
    }

    /// Builds the indexes, runs the migrations that are newer than its schema, and makes it durable.
    pub async fn commit(self) -> Result<(), OpenError> {
        let Self { tx, schema, target } = self;
        drop(tx);
        match target {
            Target::Sqlite(partial) => partial.finish(schema.version),
            Target::Postgres(partial) => partial.finish(&schema).await,
        }
    }
}
