use std::io::{Read, Write};
use std::net::TcpStream;

use cyclesd_testkit::Plane;
use tempfile::TempDir;

use crate::harness::{PATIENCE, Server, eventually};
use crate::serve_in;

#[tokio::test]
async fn sigterm_lets_a_request_in_flight_finish() {
    let data = TempDir::new().unwrap();
    let mut server = Server::start(&mut serve_in(&data)).await;
    let acme = server.admin.provision("acme", 1_000).await;
    let addr = acme.url(Plane::Runtime).trim_start_matches("http://");
    let body = acme.reserve("tenant:acme", 300).body().to_string();

    // The server asks for the body only once it is handling the request.
    let mut connection = TcpStream::connect(addr).unwrap();
    connection.set_read_timeout(Some(PATIENCE)).unwrap();
    let head = format!(
        "POST /v1/reservations HTTP/1.1\r\nHost: {addr}\r\nX-Cycles-API-Key: {}\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\nExpect: 100-continue\r\n\r\n",
        acme.secret(),
        body.len()
    );
    connection.write_all(head.as_bytes()).unwrap();
    let mut interim = *b"HTTP/1.1 ??? Continue\r\n\r\n";
    connection.read_exact(&mut interim).unwrap();
    assert_eq!(&interim, b"HTTP/1.1 100 Continue\r\n\r\n");

    server.process.signal("TERM");
    eventually("the port to close", async || TcpStream::connect(addr).is_err()).await;
    connection.write_all(body.as_bytes()).unwrap();
    let mut answer = String::new();
    connection.read_to_string(&mut answer).unwrap();

    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
    assert_eq!(server.process.exit().await.code(), Some(0));
    let restarted = Server::start(&mut serve_in(&data)).await;
    assert_eq!(restarted.admin.ledger("tenant:acme").await.reserved, 300);
}
