use std::fs;

use cyclesd_testkit::json;
use rlimit::{INFINITY, Resource};
use tempfile::TempDir;

use crate::harness::{Server, assert_unavailable, once_available};
use crate::serve_in;

fn limit_file_size(server: &Server, bytes: u64) {
    let pid = server.process.id().try_into().unwrap();
    rlimit::prlimit(pid, Resource::FSIZE, Some((bytes, INFINITY)), None).unwrap();
}

#[tokio::test]
async fn a_full_disk_answers_503_until_space_returns() {
    let data = TempDir::new().unwrap();
    let mut server = Server::start(&mut serve_in(&data)).await;
    let acme = server.admin.provision("acme", 1_000_000).await;
    let reserve = || acme.reserve("tenant:acme", 1).set("ttl_ms", 3_600_000);

    // Not a whole number of pages, so the write that fails is also torn.
    let wal_size = fs::metadata(data.path().join("cyclesd.db-wal")).unwrap().len();
    limit_file_size(&server, wal_size + 100_001);
    let mut granted = 0;
    let failed = loop {
        let request = reserve();
        let response = request.send().await;
        if response.status != 200 {
            assert_unavailable(&response);
            break request;
        }
        granted += 1;
        assert!(granted < 10_000, "the disk never filled");
    };
    assert_unavailable(&failed.send().await);
    assert_eq!(server.admin.ledger("tenant:acme").await.reserved, granted);
    acme.get("/actuator/health/liveness").await.ok();

    limit_file_size(&server, INFINITY);
    once_available(&failed).await.id();
    reserve().await.id();

    server.process.kill();
    let restarted = Server::start(&mut serve_in(&data)).await;
    assert_eq!(restarted.admin.ledger("tenant:acme").await.reserved, granted + 2);
}

#[tokio::test]
async fn below_the_floor_the_server_is_not_ready_and_tells_the_admin_why() {
    let data = TempDir::new().unwrap();
    let floor = u32::MAX.to_string();
    let server = Server::start(serve_in(&data).env("CYCLES_DISK_FLOOR_MIB", floor)).await;
    let acme = server.admin.provision("acme", 1).await;

    for path in ["/actuator/health", "/actuator/health/readiness"] {
        assert_eq!(acme.get(path).await.expect(503), json!({"status": "DOWN"}));
    }
    let health = server.admin.get("/actuator/health").await.expect(503);
    let reason = health["components"]["store"]["details"]["reason"].as_str().unwrap();
    assert!(reason.starts_with("free disk space is below half the floor"), "{reason}");
    assert_eq!(server.process.stderr().matches(reason).count(), 1);
}
