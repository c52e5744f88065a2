//! Large bodies share one budget of memory, and nobody can take it from the others.

use std::sync::mpsc;
use std::time::Duration;

use cyclesd_store::Clock;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpSocket;
use tokio::sync::oneshot;
use tokio::time::sleep;

use crate::connections::{Connection, SOON, reserve_head};
use crate::harness::*;

const MEGABYTE: usize = 1_000_000;
const NEVER: Duration = Duration::from_secs(3_600);

/// A server on which one tenant can be sending one body of a megabyte.
async fn start(send_timeout: Duration) -> (App, Client, Client) {
    let app = App::start_with(|settings| {
        settings.body_memory_mib = 16;
        (settings.body_timeout, settings.send_timeout) = (NEVER, send_timeout);
    });
    let app = app.await;
    let acme = app.admin.provision("acme", 1_000).await;
    let globex = app.admin.provision("globex", 1_000).await;
    (app, acme, globex)
}

fn with_metadata(request: Request, bytes: usize) -> Request {
    request.set("metadata.text", "a".repeat(bytes))
}

/// Announces a large body. The server says 100 once it has room for it.
async fn announce(app: &App, caller: &Client) -> Connection {
    let framing = format!("Content-Length: {MEGABYTE}\r\nExpect: 100-continue");
    Connection::open(app.server.runtime_addr(), &reserve_head(caller, &framing)).await
}

async fn status(connection: &mut Connection) -> u16 {
    let mut start = [0; "HTTP/1.1 200".len()];
    eventually(connection.0.read_exact(&mut start)).await.unwrap();
    str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}

/// Asks for a reservation on a connection that takes in little unless it is read.
async fn ask_for(app: &App, caller: &Client, id: &str) -> Connection {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(64 << 10).unwrap();
    let mut stream = socket.connect(app.server.runtime_addr()).await.unwrap();
    let key = caller.secret();
    let request = format!("GET /v1/reservations/{id} HTTP/1.1\r\nX-Cycles-API-Key: {key}\r\n\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
    Connection(stream)
}

#[tokio::test]
async fn a_tenant_that_stalls_its_bodies_delays_only_its_own_large_ones() {
    let (app, acme, globex) = start(NEVER).await;
    let mut first = announce(&app, &acme).await;
    assert_eq!(status(&mut first).await, 100);

    let mut second = announce(&app, &acme).await;
    with_metadata(globex.event("tenant:globex", 1), MEGABYTE / 2).await.created();
    for bytes in [10, 20_000] {
        with_metadata(acme.commit(&acme.reserve(ACME, 1).await.id(), 1), bytes).await.ok();
    }
    assert_eq!(status(&mut second).await, 503);
    assert!(second.last_words().await.contains("retry-after: 1"));

    let mut third = announce(&app, &acme).await;
    drop(first);
    assert_eq!(status(&mut third).await, 100);
}

#[tokio::test]
async fn a_revoked_or_unknown_key_gets_no_room() {
    let (app, _, _) = start(NEVER).await;
    let key = app.admin.create_key("acme").await.created();
    let revoked = app.admin.holder_of(&key);
    revoked.reserve(ACME, 1).await.id();
    app.admin.revoke_key(key["key_id"].as_str().unwrap()).await.ok();
    for caller in [revoked, app.admin.with_api_key("cyc_live_unknown")] {
        assert_eq!(status(&mut announce(&app, &caller).await).await, 401);
    }
}

/// On SQLite, whose writer can be held up for as long as it takes.
#[tokio::test]
async fn a_queued_command_keeps_its_room_after_its_caller_has_been_answered() {
    let storage = Storage::Sqlite(tempfile::TempDir::new().unwrap()).into();
    let app = App::start_on(storage, Clock::manual(T0), |it| it.body_memory_mib = 16).await;
    let acme = app.admin.provision("acme", 1_000).await;
    let ((began, has_begun), (_end, ended)) = (oneshot::channel(), mpsc::channel::<()>());
    let store = app.store.clone();
    let hold_up = async move |_| Ok((began.send(()), ended.recv()));
    tokio::spawn(async move { store.write(hold_up).await });
    has_begun.await.unwrap();

    with_metadata(acme.event(ACME, 1), MEGABYTE).await.expect(503);
    assert_eq!(status(&mut announce(&app, &acme).await).await, 503);
}

#[tokio::test]
async fn a_tenant_that_reads_nothing_is_refused_only_its_own_large_answers() {
    let (app, acme, globex) = start(NEVER).await;
    let large = with_metadata(acme.reserve(ACME, 1), MEGABYTE).await.id();
    let theirs = with_metadata(globex.reserve("tenant:globex", 1), MEGABYTE).await.id();
    let (mut readers, mut statuses) = (Vec::new(), Vec::new());
    for _ in 0..9 {
        statuses.push(status(readers.push_mut(ask_for(&app, &acme, &large).await)).await);
    }
    assert_eq!(statuses, [200, 200, 200, 200, 200, 200, 200, 503, 503]);
    globex.reservation(&theirs).await.ok();
    acme.commit(&large, 1).await.ok();

    drop(readers);
    eventually(async { while acme.reservation(&large).await.status != 200 {} }).await;
}

#[tokio::test]
async fn a_reader_that_stalls_or_trickles_is_dropped() {
    let (app, acme, _) = start(SOON).await;
    let large = with_metadata(acme.reserve(ACME, 1), MEGABYTE).await.id();

    let Connection(mut stalled) = ask_for(&app, &acme, &large).await;
    let until_reset = async {
        while stalled.write_all(b"\n").await.is_ok() {
            sleep(SOON).await;
        }
    };
    eventually(until_reset).await;

    let (Connection(mut trickling), mut received) = (ask_for(&app, &acme, &large).await, 0);
    while let Ok(read @ 1..) = eventually(trickling.read(&mut [0; 16_000])).await {
        received += read;
        sleep(SOON / 10).await;
    }
    assert!((1..MEGABYTE).contains(&received), "{received}");
}
