//! A server in this process, and the levers that a test has on it.

use std::sync::Arc;
use std::time::Duration;

use cyclesd_server::{EvidenceSettings, Server, Settings};
use cyclesd_store::{Clock, Store};
use cyclesd_testkit::ScratchDatabase;
pub use cyclesd_testkit::{Client, Ledger, Plane, Request, Response, UNIT, Value, amount, json};
use futures_util::{StreamExt, stream};
use tempfile::TempDir;
use tokio::sync::{Semaphore, SemaphorePermit};

/// Where every test's clock starts, in both of the protocol's spellings.
pub const T0: i64 = 1_800_000_000_000;
pub const T0_TEXT: &str = "2027-01-15T08:00:00Z";

pub const HOUR: i64 = 3_600_000;
pub const DAY: i64 = 24 * HOUR;
/// The default lease of a reservation, and the grace period after it.
pub const TTL: i64 = 60_000;
pub const GRACE: i64 = 5_000;

pub const ACME: &str = "tenant:acme";
pub const BOT: &str = "tenant:acme/agent:bot";

pub const ADMIN_KEY: &str = "the-admin-key";

/// Keeps a machine with many cores within PostgreSQL's default of 100 connections.
static DATABASES: Semaphore = Semaphore::const_new(3);

pub enum Storage {
    Sqlite(TempDir),
    Postgres { database: ScratchDatabase, _permit: SemaphorePermit<'static> },
}

impl Storage {
    pub async fn create() -> Arc<Self> {
        let _permit = DATABASES.acquire().await.unwrap();
        Arc::new(match ScratchDatabase::create().await {
            Some(database) => Self::Postgres { database, _permit },
            None => Self::Sqlite(TempDir::new().unwrap()),
        })
    }

    async fn open(&self, clock: Clock) -> Store {
        match self {
            Self::Sqlite(dir) => Store::open_sqlite(dir.path(), clock).await,
            Self::Postgres { database, .. } => Store::open_postgres(database.url(), 8, clock).await,
        }
        .unwrap()
    }
}

pub struct App {
    pub anonymous: Client,
    pub admin: Client,
    pub clock: Clock,
    pub server: Server,
    pub store: Store,
    pub storage: Arc<Storage>,
}

impl App {
    pub async fn start() -> Self {
        Self::start_with(|_| {}).await
    }

    /// A server, and a key holder of the tenant `acme`, whose budget is 1,000.
    pub async fn with_acme() -> (Self, Client) {
        let app = Self::start().await;
        let acme = app.admin.provision("acme", 1_000).await;
        (app, acme)
    }

    pub async fn start_with(configure: impl FnOnce(&mut Settings)) -> Self {
        Self::start_on(Storage::create().await, Clock::manual(T0), configure).await
    }

    pub async fn start_on(
        storage: Arc<Storage>,
        clock: Clock,
        configure: impl FnOnce(&mut Settings),
    ) -> Self {
        let mut settings = Settings::new(ADMIN_KEY.into(), [7; 32]);
        settings.runtime_addr = "127.0.0.1:0".into();
        settings.admin_addr = "127.0.0.1:0".into();
        settings.sweep_interval = None;
        configure(&mut settings);

        let store = storage.open(clock.clone()).await;
        let server = Server::start(store.clone(), settings).await.unwrap();
        let anonymous = Client::new(
            format!("http://{}", server.runtime_addr()),
            format!("http://{}", server.admin_addr()),
        );
        let admin = anonymous.with_admin_key(ADMIN_KEY);
        Self { anonymous, admin, clock, server, store, storage }
    }

    /// A new server on the same data, with new ports and nothing in memory.
    pub async fn restart(self) -> Self {
        self.restart_with(|_| {}).await
    }

    pub async fn restart_with(self, configure: impl FnOnce(&mut Settings)) -> Self {
        self.server.shutdown().await;
        self.store.close().await;
        Self::start_on(self.storage, self.clock, configure).await
    }

    /// Moves the clock to `ms` after [`T0`].
    pub fn set_time(&self, ms: i64) {
        self.clock.advance(T0 + ms - self.clock.now_ms());
    }

    pub async fn sweep_at(&self, ms: i64) {
        self.set_time(ms);
        self.server.sweep().await.unwrap();
    }

    /// Like `Client::provision`, with settings for the tenant and a budget of 1,000.
    pub async fn tenant(&self, tenant: &str, settings: Value) -> Client {
        with_fields(self.admin.create_tenant(tenant), settings).await.created();
        self.budget(&format!("tenant:{tenant}"), 1_000).await;
        self.admin.holder_of(&self.admin.create_key(tenant).await.created())
    }

    /// The holder of a new key of `acme`.
    pub async fn key(&self, settings: Value) -> Client {
        self.admin.holder_of(&with_fields(self.admin.create_key("acme"), settings).await.created())
    }

    pub async fn budget(&self, scope: &str, allocated: i64) {
        self.admin.create_budget(scope, allocated).await.created();
    }

    pub async fn budget_with_overdraft(&self, scope: &str, allocated: i64, limit: i64) {
        let request = self.admin.create_budget(scope, allocated);
        request.set("overdraft_limit", amount(limit)).await.created();
    }

    /// A budget's `[remaining, reserved, spent, debt]`.
    pub async fn figures(&self, scope: &str) -> [i64; 4] {
        let Ledger { remaining, reserved, spent, debt, .. } = self.admin.ledger(scope).await;
        [remaining, reserved, spent, debt]
    }

    /// Changes the data of `acme` in a way that no endpoint can.
    pub async fn sql(&self, statement: &str) {
        let statement = statement.to_owned();
        let write = self.store.write(|tx| async move { tx.execute(&statement, &[]) });
        write.await.unwrap();
    }

    pub async fn set_acme_status(&self, status: &str) {
        self.sql(&format!(
            "UPDATE tenants SET status = '{status}', version = version + 1 WHERE tenant_id = 'acme'"
        ))
        .await;
    }

    /// The first column of each row, which must be text.
    pub async fn select(&self, query: &str) -> Vec<String> {
        let query = query.to_owned();
        let read = self.store.read(|tx| async move { tx.query(&query, &[]).await });
        read.await.unwrap()
    }
}

pub const SERVER_ID: &str = "https://cycles.example.com/v1";

pub fn signing(seed: u8) -> EvidenceSettings {
    EvidenceSettings {
        server_id: SERVER_ID.into(),
        seed: [seed; 32],
        signer_did: None,
        kid: None,
        nbf_ms: 0,
        retired_keys: Vec::new(),
    }
}

/// Sets each dotted path of `fields` in the request's body.
pub fn with_fields(request: Request, fields: Value) -> Request {
    let Value::Object(fields) = fields else { panic!("not an object: {fields}") };
    fields.into_iter().fold(request, |request, (path, value)| request.set(&path, value))
}

/// Sets a field to text that a `Value` could not hold.
pub fn with_literal(request: &Request, path: &str, literal: impl AsRef<[u8]>) -> Request {
    let body = request.clone().set(path, "<literal>").body().to_string();
    let (before, after) = body.split_once(r#""<literal>""#).unwrap();
    request.clone().raw([before.as_bytes(), literal.as_ref(), after.as_bytes()].concat())
}

/// Sends up to 200 requests at a time. The answers are in no particular order.
pub async fn at_once(requests: impl IntoIterator<Item = Request>) -> Vec<Response> {
    let sent = stream::iter(requests).map(|request| tokio::spawn(request.into_future()));
    sent.buffer_unordered(200).map(Result::unwrap).collect().await
}

/// Asserts that every answer but the successes is this refusal, and returns the successes.
#[track_caller]
pub fn granted(answers: Vec<Response>, status: u16, code: &str) -> Vec<Response> {
    let (granted, refused): (Vec<_>, Vec<_>) = answers.into_iter().partition(|a| a.status < 300);
    for answer in refused {
        answer.refused(status, code);
    }
    granted
}

/// One text field of each row.
#[track_caller]
pub fn column(rows: &Value, field: &str) -> Vec<String> {
    let rows = rows.as_array().expect("rows");
    rows.iter().map(|row| row[field].as_str().expect(field).into()).collect()
}

/// The runtime `Balance` of a budget without debt or overdraft.
pub fn balance(path: &str, allocated: i64, reserved: i64, spent: i64) -> Value {
    json!({
        "scope": path.rsplit('/').next(),
        "scope_path": path,
        "allocated": amount(allocated),
        "reserved": amount(reserved),
        "spent": amount(spent),
        "remaining": amount(allocated - reserved - spent),
    })
}

/// Turns what would hang into a failure.
pub async fn eventually<T>(outcome: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), outcome).await.expect("it never happened")
}

/// Asserts the members that `expected` has, at any depth. A null stands for an absent member.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    fn has(actual: &Value, expected: &Value) -> bool {
        match expected {
            Value::Object(members) => members.iter().all(|(name, it)| has(&actual[name], it)),
            _ => actual == expected,
        }
    }
    assert!(has(actual, &expected), "{actual:#} lacks {expected:#}");
}

/// The sum of the series `name` that have all of `labels`, such as `status="200"`.
pub async fn metric(app: &App, plane: Plane, name: &str, labels: &[&str]) -> f64 {
    let page = app.admin.get("/actuator/prometheus").on(plane).await.ok();
    let series = page
        .as_str()
        .unwrap()
        .lines()
        .filter_map(|line| line.strip_prefix(name)?.strip_prefix('{'));
    let series = series.filter(|line| labels.iter().all(|label| line.contains(label)));
    series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}
