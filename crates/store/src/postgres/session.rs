//! One PostgreSQL transaction, with its statements pipelined.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::{BoxFuture, try_join_all};
use futures_util::{FutureExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::bulk::{self, given};
use super::hosts::Pooled;
use super::pooler;
use super::role::{Role, STATE};
use super::wire::{Param, placeholders};
use crate::record::Cells;
use crate::store::Access;
use crate::tx::Bulk;
use crate::{Error, FromRow, Result, Row, Rows, Value};

/// Longer than any of the server's own timeouts, so it ends only a wait for a silent server.
const ROUND_TRIP_TIMEOUT: Duration = Duration::from_secs(6);

/// Set for each transaction rather than each connection, so that they hold behind a pooler.
///
/// A replica that freezes loses its locks when it has been idle, or has read nothing, for 3 s.
/// Plans are kept for a connection's life, so one made while a table was tiny must not scan it.
const SETTINGS: &str = "set_config('idle_in_transaction_session_timeout', '3s', true),
                        set_config('tcp_user_timeout', '3s', true),
                        set_config('lock_timeout', '4s', true),
                        set_config('statement_timeout', '5s', true),
                        set_config('jit', 'off', true),
                        set_config('enable_seqscan', 'off', true)";

/// Start-up refuses `synchronous_commit=off`; this covers its being turned off afterwards.
const WRITE_SETTINGS: &str = "set_config('plan_cache_mode', 'force_generic_plan', true),
                              CASE current_setting('synchronous_commit')
                                  WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";

type Answer = oneshot::Receiver<Vec<tokio_postgres::Row>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Plan {
    Kept,
    Fresh,
}

struct Queued {
    sql: String,
    params: Vec<Param>,
    plan: Plan,
    rows: oneshot::Sender<Vec<tokio_postgres::Row>>,
}

struct Shared {
    /// `None` only while dropping.
    client: Option<Pooled>,
    queue: Mutex<Vec<Queued>>,
    /// The server's [`STATE`], until the first round trip has checked it.
    state: Mutex<Option<Answer>>,
    /// Held during a round trip. Keeps the first error, which dooms the transaction.
    failure: tokio::sync::Mutex<Option<Error>>,
    ended: AtomicBool,
    behind_pooler: Arc<AtomicBool>,
    round_trip_timeout: Duration,
}

/// A connection returns to the pool only if its transaction is known to be over.
impl Drop for Shared {
    fn drop(&mut self) {
        if !*self.ended.get_mut() {
            drop(self.client.take().map(Pooled::take));
        }
    }
}

#[derive(Clone)]
pub(crate) struct Session(Arc<Shared>);

impl Session {
    fn new(client: Pooled, behind_pooler: Arc<AtomicBool>, round_trip_timeout: Duration) -> Self {
        Self(Arc::new(Shared {
            client: Some(client),
            queue: Mutex::default(),
            state: Mutex::default(),
            failure: tokio::sync::Mutex::default(),
            ended: AtomicBool::new(false),
            behind_pooler,
            round_trip_timeout,
        }))
    }

    /// The caller begins the transaction. It keeps nothing prepared, so a pooler does no harm.
    pub(super) fn unhurried(client: Pooled) -> Self {
        Self::new(client, Arc::new(true.into()), Duration::MAX)
    }

    pub(super) fn begin(client: Pooled, access: Access, behind_pooler: Arc<AtomicBool>) -> Self {
        let session = Self::new(client, behind_pooler, ROUND_TRIP_TIMEOUT);
        // A writer must see what was committed while it waited for its lock.
        let (begin, settings) = match access.writes() {
            false => (
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
                format!("SELECT {STATE}, {SETTINGS}"),
            ),
            true => (
                "BEGIN ISOLATION LEVEL READ COMMITTED",
                format!("SELECT {STATE}, {SETTINGS}, {WRITE_SETTINGS}"),
            ),
        };
        session.enqueue(begin.into(), Vec::new(), Plan::Kept);
        *session.0.state.lock() = Some(session.enqueue(settings, Vec::new(), Plan::Kept));
        session
    }

    pub(super) async fn end(&self, verb: &str) -> Result<()> {
        self.enqueue(verb.into(), Vec::new(), Plan::Kept);
        self.flush().await?;
        self.0.ended.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Rolls back. After a failure the connection is closed instead, which does the same.
    pub(super) async fn abandon(self) {
        self.0.queue.lock().clear();
        let _ = self.end("ROLLBACK").await;
    }

    pub(crate) fn now_ms(&self) -> BoxFuture<'static, Result<i64>> {
        let sql = "SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint";
        self.query(sql, &[], Plan::Kept).map(|rows| Ok(rows?[0])).boxed()
    }

    pub(crate) fn query<T: FromRow>(&self, sql: &str, params: &[Value<'_>], plan: Plan) -> Rows<T> {
        self.rows(placeholders(sql, "$"), params.iter().map(Param::single).collect(), plan)
    }

    /// `OFFSET 0` keeps the subquery a lookup per row, whatever the planner's statistics say.
    pub(crate) fn query_each<T: FromRow, const N: usize>(
        &self,
        sql: &str,
        params: &[[Value<'_>; N]],
    ) -> Rows<T> {
        let lookup = placeholders(sql, "given.p");
        let sql = format!("SELECT found.* FROM {}, LATERAL ({lookup} OFFSET 0) found", given(N));
        let column = |index| Param::array(params.iter().map(|row: &[_; N]| &row[index]).collect());
        self.rows(sql, (0..N).map(column).collect(), Plan::Kept)
    }

    pub(crate) async fn stream<E: From<Error>>(
        &self,
        sql: &str,
        mut visit: impl FnMut(&dyn Cells) -> Result<(), E>,
    ) -> Result<(), E> {
        self.flush().await?;
        let rows = self.client().query_typed_raw(sql, Vec::<(Param, _)>::new()).await;
        let mut rows = pin!(rows.map_err(Error::from)?);
        while let Some(row) = rows.try_next().await.map_err(Error::from)? {
            visit(&row)?;
        }
        Ok(())
    }

    pub(crate) async fn run_script(&self, sql: &str) -> Result<()> {
        self.flush().await?;
        Ok(self.client().batch_execute(sql).await?)
    }

    pub(crate) fn bulk<R>(
        &self,
        bulk: &Bulk<'_>,
        rows: &[R],
        cell: impl Fn(&R, usize) -> Value<'_>,
    ) {
        let column = |index| {
            let values: Vec<_> = rows.iter().map(|row| cell(row, index)).collect();
            Param::array(values.iter().collect())
        };
        if let Some(sql) = bulk::lock(bulk) {
            self.enqueue(sql, (0..bulk.key.len()).map(column).collect(), Plan::Kept);
        }
        self.enqueue(bulk::write(bulk), (0..bulk.width()).map(column).collect(), Plan::Kept);
    }

    fn client(&self) -> &Pooled {
        self.0.client.as_ref().expect("a live session has its connection")
    }

    fn rows<T: FromRow>(&self, sql: String, params: Vec<Param>, plan: Plan) -> Rows<T> {
        let mut rows = self.enqueue(sql, params, plan);
        let session = self.clone();
        Box::pin(async move {
            let rows = match rows.try_recv() {
                Ok(rows) => rows,
                Err(_) => {
                    session.flush().await?;
                    rows.await
                        .map_err(|_| Error::Fault("a query outlived its transaction".into()))?
                }
            };
            rows.iter().map(|row| Row::parse(row)).collect()
        })
    }

    fn enqueue(&self, sql: String, params: Vec<Param>, plan: Plan) -> Answer {
        let (rows, receiver) = oneshot::channel();
        self.0.queue.lock().push(Queued { sql, params, plan, rows });
        receiver
    }

    async fn flush(&self) -> Result<()> {
        let mut failure = self.0.failure.lock().await;
        if failure.is_none() {
            let queue = std::mem::take(&mut *self.0.queue.lock());
            let silent = |_| Err(self.leave_server("it did not answer in time"));
            let sent =
                tokio::time::timeout(self.0.round_trip_timeout, self.round_trip(queue)).await;
            let noticed = |error| {
                self.0.behind_pooler.fetch_or(pooler::is_cause_of(&error), Ordering::Relaxed);
                Error::from(error)
            };
            let sent = sent.map_or_else(silent, |sent| sent.map_err(noticed));
            *failure = self.check_state().and(sent).err();
        }
        failure.clone().map_or(Ok(()), Err)
    }

    /// Behind a pooler, a connection can come to lead to a standby, whose rows may be stale.
    fn check_state(&self) -> Result<()> {
        let state = self.0.state.lock().take().and_then(|mut answer| answer.try_recv().ok());
        let checked = state.iter().flatten().try_for_each(|row| Role::ReadWrite.check(row));
        checked.map_err(|cause| self.leave_server(cause))
    }

    fn leave_server(&self, cause: &str) -> Error {
        if let Some(pool) = Pooled::pool(self.client()) {
            pool.manager().retire_connections();
        }
        Error::Unavailable(format!("cannot use PostgreSQL: {cause}"))
    }

    /// The driver sends a prepared statement when it is first polled, so all are prepared before
    /// any is sent. Every result is checked: COMMIT of an aborted transaction reports success.
    async fn round_trip(&self, queue: Vec<Queued>) -> Result<(), tokio_postgres::Error> {
        let behind_pooler = self.0.behind_pooler.load(Ordering::Relaxed);
        let client = self.client();
        let statements = try_join_all(queue.iter().map(async |queued| {
            if queued.plan == Plan::Fresh || behind_pooler {
                return Ok(None);
            }
            let types: Vec<_> = queued.params.iter().map(Param::sql_type).collect();
            client.prepare_typed_cached(&queued.sql, &types).await.map(Some)
        }))
        .await?;
        try_join_all(queue.into_iter().zip(statements).map(async |(queued, statement)| {
            let Queued { sql, params, rows, .. } = queued;
            let stream = match statement {
                Some(statement) => client.query_raw(&statement, &params).await?,
                None => {
                    let typed: Vec<_> = params.iter().map(|it| (it, it.sql_type())).collect();
                    client.query_typed_raw(&sql, typed).await?
                }
            };
            let _ = rows.send(stream.try_collect().await?);
            Ok::<_, tokio_postgres::Error>(())
        }))
        .await?;
        Ok(())
    }
}
