//! One persistent HTTP/1.1 connection, reopened when the server closes it.
//!
//! The generator often shares its cores with the server, so this is a bare socket with reused
//! buffers. hyper's client takes about 45% more CPU per request.

use std::fmt::{Display, Write};
use std::io;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::endpoint::Endpoint;
use crate::response::Response;

/// Long enough to sit out the Java server's stall when its key cache expires.
const TIMEOUT: Duration = Duration::from_secs(45);
const RETRIES: u32 = 6;
/// Doubles with each retry, to 6.3 s in all: enough for a server to restart.
const FIRST_BACKOFF: Duration = Duration::from_millis(if cfg!(test) { 0 } else { 100 });
const MAX_RESPONSE_BYTES: usize = 1 << 20;

pub struct Connection {
    endpoint: Endpoint,
    socket: Option<TcpStream>,
    request: String,
    received: Vec<u8>,
    response: Response,
}

impl Connection {
    pub fn new(endpoint: &Endpoint) -> Self {
        Self {
            endpoint: endpoint.clone(),
            socket: None,
            request: String::new(),
            received: Vec::with_capacity(4096),
            response: Response::default(),
        }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Connects now rather than on the first request.
    pub async fn open(&mut self) -> io::Result<()> {
        self.socket = Some(timeout(TIMEOUT, self.connect()).await??);
        Ok(())
    }

    /// Sets the request to send. `auth` is a header line without its line ending.
    pub fn prepare(&mut self, method: &str, path: impl Display, auth: &str, body: &str) {
        let Endpoint { authority, prefix } = &self.endpoint;
        self.request.clear();
        write!(
            self.request,
            "{method} {prefix}{path} HTTP/1.1\r\nHost: {authority}\r\n{auth}\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .expect("a String accepts every write");
    }

    /// Sends the prepared request once.
    pub async fn send(&mut self) -> io::Result<&Response> {
        timeout(TIMEOUT, self.exchange()).await??;
        Ok(&self.response)
    }

    /// Sends the prepared request, and sends the same bytes again while the outcome is unknown (no
    /// answer, or 5xx). `on_retry` hears the reason for each repeat; the last outcome is returned.
    pub async fn send_with_retries(
        &mut self,
        mut on_retry: impl FnMut(String),
    ) -> io::Result<&Response> {
        for retry in 0..RETRIES {
            match self.send().await {
                Ok(response) if response.status < 500 => return Ok(&self.response),
                Ok(response) => on_retry(response.label()),
                Err(error) => on_retry(error.kind().to_string()),
            }
            sleep(FIRST_BACKOFF * 2u32.pow(retry)).await;
        }
        self.send().await
    }

    async fn connect(&self) -> io::Result<TcpStream> {
        let socket = TcpStream::connect(&self.endpoint.authority).await?;
        socket.set_nodelay(true)?;
        Ok(socket)
    }

    /// The socket is put back only after a whole response, so a late answer to a request that
    /// failed or timed out is never taken for the next one's.
    async fn exchange(&mut self) -> io::Result<()> {
        let mut socket = match self.socket.take() {
            Some(socket) => socket,
            None => self.connect().await?,
        };
        socket.write_all(self.request.as_bytes()).await?;
        self.received.clear();
        loop {
            let closed = socket.read_buf(&mut self.received).await? == 0;
            if self.response.parse(&self.received, closed)? {
                self.socket = self.response.keep_alive.then_some(socket);
                return Ok(());
            }
            if closed {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            if self.received.len() > MAX_RESPONSE_BYTES {
                return Err(io::Error::new(io::ErrorKind::InvalidData, "response over 1 MiB"));
            }
        }
    }
}

/// Escapes an id that the server chose, for use in a path.
pub fn path_segment(id: &str) -> impl Display {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(id, ESCAPED)
}
