//! A loopback proxy that reads enough of PostgreSQL's wire protocol to fail a chosen COMMIT.

use std::collections::HashMap;
use std::future::pending;
use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::cluster::{self, Cluster};
use crate::harness::eventually;

/// What becomes of the COMMIT of a transaction that wrote reservations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The connection is cut in its place, so PostgreSQL rolls back.
    CutBefore,
    /// PostgreSQL commits, and the connection is cut in place of its answer.
    CutAfter,
    /// It never arrives, and the connection stays open with its locks held.
    Withhold,
}

pub struct Proxy {
    pub addr: SocketAddr,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    armed: Mutex<Option<Fault>>,
    struck: Mutex<Vec<Fault>>,
    black_hole: watch::Sender<bool>,
}

impl Proxy {
    /// Runs on a thread of its own, so that traffic flows while the test blocks on a process.
    pub fn start(cluster: &Cluster) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let proxy = Self { addr: listener.local_addr().unwrap(), shared: Arc::default() };
        let (shared, upstream) = (proxy.shared.clone(), cluster.addr);
        let accept = async move {
            let listener = TcpListener::from_std(listener).unwrap();
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(serve(shared.clone(), client, upstream));
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        std::thread::spawn(move || runtime.block_on(accept));
        proxy
    }

    pub fn url(&self) -> String {
        cluster::url(self.addr, "sslmode=disable")
    }

    /// Arms the fault at once; the future ends when it has struck a transaction.
    pub fn strike(&self, fault: Fault) -> impl Future<Output = ()> {
        let before = self.struck(fault);
        *self.shared.armed.lock().unwrap() = Some(fault);
        eventually("a COMMIT to strike", async move || self.struck(fault) > before)
    }

    fn struck(&self, fault: Fault) -> usize {
        self.shared.struck.lock().unwrap().iter().filter(|&&struck| struck == fault).count()
    }

    /// Every connection that meets the black hole stays open and silent for good, as after a
    /// failover in which the old primary vanished.
    pub fn set_black_hole(&self, swallowing: bool) {
        self.shared.black_hole.send_replace(swallowing);
    }
}

async fn serve(shared: Arc<Shared>, mut client: TcpStream, upstream: SocketAddr) -> io::Result<()> {
    let mut black_hole = shared.black_hole.subscribe();
    let mut server = TcpStream::connect(upstream).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (from_client, to_client) = client.split();
    let (from_server, to_server) = server.split();
    let connection = Connection { shared: &shared, doomed: AtomicBool::new(false) };
    tokio::select! {
        biased;
        _ = black_hole.wait_for(|&swallowing| swallowing) => {}
        ended = connection.requests(BufReader::new(from_client), to_server) => return ended,
        ended = connection.answers(BufReader::new(from_server), to_client) => return ended,
    }
    pending().await
}

struct Connection<'a> {
    shared: &'a Shared,
    /// Set once the COMMIT that [`Fault::CutAfter`] chose is on its way.
    doomed: AtomicBool,
}

impl Connection<'_> {
    async fn requests(
        &self,
        mut client: impl AsyncRead + Unpin,
        mut server: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        server.write_all(&read_frame(&mut client, Vec::new()).await?).await?;
        let mut prepared = HashMap::new();
        let mut wrote_reservations = false;
        loop {
            let message = read_message(&mut client).await?;
            let sql = executed_sql(&message, &mut prepared).unwrap_or_default();
            wrote_reservations |=
                sql.contains("INSERT INTO RESERVATIONS") || sql.contains("UPDATE RESERVATIONS");
            if sql.starts_with("COMMIT") && std::mem::take(&mut wrote_reservations) {
                let armed = self.shared.armed.lock().unwrap().take();
                match armed {
                    None => {}
                    Some(Fault::CutAfter) => self.doomed.store(true, Ordering::Relaxed),
                    Some(Fault::CutBefore) => {
                        self.record(Fault::CutBefore);
                        return Ok(());
                    }
                    Some(Fault::Withhold) => {
                        self.record(Fault::Withhold);
                        return pending().await;
                    }
                }
            }
            server.write_all(&message).await?;
        }
    }

    async fn answers(
        &self,
        mut server: impl AsyncRead + Unpin,
        mut client: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        loop {
            let message = read_message(&mut server).await?;
            let committed = message[0] == b'C' && message.ends_with(b"COMMIT\0");
            if committed && self.doomed.load(Ordering::Relaxed) {
                self.record(Fault::CutAfter);
                return Ok(());
            }
            client.write_all(&message).await?;
        }
    }

    fn record(&self, fault: Fault) {
        self.shared.struck.lock().unwrap().push(fault);
    }
}

/// The statement, in capitals, that a Query or Bind message runs. Parse messages are remembered.
fn executed_sql(message: &[u8], prepared: &mut HashMap<String, String>) -> Option<String> {
    let mut strings = message[5..].split(|&byte| byte == 0).map(String::from_utf8_lossy);
    let mut next = || Some(strings.next()?.trim().to_uppercase());
    match message[0] {
        b'Q' => next(),
        b'P' => {
            prepared.insert(next()?, next()?);
            None
        }
        b'B' => {
            let _portal = next();
            prepared.get(&next()?).cloned()
        }
        _ => None,
    }
}

/// Every message but a connection's first is a type byte and a frame.
async fn read_message(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let kind = stream.read_u8().await?;
    read_frame(stream, vec![kind]).await
}

/// Appends a frame: a length that counts itself, then the body.
async fn read_frame(
    stream: &mut (impl AsyncRead + Unpin),
    mut bytes: Vec<u8>,
) -> io::Result<Vec<u8>> {
    let length = stream.read_u32().await?;
    bytes.extend(length.to_be_bytes());
    let body = bytes.len();
    bytes.resize(body + length as usize - 4, 0);
    stream.read_exact(&mut bytes[body..]).await?;
    Ok(bytes)
}
