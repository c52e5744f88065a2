use super::{Location, Schema, Table};
use crate::tx::Arm;
use crate::{Clock, Error, OpenError, Tx, Value, postgres, sqlite};

/// One consistent moment of a store, which servers may go on writing to. Nothing is migrated.
pub struct Snapshot {
    pub tx: Tx,
    pub schema: Schema,
}

impl Snapshot {
    pub async fn open(location: &Location) -> Result<Self, OpenError> {
        let found = Self::if_any(location).await?;
        found.ok_or_else(|| OpenError(format!("{location} holds no cyclesd store")))
    }

    pub(super) async fn if_any(location: &Location) -> Result<Option<Self>, OpenError> {
        let (arm, version) = match location {
            Location::Folder(folder) => match sqlite::whole::snapshot(folder)? {
                Some((session, version)) => (Arm::Sqlite(session), version),
                None => return Ok(None),
            },
            Location::Postgres(url) => {
                let (session, version) = postgres::whole::snapshot(url).await?;
                (Arm::Postgres(session), version)
            }
        };
        let schema = Schema::of(&location.to_string(), version)?;
        Ok((version > 0).then(|| Self { tx: Tx { arm, clock: Clock::default() }, schema }))
    }

    /// Streams the table's rows, each in the order of its columns.
    pub async fn each_row<E: From<Error>>(
        &self,
        table: &Table,
        mut visit: impl FnMut(&[Value<'_>]) -> Result<(), E>,
    ) -> Result<(), E> {
        let sql = format!("SELECT {} FROM {}", table.columns.join(", "), table.name);
        let unreadable = || Error::Fault(format!("a row of {} is unreadable", table.name));
        let rows = self.tx.stream(&sql, |cells| {
            let mut values = Vec::with_capacity(cells.count());
            for index in 0..cells.count() {
                values.push(cells.cell(index).ok_or_else(unreadable)?);
            }
            visit(&values)
        });
        rows.await
    }
}
