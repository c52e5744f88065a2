//! A client's socket, with the limits that hyper lacks: on its buffer, and on slow peers.

use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Sleep, sleep};

use super::memory::{Purpose, Room};
use crate::Settings;

/// hyper doubles its buffer of 8 KiB whenever a read fills it, and keeps it while the peer idles.
const LONGEST_READ: u64 = 8_000;

/// Longer headers take room.
const SMALL_HEAD: usize = 16 << 10;

/// What a client must take of an answer within each `send_timeout`, so that trickling is stalling.
const LEAST_PROGRESS: usize = 1 << 20;

/// What a socket and the service on it tell each other.
#[derive(Default)]
pub(super) struct Signals {
    /// Unless a handler is running, what arrives is the head of a request.
    pub handling: AtomicBool,
    /// The buffer has grown for a long head, and only closing the connection frees it.
    pub must_close: AtomicBool,
}

/// The bytes that have moved in one direction, and a deadline from when they first had to wait.
#[derive(Default)]
struct Progress {
    bytes: usize,
    deadline: Option<Pin<Box<Sleep>>>,
}

impl Progress {
    fn wait<T>(&mut self, limit: Duration, context: &mut Context<'_>) -> Poll<io::Result<T>> {
        let deadline = self.deadline.get_or_insert_with(|| Box::pin(sleep(limit)));
        deadline.as_mut().poll(context).map(|()| Err(ErrorKind::TimedOut.into()))
    }
}

pub(super) struct Socket<'a> {
    stream: &'a mut TcpStream,
    settings: &'a Settings,
    signals: &'a Signals,
    room: Room,
    head: Progress,
    answer: Progress,
}

impl<'a> Socket<'a> {
    pub fn new(
        stream: &'a mut TcpStream,
        settings: &'a Settings,
        signals: &'a Signals,
        room: Room,
    ) -> Self {
        // Both only tune, so a system that refuses them is still served.
        let _ = stream.set_nodelay(true);
        // The kernel would otherwise take megabytes for each client that does not read.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&*stream).set_tcp_notsent_lowat(128 << 10);
        Self { stream, settings, signals, room, head: <_>::default(), answer: <_>::default() }
    }
}

impl AsyncRead for Socket<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { stream, settings, signals, room, head, .. } = &mut *self;
        let before = buffer.filled().len();
        let read = Pin::new(&mut stream.take(LONGEST_READ)).poll_read(context, buffer);
        if signals.handling.load(Ordering::Relaxed) {
            return read;
        }
        if read.is_pending() && head.bytes > 0 {
            return head.wait(settings.header_timeout, context);
        }
        head.bytes += buffer.filled().len() - before;
        if head.bytes > SMALL_HEAD {
            signals.must_close.store(true, Ordering::Relaxed);
            // The buffer grows by doubling.
            if !room.resize(2 * head.bytes, Purpose::Request) {
                return Poll::Ready(Err(ErrorKind::OutOfMemory.into()));
            }
        }
        read
    }
}

impl AsyncWrite for Socket<'_> {
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, settings, head, answer, .. } = &mut *self;
        *head = Progress::default();
        let Poll::Ready(written) = Pin::new(stream).poll_write_vectored(context, pieces)? else {
            return answer.wait(settings.send_timeout, context);
        };
        answer.bytes += written;
        if answer.bytes >= LEAST_PROGRESS {
            *answer = Progress::default();
        }
        Poll::Ready(Ok(written))
    }

    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    /// hyper flushes once it has written all that it has, so the client is no longer behind.
    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.answer = Progress::default();
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
