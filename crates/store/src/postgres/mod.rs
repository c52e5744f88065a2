//! The shared store: a pool of connections to one PostgreSQL primary.

mod bulk;
mod certificate;
mod hosts;
mod pooler;
mod role;
mod schema;
mod session;
mod tls;
mod url;
pub(crate) mod whole;
mod wire;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use deadpool::Runtime;
use deadpool::managed::PoolError;
use futures_util::FutureExt;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use self::hosts::{Hosts, Pool, Pooled};
pub(crate) use self::session::{Plan, Session};
use self::url::DatabaseUrl;
use crate::store::{Access, Work};
use crate::tx::Arm;
use crate::{Clock, Error, OpenError, Result, Tx};

/// How long a request waits for a pooled connection, and for a new one to open.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) struct Postgres {
    pool: Pool,
    /// Writes can wait for locks, so they must leave connections for the lanes.
    writes: Semaphore,
    behind_pooler: Arc<AtomicBool>,
}

/// A pool, and what to tell an operator whose first connection fails.
struct Connector {
    pool: Pool,
    hint: String,
}

impl Connector {
    fn new(url: &str, access: Access, connections: usize) -> Result<Self, OpenError> {
        let invalid = |problem| OpenError(format!("DATABASE_URL: {problem}"));
        let DatabaseUrl { config, tls, role } = url.parse().map_err(invalid)?;
        let role = if access.writes() { role.for_writing().map_err(invalid)? } else { role };
        let hosts = Hosts::new(&config, tls.connector().map_err(invalid)?, role);
        let pool = Pool::builder(hosts.map_err(invalid)?)
            .max_size(connections)
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(CONNECT_TIMEOUT))
            .build()
            .map_err(|error| invalid(error.to_string()))?;
        Ok(Self { pool, hint: tls.hint().to_string() })
    }

    async fn connect(&self) -> Result<Pooled, OpenError> {
        take_from(&self.pool).await.map_err(|cause| OpenError(cause + &self.hint))
    }
}

async fn take_from(pool: &Pool) -> Result<Pooled, String> {
    pool.get().await.map_err(|error| match error {
        PoolError::Backend(causes) => format!("cannot connect to PostgreSQL: {causes}"),
        other => other.to_string(),
    })
}

impl Postgres {
    pub async fn open(url: &str, connections: usize) -> Result<Self, OpenError> {
        let connector = Connector::new(url, Access::Write, connections)?;
        let mut client = connector.connect().await?;
        schema::check_settings(&client).await?;
        schema::migrate(&mut client).await?;
        let behind_pooler = pooler::is_between(&client, &*connector.connect().await?).await?;
        Ok(Self {
            writes: Semaphore::new(connections / 4),
            behind_pooler: Arc::new(behind_pooler.into()),
            pool: connector.pool,
        })
    }

    pub fn connections(&self) -> usize {
        self.pool.status().max_size
    }

    pub async fn run<T>(&self, access: Access, clock: Clock, work: impl Work<T>) -> Result<T> {
        let busy = |_| Error::Unavailable("too many writes are waiting for locks".into());
        let _turn = match access {
            Access::Write => {
                Some(timeout(CONNECT_TIMEOUT, self.writes.acquire()).await.map_err(busy)?)
            }
            _ => None,
        };
        let client = take_from(&self.pool).await.map_err(Error::Unavailable)?;
        let session = Session::begin(client, access, self.behind_pooler.clone());
        let tx = Tx { arm: Arm::Postgres(session.clone()), clock };
        let result = AssertUnwindSafe(async { work(tx).await }).catch_unwind().await;
        let result = result.unwrap_or_else(|_| Err(Error::Fault("a transaction panicked".into())));
        if result.is_ok() && access.writes() {
            return session.end("COMMIT").await.and(result);
        }
        // Nothing depends on how this ends, so the caller is spared the round trip.
        tokio::spawn(session.abandon());
        result
    }

    pub fn close(&self) {
        self.pool.close();
    }
}

/// The error with its causes, which hold the part that helps.
fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        // The lines after the first can quote a row.
        let cause = cause.to_string();
        let cause = cause.lines().next().unwrap_or_default();
        if !text.contains(cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        // SQLSTATE classes: bad data, a broken constraint, bad SQL, a limit, an internal error.
        match error.code().map(|state| &state.code()[..2]) {
            Some("22" | "23" | "42" | "54" | "XX") if !pooler::is_cause_of(&error) => {
                Self::Fault(describe(&error))
            }
            _ => Self::Unavailable(describe(&error)),
        }
    }
}

impl From<tokio_postgres::Error> for OpenError {
    fn from(error: tokio_postgres::Error) -> Self {
        Self(format!("cannot prepare the PostgreSQL database: {}", describe(&error)))
    }
}
