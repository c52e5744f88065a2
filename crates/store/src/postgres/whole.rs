//! Transactions that read or fill the whole database, and take as long as that needs.

use super::schema::{self, MIGRATION_LOCK};
use super::{Connector, Plan, Session};
use crate::store::Access;
use crate::whole::Schema;
use crate::{OpenError, Result, migrations, params};

const NO_DEADLINES: &str = "SET LOCAL statement_timeout = 0;
                            SET LOCAL idle_in_transaction_session_timeout = 0;
                            SET LOCAL lock_timeout = '10s';
                            SET LOCAL client_min_messages = warning";

/// A transaction that has begun, and the schema version that it sees. A standby will do.
pub(crate) async fn snapshot(url: &str) -> Result<(Session, i64), OpenError> {
    let session = Session::unhurried(Connector::new(url, Access::Read, 1)?.connect().await?);
    let begin = format!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {NO_DEADLINES}");
    session.run_script(&begin).await?;
    let version = version(&session).await?;
    Ok((session, version))
}

async fn version(session: &Session) -> Result<i64> {
    let number = async |sql| session.query::<i64>(sql, &[], Plan::Fresh).await.map(|rows| rows[0]);
    match number("SELECT count(to_regclass('schema_version'))").await? {
        0 => Ok(0),
        _ => number(schema::VERSION).await,
    }
}

/// Tables that are created and filled in one transaction.
pub(crate) struct Partial {
    pub session: Session,
    indexes: Vec<String>,
}

impl Partial {
    /// Keeps replicas from starting, and tells which schema version is there already.
    pub async fn claim(url: &str) -> Result<(Self, i64), OpenError> {
        let client = Connector::new(url, Access::Write, 1)?.connect().await?;
        schema::check_settings(&client).await?;
        let session = Session::unhurried(client);
        let begin = format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; {NO_DEADLINES};
             SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"
        );
        session.run_script(&begin).await?;
        let version = version(&session).await?;
        Ok((Self { session, indexes: Vec::new() }, version))
    }

    pub async fn create(&mut self, wanted: &Schema) -> Result<()> {
        self.session.run_script(schema::CREATE_VERSION_TABLE).await?;
        self.session.run_script(&schema::script(0, wanted.version)).await?;
        let sql = "SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index
                   WHERE indrelid = ANY(string_to_array(?1, ', ')::regclass[]) AND NOT indisunique";
        let plain =
            self.session.query::<(String, String)>(sql, params![wanted.table_names()], Plan::Fresh);
        for (name, definition) in plain.await? {
            self.session.run_script(&format!("DROP INDEX {name}")).await?;
            self.indexes.push(definition + ";");
        }
        Ok(())
    }

    pub async fn finish(self, filled: &Schema) -> Result<(), OpenError> {
        let script = format!(
            "{} ANALYZE {}; {}",
            self.indexes.concat(),
            filled.table_names(),
            schema::script(filled.version, migrations::LATEST)
        );
        self.session.run_script(&script).await?;
        Ok(self.session.end("COMMIT").await?)
    }
}
