//! Accepting connections, so that slow and idle ones cannot crowd out the rest.

use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use foldhash::HashMap;
use hyper::header::{CONNECTION, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{self, AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Port;
use super::memory::Party;
use super::socket::{Signals, Socket};

const HEADER_LIMIT: usize = 64 << 10;

/// How long a shutdown waits for the requests that have begun.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);

/// Closing a socket with unread data resets it, and the client may then never see its refusal.
const LINGER: Duration = Duration::from_secs(2);

/// When a connection last began a request, as a count of all requests.
#[derive(Default)]
struct Activity(AtomicU64);

impl Activity {
    fn touch(&self) {
        static TICKS: AtomicU64 = AtomicU64::new(0);
        self.0.store(TICKS.fetch_add(1, Ordering::Relaxed), Ordering::Relaxed);
    }
}

#[derive(Default)]
struct Connections {
    tasks: JoinSet<()>,
    open: HashMap<task::Id, (AbortHandle, Arc<Activity>)>,
}

impl Connections {
    fn close_least_active(&mut self) {
        let oldest = self.open.iter().min_by_key(|(_, (_, last))| last.0.load(Ordering::Relaxed));
        if let Some((task, _)) = oldest.map(|(id, _)| *id).and_then(|id| self.open.remove(&id)) {
            task.abort();
        }
    }
}

pub(crate) async fn serve(listener: TcpListener, port: Port, stopping: CancellationToken) {
    let port = Arc::new(port);
    let mut connections = Connections::default();
    loop {
        let accepted = tokio::select! {
            biased;
            () = stopping.cancelled() => break,
            Some(ended) = connections.tasks.join_next_with_id() => {
                connections.open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
                continue;
            }
            accepted = listener.accept() => accepted,
        };
        let (stream, peer) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        if connections.open.len() >= port.app.settings.max_connections {
            connections.close_least_active();
        }
        let activity = Arc::new(Activity::default());
        activity.touch();
        let peer = peer.ip().to_canonical();
        let talk = converse(stream, peer, port.clone(), activity.clone(), stopping.child_token());
        let task = connections.tasks.spawn(talk);
        connections.open.insert(task.id(), (task, activity));
    }
    drop(listener);
    let _ =
        timeout(DRAIN_TIMEOUT, async { while connections.tasks.join_next().await.is_some() {} })
            .await;
}

async fn converse(
    mut stream: TcpStream,
    peer: IpAddr,
    port: Arc<Port>,
    activity: Arc<Activity>,
    stopping: CancellationToken,
) {
    let (app, signals) = (&port.app, &Signals::default());
    let service = service_fn(|request| {
        activity.touch();
        signals.handling.store(true, Ordering::Relaxed);
        let port = &port;
        async move {
            let mut response = port.answer(peer, request).await;
            signals.handling.store(false, Ordering::Relaxed);
            if signals.must_close.load(Ordering::Relaxed) {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response)
        }
    });
    let room = app.memory.empty_room(Party::at(peer));
    let socket = Socket::new(&mut stream, &app.settings, signals, room);
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        // It runs from the end of one answer to the end of the next request's head.
        .header_read_timeout(app.settings.idle_timeout)
        .max_buf_size(HEADER_LIMIT)
        .serve_connection(TokioIo::new(socket), service);
    {
        // An error here is the client's: it hung up, stalled or did not speak HTTP.
        let mut connection = pin!(connection);
        if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
            return;
        }
    }
    let _ = stream.shutdown().await;
    let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
