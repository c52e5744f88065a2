//! A store of either kind, and the commands that work on it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use cyclesd_store::whole::Location;
use cyclesd_testkit::{Client, Plane, ScratchDatabase, UNIT, Value};
use tempfile::TempDir;

use crate::harness::{self, Process, Server};

pub const KEY_VARIABLE: &str = "WEBHOOK_SECRET_ENCRYPTION_KEY";

/// The one that [`harness::serve`] has.
pub const KEY: &str = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=";
pub const OTHER_KEY: &str = "BBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBA=";

pub struct Store {
    scratch: TempDir,
    database: Option<ScratchDatabase>,
}

impl Store {
    pub fn sqlite() -> Self {
        Self { scratch: TempDir::new().unwrap(), database: None }
    }

    pub async fn of_each_kind() -> Vec<Self> {
        let postgres = ScratchDatabase::create().await;
        let postgres = postgres.map(|database| Self { database: Some(database), ..Self::sqlite() });
        [Self::sqlite()].into_iter().chain(postgres).collect()
    }

    /// It does not exist until a command creates it.
    pub fn folder(&self) -> PathBuf {
        self.file("data")
    }

    /// A path beside the store.
    pub fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn location(&self) -> Location {
        match &self.database {
            Some(database) => Location::Postgres(database.url().into()),
            None => Location::Folder(self.folder()),
        }
    }

    pub fn cyclesd(&self, subcommand: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cyclesd"));
        command.env_clear().env(KEY_VARIABLE, KEY).arg(subcommand);
        self.chosen_for(command)
    }

    pub fn server(&self) -> Command {
        self.chosen_for(harness::serve())
    }

    pub async fn serve(&self) -> Server {
        Server::start(&mut self.server()).await
    }

    /// Asserts that no ledger differs from its holds, and returns what `check` printed.
    pub async fn check(&self) -> String {
        Process::run(&mut self.cyclesd("check")).await
    }

    pub async fn back_up(&self) -> PathBuf {
        let file = self.file("backup");
        Process::run(self.cyclesd("backup").arg(&file).args(["--keep-free-mb", "1"])).await;
        file
    }

    /// Asserts that no command has left anything, not even empty tables.
    pub async fn assert_untouched(&self) {
        assert!(!self.folder().exists());
        Process::refusal(&mut self.cyclesd("check"), "holds no cyclesd store").await;
    }

    /// Changes rows behind cyclesd's back.
    pub async fn tamper(&self, sql: &str) {
        match &self.database {
            Some(database) => database.connect().await.batch_execute(sql).await.unwrap(),
            None => rusqlite::Connection::open(self.folder().join("cyclesd.db"))
                .and_then(|connection| connection.execute_batch(sql))
                .unwrap(),
        }
    }

    fn chosen_for(&self, mut command: Command) -> Command {
        match &self.database {
            Some(database) => command.env("DATABASE_URL", database.url()),
            None => command.env("CYCLES_DATA_DIR", self.folder()),
        };
        command
    }
}

/// Every row of every list, by the list's path.
pub async fn all_lists(admin: &Client) -> BTreeMap<String, Vec<Value>> {
    let mut lists = BTreeMap::new();
    let mut read = async |path: String, field: &str| {
        let list = match path.starts_with("/v1/reservations") {
            true => admin.get(&path).query("include", "metadata,committed_metadata,evidence"),
            false => admin.get(&path).on(Plane::Admin),
        };
        let rows = list.query("limit", 100).rows(field).await;
        lists.insert(path, rows.clone());
        rows
    };
    for tenant in read("/v1/admin/tenants".into(), "tenants").await {
        let id = tenant["tenant_id"].as_str().unwrap();
        read(format!("/v1/admin/policies?tenant_id={id}"), "policies").await;
        read(format!("/v1/reservations?tenant={id}"), "reservations").await;
        read(format!("/v1/x-cyclesd/charges?tenant={id}&unit={UNIT}"), "charges").await;
    }
    for subscription in read("/v1/admin/webhooks".into(), "subscriptions").await {
        let id = subscription["subscription_id"].as_str().unwrap();
        read(format!("/v1/admin/webhooks/{id}/deliveries"), "deliveries").await;
    }
    read("/v1/admin/api-keys".into(), "keys").await;
    read("/v1/admin/budgets".into(), "ledgers").await;
    read("/v1/admin/events".into(), "events").await;
    read("/v1/admin/audit/logs".into(), "logs").await;
    read("/v1/x-cyclesd/allowances".into(), "allowances").await;
    lists.insert("/v1/x-cyclesd/usage".into(), usage(admin).await);
    lists
}

/// A row for each tenant and agent.
pub async fn usage(admin: &Client) -> Vec<Value> {
    let report = admin.get("/v1/x-cyclesd/usage?group_by=tenant,agent").query("unit", UNIT);
    // That filter can only be answered from the line items.
    let of_items = report.clone().query("without", "dimensions.none").on(Plane::Admin).await.ok();
    assert_eq!(of_items, report.clone().on(Plane::Admin).await.ok());
    report.on(Plane::Admin).await.ok()["rows"].as_array().unwrap().clone()
}
