//! A request that can be edited, sent, and sent again.

use std::collections::BTreeMap;
use std::fmt;
use std::pin::Pin;

use reqwest::{Method, Url};
use serde_json::Value;

use crate::{Client, Response, spec};

/// One of a server's two ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plane {
    Runtime,
    Admin,
}

/// Awaiting it is [`Request::send`]. Sending it twice is a retry: the idempotency key is the same.
#[derive(Clone, Debug)]
#[must_use = "a request does nothing until it is awaited"]
pub struct Request {
    client: Client,
    pub plane: Plane,
    pub(crate) method: Method,
    path: String,
    query: BTreeMap<String, String>,
    headers: BTreeMap<String, String>,
    body: Body,
}

#[derive(Clone, Debug)]
enum Body {
    None,
    Json(Value),
    Raw(Vec<u8>),
}

impl Request {
    pub(crate) fn new(client: Client, method: &str, path: &str) -> Self {
        Self {
            client,
            plane: if path.starts_with("/v1/admin") { Plane::Admin } else { Plane::Runtime },
            method: method.parse().expect("an HTTP method"),
            path: path.into(),
            query: BTreeMap::new(),
            headers: BTreeMap::new(),
            body: Body::None,
        }
    }

    pub fn on(self, plane: Plane) -> Self {
        Self { plane, ..self }
    }

    /// The same request, credentials included, for the server that `other` talks to.
    pub fn at(&self, other: &Client) -> Self {
        Self { client: other.clone(), ..self.clone() }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.to_ascii_lowercase(), value.into());
        self
    }

    /// Sets a query parameter, percent-encoded.
    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        self.query.insert(name.into(), value.to_string());
        self
    }

    pub fn json(self, body: Value) -> Self {
        Self { body: Body::Json(body), ..self }
    }

    /// Replaces the body with bytes that need not be JSON.
    pub fn raw(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: Body::Raw(body.into()), ..self }
    }

    /// Sets the body's field at a dotted path such as `estimate.unit`, creating its parents.
    pub fn set(self, path: &str, value: impl Into<Value>) -> Self {
        let mut body = self.body();
        *path.split('.').fold(&mut body, |parent, name| &mut parent[name]) = value.into();
        self.json(body)
    }

    /// Removes the body's field at a dotted path.
    pub fn without(self, path: &str) -> Self {
        let mut body = self.body();
        let mut names = path.split('.');
        let last = names.next_back().expect("a split is never empty");
        let parent = names.fold(&mut body, |parent, name| &mut parent[name]);
        parent.as_object_mut().and_then(|fields| fields.remove(last)).expect("a field to remove");
        self.json(body)
    }

    /// The JSON body so far; null if there is none.
    pub fn body(&self) -> Value {
        match &self.body {
            Body::Json(body) => body.clone(),
            Body::None | Body::Raw(_) => Value::Null,
        }
    }

    /// Panics if no answer comes, or if the answer breaks the protocol.
    pub async fn send(&self) -> Response {
        self.try_send().await.unwrap_or_else(|error| panic!("{self}: {error:?}"))
    }

    /// For servers that may be gone: no answer is an error. One that breaks the protocol still
    /// panics.
    pub async fn try_send(&self) -> reqwest::Result<Response> {
        let url = self.url();
        let mut request = self.client.http.request(self.method.clone(), url.clone());
        for (name, value) in &self.headers {
            request = request.header(name, value.as_bytes());
        }
        request = match &self.body {
            Body::None => request,
            Body::Json(body) => request.json(body),
            Body::Raw(body) => {
                request.header("content-type", "application/json").body(body.clone())
            }
        };

        let response = Response::read(self.to_string(), request.send().await?).await?;
        if let Err(fault) = spec::check(self.plane, self.method.as_str(), url.path(), &response) {
            panic!("the response breaks the protocol: {fault}\n{response}");
        }
        Ok(response)
    }

    /// Follows `next_cursor` to the end, and returns the array named `field` of each page.
    pub async fn pages(mut self, field: &str) -> Vec<Vec<Value>> {
        let mut pages = Vec::new();
        loop {
            let page = self.send().await.ok();
            pages.push(page[field].as_array().expect("a list").clone());
            let cursor = page["next_cursor"].as_str();
            assert_eq!(page["has_more"], cursor.is_some(), "{self}: has_more against the cursor");
            let Some(cursor) = cursor else { return pages };
            assert_ne!(self.query.get("cursor").map(String::as_str), Some(cursor), "{self}");
            self = self.query("cursor", cursor);
        }
    }

    /// The rows of all [`Self::pages`].
    pub async fn rows(self, field: &str) -> Vec<Value> {
        self.pages(field).await.concat()
    }

    pub(crate) fn url(&self) -> Url {
        let url = format!("{}{}", self.client.url(self.plane), self.path);
        let mut url = Url::parse(&url).expect("a URL");
        if !self.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&self.query);
        }
        url
    }
}

impl IntoFuture for Request {
    type Output = Response;
    type IntoFuture = Pin<Box<dyn Future<Output = Response> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { self.send().await })
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.url())?;
        match &self.body {
            Body::None => Ok(()),
            Body::Json(body) => write!(f, " {:.600}", body.to_string()),
            Body::Raw(body) => write!(f, " {:.600}", String::from_utf8_lossy(body)),
        }
    }
}
