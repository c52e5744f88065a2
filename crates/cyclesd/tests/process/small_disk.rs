//! A real filesystem of 64 MiB, which the server or another program fills.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::Command;

use cyclesd_testkit::{Client, json};
use tempfile::TempDir;

use crate::harness::{self, Process, Server, assert_unavailable};

/// A tmpfs in namespaces of its own, so that it takes no root and ends with its holder.
struct SmallDisk {
    root: PathBuf,
    holder: Process,
    mount_point: TempDir,
}

impl SmallDisk {
    async fn new() -> Self {
        let mount_point = TempDir::new().unwrap();
        let script = r#"mount -t tmpfs -o size=64m tmpfs "$0" && echo mounted && exec sleep 600"#;
        let mut holder = Process::spawn(
            Command::new("unshare").args(["-rm", "sh", "-c", script]).arg(mount_point.path()),
        );
        holder.announced("mounted").await;
        let root = format!("/proc/{}/root{}", holder.id(), mount_point.path().display()).into();
        Self { root, holder, mount_point }
    }

    async fn serve(&self) -> Server {
        let serve = harness::serve();
        let mut command = Command::new("nsenter");
        command.args(["--preserve-credentials", "-U", "-m", "-t", &self.holder.id().to_string()]);
        command.arg(serve.get_program()).args(serve.get_args()).env_clear();
        command.envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Server::start(command.env("CYCLES_DATA_DIR", self.mount_point.path().join("data"))).await
    }

    /// As another program would, to the last byte.
    fn fill(&self) {
        let file = File::options().create(true).append(true).open(self.root.join("filler"));
        let error = io::copy(&mut io::repeat(0), &mut file.unwrap()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StorageFull);
    }

    fn make_room(&self) {
        fs::remove_file(self.root.join("filler")).unwrap();
    }
}

async fn is_ready(server: &Server) -> bool {
    server.admin.get("/actuator/health/readiness").await.status == 200
}

async fn holds(acme: &Client, count: usize) -> Vec<String> {
    let mut ids = Vec::new();
    for _ in 0..count {
        ids.push(acme.reserve("tenant:acme", 1).set("ttl_ms", 3_600_000).await.id());
    }
    ids
}

#[tokio::test]
#[ignore = "needs user namespaces"]
async fn commits_revocations_and_restarts_work_on_a_disk_that_another_program_filled() {
    let disk = SmallDisk::new().await;
    let mut server = disk.serve().await;
    let acme = server.admin.provision("acme", 1_000).await;

    // Twice, because the space that is given up the first time must be set aside again.
    for round in 1..=2 {
        let culprit = server.admin.create_key("acme").await.created();
        let mut holds = holds(&acme.at(&server.admin), 90).await.into_iter();
        let mut commit_some = async |server: &Server| {
            for id in holds.by_ref().take(30) {
                acme.at(&server.admin).commit(&id, 1).await.ok();
            }
        };

        disk.fill();
        server.admin.revoke_key(culprit["key_id"].as_str().unwrap()).await.ok();
        // It takes whatever comes free, too.
        disk.fill();
        commit_some(&server).await;
        assert!(!is_ready(&server).await);
        assert_unavailable(&acme.at(&server.admin).event("tenant:acme", 1).await);

        server.process.kill();
        disk.fill();
        server = disk.serve().await;
        commit_some(&server).await;

        server.process.terminate().await;
        server = disk.serve().await;
        commit_some(&server).await;
        server.admin.holder_of(&culprit).balances("tenant=acme").await.expect(401);
        assert_eq!(server.admin.ledger("tenant:acme").await.spent, 90 * round);

        disk.make_room();
        assert!(is_ready(&server).await);
    }
}

#[tokio::test]
#[ignore = "needs user namespaces"]
async fn a_server_that_was_stopped_starts_on_a_disk_that_has_filled_since() {
    let disk = SmallDisk::new().await;
    let mut server = disk.serve().await;
    let acme = server.admin.provision("acme", 1_000).await;

    // The second time, the server has already met a full disk while it ran.
    for id in holds(&acme, 2).await {
        disk.fill();
        acme.at(&server.admin).extend(&id, 1).await.ok();
        server.process.terminate().await;
        disk.fill();
        server = disk.serve().await;
        acme.at(&server.admin).commit(&id, 1).await.ok();

        disk.make_room();
        assert!(is_ready(&server).await);
    }
}

#[tokio::test]
#[ignore = "needs user namespaces"]
async fn a_tenant_cannot_fill_the_disk_and_freed_pages_count_as_room() {
    let disk = SmallDisk::new().await;
    let mut server = disk.serve().await;
    let acme = server.admin.provision("acme", 1_000).await;
    let hold = holds(&acme, 1).await.remove(0);

    let large =
        || acme.event("tenant:acme", 0).set("metadata", json!({"a": "x".repeat(1_000_000)}));
    let mut stored = 0;
    while is_ready(&server).await {
        large().await.created();
        stored += 1;
    }
    assert!((25..48).contains(&stored), "{stored} MB fit above a floor of 16 MiB");
    for ask in [Client::reserve, Client::dry_run, Client::decide] {
        assert_unavailable(&ask(&acme, "tenant:acme", 1).await);
    }
    // With their metadata, these would take the room below half the floor and be refused.
    for _ in 0..10 {
        large().await.created();
    }
    acme.commit(&hold, 1).await.ok();
    assert_eq!(server.process.stderr().matches("below the floor").count(), 1);
    server.process.terminate().await;

    // As retention would. The file keeps its length.
    let copy = TempDir::new().unwrap();
    let (original, copy) = (disk.root.join("data/cyclesd.db"), copy.path().join("cyclesd.db"));
    let length = fs::copy(&original, &copy).unwrap();
    rusqlite::Connection::open(&copy).unwrap().execute_batch("DELETE FROM direct_events").unwrap();
    assert_eq!(fs::copy(&copy, &original).unwrap(), length);
    disk.fill();
    let server = disk.serve().await;
    assert!(is_ready(&server).await);
    holds(&acme.at(&server.admin), 1).await;
}
