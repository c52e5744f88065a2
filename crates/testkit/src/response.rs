//! An answer, and assertions that print the whole exchange when they fail.

use std::fmt;

use reqwest::header::HeaderMap;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    /// A body that is not JSON is kept as a JSON string.
    pub body: Value,
    pub(crate) headers: HeaderMap,
    pub(crate) request: String,
}

impl Response {
    pub(crate) async fn read(
        request: String,
        response: reqwest::Response,
    ) -> reqwest::Result<Self> {
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let bytes = response.bytes().await?;
        let body = serde_json::from_slice(&bytes)
            .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
        Ok(Self { status, body, headers, request })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Asserts the status, and returns the body.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{self}");
        self.body.clone()
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        self.expect(200)
    }

    #[track_caller]
    pub fn created(&self) -> Value {
        self.expect(201)
    }

    /// Asserts that a reservation was granted, and returns its id.
    #[track_caller]
    pub fn id(&self) -> String {
        let body = self.ok();
        let Some(id) = body["reservation_id"].as_str() else { panic!("no reservation: {self}") };
        id.into()
    }

    /// Asserts the status and the error code.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> &Self {
        assert_eq!((self.status, self.body["error"].as_str()), (status, Some(code)), "{self}");
        self
    }

    /// Asserts that the error's message contains `words`.
    #[track_caller]
    pub fn naming(&self, words: &str) -> &Self {
        assert!(self.message().contains(words), "the message does not name `{words}`: {self}");
        self
    }

    /// Asserts a 400 `INVALID_REQUEST` whose message names `field`.
    #[track_caller]
    pub fn invalid(&self, field: &str) {
        self.refused(400, "INVALID_REQUEST").naming(field);
    }

    /// The error's message; empty on success.
    pub fn message(&self) -> &str {
        self.body["message"].as_str().unwrap_or_default()
    }
}

impl fmt::Display for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n> {}\n< {} {:.2000}", self.request, self.status, self.body.to_string())
    }
}
