//! Clients that send half a body, or read no answer, cannot make the process large.

use std::sync::Arc;

use cyclesd_testkit::{Client, Plane, UNIT};
use futures_util::future::join_all;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::harness::{Server, poll};
use crate::serve_in;

fn assert_stayed_small(server: &Server) {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    let megabytes = peak.unwrap().trim().parse::<u64>().unwrap() / 1_000;
    assert!(megabytes < 300, "{megabytes} MB");
}

/// Sends a request's head, which begins with `start`.
async fn begin(caller: &Client, plane: Plane, start: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&caller.url(plane)["http://".len()..]).await.unwrap();
    let head = format!("{start}\r\nX-Cycles-API-Key: {}\r\n\r\n", caller.secret());
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

async fn status(stream: &mut (impl AsyncReadExt + Unpin)) -> String {
    let mut start = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut start).await.unwrap();
    String::from_utf8_lossy(&start[9..]).into()
}

#[tokio::test]
async fn unfinished_bodies_for_the_api_and_the_console_take_little() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&mut serve_in(&data)).await;
    let acme = server.admin.provision("acme", 1_000).await;
    let (most, mut senders) = (Arc::new(vec![b' '; 990_000]), JoinSet::new());
    for (plane, path) in [(Plane::Runtime, "/v1/events"), (Plane::Admin, "/sign-in")].repeat(300) {
        let start = format!("POST {path} HTTP/1.1\r\nContent-Length: 1000000");
        let (mut stream, most) = (begin(&acme, plane, &start).await, most.clone());
        senders.spawn(async move {
            let (mut answer, mut body) = stream.split();
            tokio::join!(status(&mut answer), body.write_all(&most)).0
        });
    }
    acme.commit(&acme.reserve("tenant:acme", 1).await.id(), 1).await.ok();

    let first = senders.join_next().await.unwrap().unwrap();
    assert_stayed_small(&server);
    assert_eq!(first, "503");
}

#[tokio::test]
async fn large_reports_that_nobody_reads_take_little() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&mut serve_in(&data)).await;
    let acme = server.admin.provision("acme", 1_000).await;
    acme.event("tenant:acme", 1).await.created();
    // About 16 MB of report.
    let copies = "INSERT INTO usage_totals
        WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 4000)
        SELECT tenant_id, span_ms, start_ms, unit, workspace, app, workflow, n, toolset, action_kind,
               printf('%.4000c', 'a'), charged, uncharged, count, 0, 0, 0, 0, 0
        FROM usage_totals, numbers WHERE span_ms = 86400000";
    let database = rusqlite::Connection::open(data.path().join("cyclesd.db")).unwrap();
    database.execute(copies, []).unwrap();

    let path = format!("/v1/x-cyclesd/usage?unit={UNIT}&group_by=agent,action_name");
    let ask = async || begin(&acme, Plane::Admin, &format!("GET {path} HTTP/1.1")).await;
    let mut readers = Vec::new();
    for _ in 0..12 {
        let mut pair = [ask().await, ask().await];
        join_all(pair.iter_mut().map(status)).await;
        readers.push(pair);
    }
    assert_stayed_small(&server);

    drop(readers);
    let report = acme.get(&path).on(Plane::Admin);
    let whole = poll("room", async || Some(report.send().await).filter(|it| it.status != 503));
    assert_eq!(whole.await.ok()["rows"].as_array().unwrap().len(), 4_001);
}
