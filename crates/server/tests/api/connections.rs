//! Clients that are slow, idle or too many.

use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::harness::*;

pub const SOON: Duration = Duration::from_millis(200);
const HALF_A_HEAD: &str = "POST /v1/reservations HTTP/1.1\r\nHost: test\r\n";

pub struct Connection(pub TcpStream);

impl Connection {
    pub async fn open(to: SocketAddr, sent: &str) -> Self {
        let mut stream = TcpStream::connect(to).await.unwrap();
        stream.write_all(sent.as_bytes()).await.unwrap();
        Self(stream)
    }

    /// Asks for liveness and reads the answer, which ends with its JSON body.
    async fn ping(&mut self) {
        let request = b"GET /actuator/health/liveness HTTP/1.1\r\nHost: test\r\n\r\n";
        self.0.write_all(request).await.unwrap();
        let mut answer = Vec::new();
        while !answer.ends_with(b"}") {
            let read = eventually(self.0.read_buf(&mut answer)).await.unwrap();
            assert_ne!(read, 0, "the connection was closed");
        }
    }

    /// Waits until the server hangs up, and returns what it said before.
    pub async fn last_words(mut self) -> String {
        let mut said = Vec::new();
        // A reset is one way to hang up.
        let _ = eventually(self.0.read_to_end(&mut said)).await;
        String::from_utf8(said).unwrap()
    }
}

pub fn reserve_head(caller: &Client, framing: &str) -> String {
    format!("{HALF_A_HEAD}X-Cycles-API-Key: {}\r\n{framing}\r\n\r\n", caller.secret())
}

fn half_a_body(caller: &Client) -> String {
    reserve_head(caller, "Content-Length: 100") + "{"
}

#[tokio::test]
async fn a_client_that_never_finishes_its_headers_is_dropped() {
    let app = App::start_with(|settings| settings.header_timeout = SOON).await;
    for port in [app.server.runtime_addr(), app.server.admin_addr()] {
        Connection::open(port, HALF_A_HEAD).await.last_words().await;
    }
}

#[tokio::test]
async fn an_idle_connection_has_a_limit_of_its_own() {
    let app = App::start_with(|settings| settings.header_timeout = SOON).await;
    let mut idle = Connection::open(app.server.runtime_addr(), "").await;
    idle.ping().await;
    Connection::open(app.server.runtime_addr(), HALF_A_HEAD).await.last_words().await;
    idle.ping().await;

    let app = app.restart_with(|settings| settings.idle_timeout = SOON).await;
    assert_eq!(Connection::open(app.server.runtime_addr(), "").await.last_words().await, "");
}

#[tokio::test]
async fn long_headers_are_answered_on_a_connection_that_then_closes() {
    let (_app, acme) = App::with_acme().await;
    let padded = |bytes| acme.reserve(ACME, 1).header("X-Padding", &"a".repeat(bytes));
    for (bytes, connection) in [(15_000, None), (60_000, Some("close"))] {
        let answer = padded(bytes).await;
        assert_eq!((answer.status, answer.header("Connection")), (200, connection));
    }
}

#[tokio::test]
async fn a_client_that_never_finishes_its_body_is_told_so_and_dropped() {
    let app = App::start_with(|settings| settings.body_timeout = SOON).await;
    let acme = app.admin.provision("acme", 1_000).await;
    let stalled = Connection::open(app.server.runtime_addr(), &half_a_body(&acme)).await;
    let said = stalled.last_words().await;
    assert!(said.starts_with("HTTP/1.1 408") && said.contains("INVALID_REQUEST"), "{said}");
}

#[tokio::test]
async fn a_chunked_body_is_held_to_the_size_limit_too() {
    let (app, acme) = App::with_acme().await;
    let size = (1 << 20) + 1;
    let head = reserve_head(&acme, "Transfer-Encoding: chunked\r\nConnection: close");
    let sent = format!("{head}{size:x}\r\n{}", " ".repeat(size));
    let said = Connection::open(app.server.runtime_addr(), &sent).await.last_words().await;
    assert!(said.starts_with("HTTP/1.1 413"), "{said}");
}

#[tokio::test]
async fn at_the_limit_the_least_recently_active_connection_makes_room() {
    let app = App::start_with(|settings| settings.max_connections = 3).await;
    let open = async || {
        let mut connection = Connection::open(app.server.runtime_addr(), "").await;
        connection.ping().await;
        connection
    };
    let (mut first, second, mut third) = (open().await, open().await, open().await);
    first.ping().await;

    let _fourth = open().await;
    assert_eq!(second.last_words().await, "");
    first.ping().await;
    third.ping().await;
}

#[tokio::test]
async fn idle_and_slow_connections_cannot_starve_a_real_client() {
    let app = App::start_with(|settings| {
        settings.max_connections = 8;
        settings.header_timeout = Duration::from_secs(3_600);
        settings.body_timeout = Duration::from_secs(3_600);
    })
    .await;
    let acme = app.admin.provision("acme", 1_000).await;

    let mut squatters = Vec::new();
    for sent in ["", HALF_A_HEAD, &half_a_body(&acme)] {
        for _ in 0..30 {
            squatters.push(Connection::open(app.server.runtime_addr(), sent).await);
        }
        let newcomer = Client::new(acme.url(Plane::Runtime), acme.url(Plane::Admin));
        acme.at(&newcomer).reserve(ACME, 1).await.id();
    }
}

#[tokio::test]
async fn a_key_that_is_revoked_between_headers_and_body_changes_nothing() {
    let (app, _) = App::with_acme().await;
    let fund = format!("/v1/admin/budgets/fund?scope={ACME}&unit={UNIT}");
    let budget = json!({"scope": BOT, "unit": UNIT, "allocated": amount(5)});
    for (path, body) in [
        (&*fund, json!({"operation": "CREDIT", "amount": amount(5)})),
        ("/v1/admin/budgets", budget),
        ("/v1/admin/policies", json!({"name": "late", "scope_pattern": ACME})),
    ] {
        let permissions = json!(["budgets:write", "policies:write"]);
        let key = app.admin.create_key("acme").set("permissions", permissions).await.created();
        let (secret, body) = (key["key_secret"].as_str().unwrap(), body.to_string());
        let head = format!(
            "POST {path} HTTP/1.1\r\nX-Cycles-API-Key: {secret}\r\nContent-Length: {}\r\n\
             Expect: 100-continue\r\nConnection: close\r\n\r\n",
            body.len()
        );
        let mut connection = Connection::open(app.server.admin_addr(), &head).await;
        let mut go_on = [0; "HTTP/1.1 100 Continue\r\n\r\n".len()];
        eventually(connection.0.read_exact(&mut go_on)).await.unwrap();

        app.admin.revoke_key(key["key_id"].as_str().unwrap()).await.ok();
        connection.0.write_all(body.as_bytes()).await.unwrap();
        let answer = connection.last_words().await;
        assert!(answer.starts_with("HTTP/1.1 401") && answer.contains("KEY_REVOKED"), "{answer}");
    }
    assert_eq!(app.figures(ACME).await, [1_000, 0, 0, 0]);
    app.admin.lookup_budget(BOT).await.refused(404, "BUDGET_NOT_FOUND");
}
