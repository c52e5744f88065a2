//! A disk that fails one write or one sync, each in turn. `failing_disk.c` plays the disk.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use cyclesd_testkit::{Client, json};
use rusqlite::Connection;
use tempfile::TempDir;

use crate::harness::{Process, Server, assert_unavailable, eventually};
use crate::serve_in;

const DATABASE: &str = "*/cyclesd.db";
const DATABASE_AND_LOG: &str = "*/cyclesd.db*";

static DISK: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("failing_disk.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/process/failing_disk.c");
    let compiled =
        Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(&library).status();
    assert!(compiled.unwrap().success());
    library
});

/// A data folder as a killed server left it, with a tenant and a log that is yet to be copied.
struct Original {
    data: TempDir,
    acme: Client,
}

impl Original {
    async fn new() -> Self {
        let data = TempDir::new().unwrap();
        let mut server = Server::start(&mut serve_in(&data)).await;
        let acme = server.admin.provision("acme", 1_000).await;
        server.process.terminate().await;
        let mut server = Server::start(&mut serve_in(&data)).await;
        server.admin.create_tenant("other").await.created();
        server.process.kill();
        Self { data, acme }
    }

    /// Serves a copy, on a disk that fails the `nth` of those calls on those files.
    async fn failing(&self, call: &str, files: &str, nth: usize) -> Trial {
        let data = TempDir::new().unwrap();
        for name in ["cyclesd.db", "cyclesd.db-wal"] {
            fs::copy(self.data.path().join(name), data.path().join(name)).unwrap();
        }
        let mut process = Process::spawn(serve_in(&data).env("LD_PRELOAD", &*DISK).envs([
            ("FAIL_CALL", call),
            ("FAIL_FILES", files),
            ("FAIL_AT", &nth.to_string()),
        ]));
        let listens_or_has_exited = async || process.has_printed("Console") || process.has_exited();
        eventually("the start", listens_or_has_exited).await;
        let stdout = process.stdout();
        let url = stdout.lines().find_map(|line| line.strip_prefix("Runtime API: "));
        let acme = url.map(|url| self.acme.at(&Client::new(url, url)));
        Trial { data, process, acme, acknowledged: 0, unknown: 0 }
    }
}

struct Trial {
    data: TempDir,
    process: Process,
    /// `None` once the server has stopped.
    acme: Option<Client>,
    acknowledged: i64,
    unknown: i64,
}

impl Trial {
    /// Spends 1, and stores `bytes` with it.
    async fn spend(&mut self, bytes: usize) {
        let Some(acme) = &self.acme else { return };
        let event = acme.event("tenant:acme", 1).set("metadata", json!({"a": "x".repeat(bytes)}));
        match event.try_send().await {
            Ok(response) if response.status == 201 => self.acknowledged += 1,
            Ok(response) => {
                assert_unavailable(&response);
                self.unknown += 1;
            }
            Err(_) => (self.acme, self.unknown) = (None, self.unknown + 1),
        }
    }

    /// Spends until the log is `megabytes` long.
    async fn grow_log(&mut self, megabytes: u64) {
        let log = self.data.path().join("cyclesd.db-wal");
        while self.acme.is_some() && fs::metadata(&log).unwrap().len() < megabytes * 1_000_000 {
            self.spend(1_000_000).await;
        }
    }

    /// Stops the server. Returns whether it met the fault, which it must then have reported.
    async fn stop(&mut self) -> bool {
        if !self.process.has_exited() {
            self.process.signal("TERM");
        }
        let status = self.process.exit().await;
        let log = self.process.stderr();
        let Some((_, after)) = log.split_once("injected: ") else { return false };
        assert!(after.contains("I/O error") || after.contains("os error 5"), "nothing was logged");
        assert!(!(after.starts_with("sync") && status.success()), "it outlived a failed sync");
        true
    }

    fn connect(&self) -> Connection {
        Connection::open(self.data.path().join("cyclesd.db")).unwrap()
    }

    /// Another process's view of this moment. Checkpoints stop short of anything later.
    fn reader(&self) -> Connection {
        let reader = self.connect();
        reader.execute_batch("BEGIN; SELECT count(*) FROM tenants").unwrap();
        reader
    }

    async fn assert_nothing_is_lost(&self) {
        let mut server = Server::start(&mut serve_in(&self.data)).await;
        let spent = server.admin.ledger("tenant:acme").await.spent;
        assert!((0..=self.unknown).contains(&(spent - self.acknowledged)), "{spent} is spent");
        server.admin.get("/v1/admin/tenants/other").await.ok();
        server.process.terminate().await;
        let check = self.connect().query_row("PRAGMA integrity_check", [], |row| row.get(0));
        assert_eq!(check, Ok("ok".to_owned()));
    }
}

/// From recovery through two commits to the last checkpoint. Returns how many calls there were.
async fn fail_each(call: &str, files: &str) -> usize {
    let original = Original::new().await;
    for nth in 1.. {
        let mut trial = original.failing(call, files, nth).await;
        trial.spend(0).await;
        trial.spend(0).await;
        let met_fault = trial.stop().await;
        trial.assert_nothing_is_lost().await;
        if !met_fault {
            return nth - 1;
        }
    }
    unreachable!()
}

#[tokio::test]
async fn any_write_that_fails_is_logged_and_loses_nothing() {
    assert!(fail_each("write", DATABASE_AND_LOG).await > 20);
}

#[tokio::test]
async fn any_sync_that_fails_stops_the_server_and_loses_nothing() {
    assert!(fail_each("sync", DATABASE_AND_LOG).await > 5);
}

#[tokio::test]
async fn a_new_database_is_not_served_unless_its_folder_is_synced() {
    let data = TempDir::new().unwrap();
    let parent = data.path().canonicalize().unwrap();
    let mut command = serve_in(&data);
    command.env("CYCLES_DATA_DIR", parent.join("new/data")).env("LD_PRELOAD", &*DISK);
    command.envs([("FAIL_CALL", "sync"), ("FAIL_AT", "1")]).env("FAIL_FILES", parent);
    Process::refusal(&mut command, "Input/output error").await;
}

/// SQLite counts the pages of a partial checkpoint as copied before they are synced, in an index
/// that lasts as long as any process has the database open.
#[tokio::test]
async fn pages_that_a_partial_checkpoint_lost_are_copied_again() {
    /// Recovery makes two syncs of the database, so this one is the copying thread's first.
    const SYNC: usize = 3;
    let original = Original::new().await;
    for reader_outlasts_restart in [false, true] {
        let mut trial = original.failing("sync", DATABASE, SYNC).await;
        trial.grow_log(20).await;
        let reader = trial.reader();
        trial.grow_log(34).await;
        eventually("the server to stop", async || trial.process.has_exited()).await;
        assert!(trial.stop().await && trial.acknowledged > 30);

        reader.execute_batch("COMMIT").unwrap();
        let _reader = reader_outlasts_restart.then_some(reader);
        trial.assert_nothing_is_lost().await;
    }
}

#[tokio::test]
async fn a_checkpoint_that_cannot_write_is_made_up_for() {
    let mut trial = Original::new().await.failing("write", DATABASE, 1_000).await;
    trial.grow_log(33).await;
    let database = trial.data.path().join("cyclesd.db");
    eventually("a checkpoint", async || fs::metadata(&database).unwrap().len() > 30_000_000).await;
    trial.spend(0).await;

    assert_eq!(trial.unknown, 0);
    assert!(trial.stop().await);
    trial.assert_nothing_is_lost().await;
}
