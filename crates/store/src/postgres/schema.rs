//! What a replica checks and migrates before it serves.

use tokio_postgres::{Client, IsolationLevel};

use crate::{OpenError, migrations};

/// "cyclesd" in ASCII.
pub(super) const MIGRATION_LOCK: i64 = 0x0063_7963_6c65_7364;

pub(super) const CREATE_VERSION_TABLE: &str =
    "CREATE TABLE IF NOT EXISTS schema_version (version BIGINT PRIMARY KEY)";
pub(super) const VERSION: &str = "SELECT coalesce(max(version), 0) FROM schema_version";

pub(super) async fn check_settings(client: &Client) -> Result<(), OpenError> {
    let sql =
        "SELECT current_setting('server_version_num')::int, current_setting('server_encoding'),
                      current_setting('synchronous_commit'), current_setting('fsync')";
    let row = client.query_typed_one(sql, &[]).await?;
    let checks = [
        (row.get::<_, i32>(0) < 150_000, "is older than version 15"),
        (row.get::<_, &str>(1) != "UTF8", "needs a database whose encoding is UTF8"),
        (
            row.get::<_, &str>(2) == "off",
            "has synchronous_commit=off, so a crash would lose acknowledged spend. Turn it on",
        ),
    ];
    if let Some((_, problem)) = checks.iter().find(|(failed, _)| *failed) {
        return Err(OpenError(format!("PostgreSQL {problem}")));
    }
    // Not a refusal: some managed services turn it off and make commits durable by other means.
    if row.get::<_, &str>(3) == "off" {
        tracing::warn!("PostgreSQL has fsync=off: a power cut can lose acknowledged spend");
    }
    Ok(())
}

/// Replicas that start together queue on the lock, and all but the first find nothing to do.
pub(super) async fn migrate(client: &mut Client) -> Result<(), OpenError> {
    let transaction =
        client.build_transaction().isolation_level(IsolationLevel::ReadCommitted).start().await?;
    transaction
        .batch_execute(&format!(
            "SET LOCAL statement_timeout = 0;
             SET LOCAL lock_timeout = 0;
             SET LOCAL idle_in_transaction_session_timeout = '10s';
             SET LOCAL client_min_messages = warning;
             SELECT pg_advisory_xact_lock({MIGRATION_LOCK});
             {CREATE_VERSION_TABLE}"
        ))
        .await?;
    let version = transaction.query_typed_one(VERSION, &[]).await?.get(0);
    migrations::pending("the PostgreSQL database", version)?;
    transaction.batch_execute(&script(version, migrations::LATEST)).await?;
    Ok(transaction.commit().await?)
}

/// What takes the schema from one version to another.
pub(super) fn script(from: i64, to: i64) -> String {
    let step = |(migration, version): (&&str, i64)| {
        format!("{}\nINSERT INTO schema_version VALUES ({version});\n", translate(migration))
    };
    migrations::between(from, to).iter().zip(from + 1..).map(step).collect()
}

/// The "C" collation orders text by its bytes, as SQLite does.
fn translate(sqlite: &str) -> String {
    sqlite
        .replace(" TEXT", " TEXT COLLATE \"C\"")
        .replace(" INTEGER", " BIGINT")
        .replace(" REAL", " DOUBLE PRECISION")
        .replace(" BLOB", " BYTEA")
        .replace("json_group_object", "json_object_agg")
        .replace(" STRICT, WITHOUT ROWID;", ";")
        .replace(" STRICT;", ";")
        .replace("\n-- postgres: ", "\n")
}
