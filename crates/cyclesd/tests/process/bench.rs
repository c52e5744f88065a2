use std::process::Command;

use cyclesd_testkit::{Plane, Value, json};
use tempfile::TempDir;

use crate::harness::{ADMIN_KEY, Process, Server};
use crate::serve_in;

#[tokio::test]
async fn bench_reports_on_a_live_server() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&mut serve_in(&data)).await;

    let mut bench = Command::new(env!("CARGO_BIN_EXE_cyclesd"));
    bench
        .env_clear()
        .args(["bench", "--duration", "1", "--warmup", "0", "--json"])
        .args(["--url", server.admin.url(Plane::Runtime)])
        .args(["--admin-url", server.admin.url(Plane::Admin)])
        .args(["--admin-api-key", ADMIN_KEY]);
    let report: Value = serde_json::from_str(&Process::run(&mut bench).await).unwrap();

    assert!(report["pairs"].as_u64().unwrap() > 0, "{report}");
    assert_eq!(report["errors"], json!({}), "{report}");
    assert_eq!(report["balances_match"], true, "{report}");
}
