//! Noticing a pooler that lends out connections one transaction at a time. Behind one, a statement
//! that was prepared by name may be missing, or be another replica's, so none is.

use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Error};

/// Without a pooler, each client always has one backend, which is its own.
pub(super) async fn is_between(first: &Client, second: &Client) -> Result<bool, Error> {
    let mut backends: Vec<i32> = Vec::new();
    for client in [first, first, second, first, second, second] {
        backends.push(client.query_typed_one("SELECT pg_backend_pid()", &[]).await?.get(0));
    }
    let (own, other) = (backends[0], backends[2]);
    let pooled = own == other || backends != [own, own, other, own, other, other];
    if pooled {
        tracing::info!(
            "PostgreSQL is behind a transaction pooler, so statements are not kept prepared"
        );
    }
    Ok(pooled)
}

pub(super) fn is_cause_of(error: &Error) -> bool {
    matches!(
        error.code(),
        Some(&SqlState::INVALID_SQL_STATEMENT_NAME | &SqlState::DUPLICATE_PSTATEMENT)
    )
}
