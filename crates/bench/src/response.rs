//! An HTTP/1.1 response: framing it from bytes, and reading its JSON.

use std::io;

use anyhow::{Context, ensure};
use httparse::Status::Complete;
use memchr::memmem;
use serde::Deserialize;

/// Reused from one request to the next, so that the steady state allocates nothing.
#[derive(Default)]
pub struct Response {
    pub status: u16,
    pub keep_alive: bool,
    body: Vec<u8>,
}

impl Response {
    /// Fills `self` from the bytes received so far, and says whether they were a whole response.
    /// `closed` means that no more will come.
    pub fn parse(&mut self, received: &[u8], closed: bool) -> io::Result<bool> {
        let mut headers = [httparse::EMPTY_HEADER; 48];
        let mut head = httparse::Response::new(&mut headers);
        let Complete(head_length) = head.parse(received).map_err(|_| malformed())? else {
            return Ok(false);
        };
        let rest = &received[head_length..];
        let header = |name: &str| {
            let found = head.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
            found.map(|header| header.value)
        };
        self.status = head.code.ok_or_else(malformed)?;
        self.keep_alive = !closed
            && head.version == Some(1)
            && !header("connection").is_some_and(|value| value.eq_ignore_ascii_case(b"close"));
        self.body.clear();

        if header("transfer-encoding").is_some() {
            return self.join_chunks(rest);
        }
        let body = match header("content-length") {
            Some(digits) => {
                let length = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
                rest.get(..length.ok_or_else(malformed)?)
            }
            None => (closed || self.status == 204).then_some(rest),
        };
        self.body.extend_from_slice(body.unwrap_or_default());
        Ok(body.is_some())
    }

    fn join_chunks(&mut self, mut rest: &[u8]) -> io::Result<bool> {
        while let Complete((start, size)) =
            httparse::parse_chunk_size(rest).map_err(|_| malformed())?
        {
            if size == 0 {
                // Trailers, if any, end with an empty line.
                return Ok(memmem::find(rest, b"\r\n\r\n").is_some());
            }
            let size = usize::try_from(size).map_err(|_| malformed())?;
            let Some((chunk, [b'\r', b'\n', after @ ..])) = rest[start..].split_at_checked(size)
            else {
                break;
            };
            self.body.extend_from_slice(chunk);
            rest = after;
        }
        Ok(false)
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The value of the first member, at any depth, with this name (given with its quotes).
    /// Nothing else is parsed: most of a response is balances, which the load has no use for.
    pub fn member<'a, T: Deserialize<'a>>(&'a self, quoted_name: &str) -> Option<T> {
        let value = memmem::find_iter(&self.body, quoted_name).find_map(|at| {
            self.body[at + quoted_name.len()..].trim_ascii_start().strip_prefix(b":")
        })?;
        T::deserialize(&mut serde_json::Deserializer::from_slice(value)).ok()
    }

    /// The status, with the protocol's error code if there is one: `409 BUDGET_EXCEEDED`.
    pub fn label(&self) -> String {
        match self.member::<&str>(r#""error""#) {
            Some(code) => format!("{} {code}", self.status),
            None => self.status.to_string(),
        }
    }

    /// An error with the server's explanation, unless the status is 2xx.
    pub fn ensure_success(&self) -> anyhow::Result<()> {
        let message = || self.member::<String>(r#""message""#).unwrap_or("no message".into());
        ensure!(self.is_success(), "{}: {}", self.label(), message());
        Ok(())
    }

    /// The whole body of a successful response.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> anyhow::Result<T> {
        self.ensure_success()?;
        serde_json::from_slice(&self.body).context("unexpected response body")
    }
}

fn malformed() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "malformed HTTP response")
}

/// The protocol's `Amount`; the benchmark uses a single unit.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Amount {
    pub amount: i64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_response_is_whole_only_at_its_last_byte() {
        for wire in [
            "HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\n{\"a\":1}",
            "HTTP/1.1 200 \r\nTransfer-Encoding: chunked\r\n\r\n4\r\n{\"a\"\r\n3\r\n:1}\r\n0\r\n\r\n",
        ] {
            let mut response = Response::default();
            for length in 0..=wire.len() {
                let whole = response.parse(&wire.as_bytes()[..length], false).unwrap();
                assert_eq!(whole, length == wire.len(), "{:?}", &wire[..length]);
            }
            assert_eq!(response.body, br#"{"a":1}"#);
            assert!(response.keep_alive);
        }
    }

    #[test]
    fn a_body_without_a_length_ends_with_the_connection() {
        let wire = b"HTTP/1.1 503 \r\nConnection: close\r\n\r\n{\"error\":\"BUSY\"}";
        let mut response = Response::default();
        assert!(!response.parse(wire, false).unwrap());
        assert!(response.parse(wire, true).unwrap());
        assert_eq!((response.label().as_str(), response.keep_alive), ("503 BUSY", false));
    }

    #[test]
    fn member_skips_values_that_look_like_its_name() {
        let body = br#"{"status":"charged", "charged" : {"unit":"TOKENS","amount":7}}"#.to_vec();
        let response = Response { body, ..Response::default() };
        assert_eq!(response.member::<Amount>(r#""charged""#).unwrap().amount, 7);
        assert!(response.member::<Amount>(r#""released""#).is_none());
    }
}
