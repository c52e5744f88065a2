//! The tables of a schema version, found by running its migrations on a scratch database.

use rusqlite::Connection;

use crate::{OpenError, Result, Tx, Value, migrations};

/// A server writes these just by starting.
const SETTINGS: [&str; 2] = ["system_state", "signing_keys"];

#[derive(Clone, Debug)]
pub struct Schema {
    pub version: i64,
    /// In the order of their creation, so each comes after those that it refers to.
    pub tables: Vec<Table>,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub name: String,
    pub columns: Vec<String>,
    /// Each column's NULL, which carries its type.
    pub(crate) nulls: Vec<Value<'static>>,
}

impl Table {
    /// Sessions are not, since a restore would revive those that have ended since.
    pub fn is_backed_up(&self) -> bool {
        self.name != "sessions"
    }
}

impl Schema {
    pub const LATEST: i64 = migrations::LATEST;

    /// `holder` names what has this version, for the error.
    pub fn of(holder: &str, version: i64) -> Result<Self, OpenError> {
        migrations::pending(holder, version)?;
        let tables = discover(version).expect("the migrations run on an empty database");
        Ok(Self { version, tables })
    }

    /// The first table that holds anything that a user would miss.
    pub(crate) async fn first_in_use(&self, tx: &Tx) -> Result<Option<&str>> {
        let matters = |table: &&Table| table.is_backed_up() && !SETTINGS.contains(&&*table.name);
        for Table { name, .. } in self.tables.iter().filter(matters) {
            if !tx.query::<i64>(&format!("SELECT 1 FROM {name} LIMIT 1"), &[]).await?.is_empty() {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    pub(crate) fn table_names(&self) -> String {
        self.tables.iter().map(|table| &*table.name).collect::<Vec<_>>().join(", ")
    }
}

fn discover(version: i64) -> rusqlite::Result<Vec<Table>> {
    let scratch = Connection::open_in_memory()?;
    scratch.execute_batch(&migrations::between(0, version).concat())?;
    let mut statement = scratch.prepare(
        "SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c
         WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY t.rowid, c.cid",
    )?;
    let (mut rows, mut tables) = (statement.query([])?, Vec::<Table>::new());
    while let Some(row) = rows.next()? {
        let name: String = row.get(0)?;
        let table = match tables.last_mut().filter(|table| table.name == name) {
            Some(table) => table,
            None => tables.push_mut(Table { name, columns: Vec::new(), nulls: Vec::new() }),
        };
        table.columns.push(row.get(1)?);
        table.nulls.push(match &*row.get::<_, String>(2)? {
            "INTEGER" => Value::Int(None),
            "REAL" => Value::Real(None),
            "BLOB" => Value::Bytes(None),
            _ => Value::Text(None),
        });
    }
    Ok(tables)
}
