//! Requests, pages and refusals.

use std::time::Duration;

use anyhow::{Context, Result};
use cyclesd_protocol::money::reworded;
use reqwest::header::HeaderValue;
use reqwest::{Method, Url, redirect};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::failure::Exit;
use crate::view::plain;

/// How many requests a command keeps in flight.
pub const AT_ONCE: usize = 32;

/// The most that every list gives at a time.
const PAGE_SIZE: usize = 100;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Credential {
    pub header: &'static str,
    pub secret: HeaderValue,
    /// Where it was found, for when the server refuses it.
    pub source: String,
}

/// One of a server's two ports.
pub struct Api {
    http: reqwest::Client,
    base: Url,
    /// The setting that holds `base`.
    variable: &'static str,
    credential: Credential,
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
}

impl Api {
    pub fn new(base: Url, variable: &'static str, credential: Credential) -> Result<Self> {
        // A redirect would carry the key to another host.
        let mut http = reqwest::Client::builder()
            .redirect(redirect::Policy::none())
            .user_agent(concat!("cyclesd/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT);
        if is_loopback(&base) {
            http = http.no_proxy();
            if base.scheme() == "http" {
                // Loading the system's certificates takes longer than most commands.
                http = http.tls_certs_only([]);
            }
        }
        Ok(Self { http: http.build()?, base, variable, credential })
    }

    pub fn request(&self, method: Method, path: &str) -> Request<'_> {
        let request = Request { api: self, method, url: self.base.clone(), body: None };
        path.split('/').skip(1).fold(request, Request::at)
    }

    pub fn get(&self, path: &str) -> Request<'_> {
        self.request(Method::GET, path)
    }

    pub fn post(&self, path: &str) -> Request<'_> {
        self.request(Method::POST, path)
    }

    pub fn patch(&self, path: &str) -> Request<'_> {
        self.request(Method::PATCH, path)
    }

    pub fn delete(&self, path: &str) -> Request<'_> {
        self.request(Method::DELETE, path)
    }

    /// Without any password that the URL has for a proxy.
    fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    fn unreachable(&self, error: reqwest::Error, method: &Method) -> anyhow::Error {
        let (origin, never_sent) = (self.origin(), error.is_connect());
        let cause = anyhow::Error::from(error).root_cause().to_string();
        Exit::Unavailable.because(match method {
            _ if never_sent => format!(
                "cannot reach {origin}: {cause}. Start `cyclesd serve`, or set {}",
                self.variable
            ),
            &Method::GET => format!("no answer from {origin}: {cause}"),
            _ => format!("no answer from {origin}, so the change may have been made: {cause}"),
        })
    }

    fn refusal(&self, status: u16, body: &str) -> anyhow::Error {
        let body: Value = serde_json::from_str(body).unwrap_or_default();
        let (Some(code), Some(message)) = (body["error"].as_str(), body["message"].as_str()) else {
            return self.stranger(status);
        };
        if message.starts_with("No such route") {
            let advice =
                format!("{} has no such operation. Check {}", self.origin(), self.variable);
            return Exit::Unavailable.because(advice);
        }
        let message = reworded(message);
        Exit::of_refusal(status, code).because(match status {
            401 | 403 => format!("{message} ({code}). The key is {}", self.credential.source),
            _ => format!("{message} ({code})"),
        })
    }

    fn stranger(&self, status: u16) -> anyhow::Error {
        let origin = self.origin();
        Exit::Unavailable.because(format!(
            "{origin} answered HTTP {status}, and not as cyclesd does. Check {}",
            self.variable
        ))
    }
}

#[derive(Clone)]
pub struct Request<'a> {
    api: &'a Api,
    method: Method,
    url: Url,
    body: Option<Value>,
}

/// The fields that are set, at any depth. An object with none of them is left out, too.
pub fn given(fields: impl Serialize) -> Map<String, Value> {
    let Ok(Value::Object(fields)) = serde_json::to_value(fields) else { return Map::new() };
    let set = fields.into_iter().filter_map(|(name, value)| match value {
        Value::Null => None,
        Value::Object(inner) if !inner.is_empty() => {
            Some(given(inner)).filter(|inner| !inner.is_empty()).map(|inner| (name, inner.into()))
        }
        value => Some((name, value)),
    });
    set.collect()
}

impl Request<'_> {
    /// Appends one segment to the path, whatever characters it has.
    pub fn at(mut self, segment: &str) -> Self {
        // These would name the collection, or its parent, where an id belongs.
        let segment = if matches!(segment, "" | "." | "..") { " " } else { segment };
        self.url.path_segments_mut().expect("an HTTP URL").pop_if_empty().push(segment);
        self
    }

    pub fn query(mut self, parameters: impl Serialize) -> Self {
        for (name, value) in given(parameters) {
            self.url.query_pairs_mut().append_pair(&name, &plain(&value));
        }
        self
    }

    /// Adds to the body's fields.
    pub fn body(mut self, fields: impl Serialize) -> Self {
        let body = self.body.get_or_insert_with(|| Map::new().into());
        given(fields).into_iter().for_each(|(name, value)| body[name] = value);
        self
    }

    pub async fn text(self) -> Result<String> {
        let Self { api, method, url, body } = self;
        if method == Method::PATCH && given(&body).is_empty() {
            return Err(Exit::Invalid.because("nothing to change: --help lists the options"));
        }
        let mut request = api.http.request(method.clone(), url);
        request = request.header(api.credential.header, &api.credential.secret);
        if let Some(body) = &body {
            request = request.json(body);
        }
        let response = request.send().await.map_err(|error| api.unreachable(error, &method))?;
        let status = response.status();
        let text = response.text().await.map_err(|error| api.unreachable(error, &method))?;
        if status.is_success() { Ok(text) } else { Err(api.refusal(status.as_u16(), &text)) }
    }

    pub async fn send(self) -> Result<Value> {
        let api = self.api;
        match &*self.text().await? {
            "" => Ok(Value::Null),
            text => serde_json::from_str(text).map_err(|_| api.stranger(200)),
        }
    }

    /// `None` in place of a 404.
    pub async fn find(self) -> Result<Option<Value>> {
        match self.send().await {
            Err(error) if Exit::of(&error) == Some(Exit::NotFound) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Follows the pages of a list whose items are in `field`.
    pub async fn all(self, field: &str) -> Result<Vec<Value>> {
        self.first(usize::MAX, field).await
    }

    pub async fn first(self, most: usize, field: &str) -> Result<Vec<Value>> {
        let (mut items, mut cursor) = (Vec::new(), Value::Null);
        while items.len() < most {
            let paging = serde_json::json!({"limit": PAGE_SIZE.min(most), "cursor": cursor});
            let mut page = self.clone().query(paging).send().await?;
            let found = page.get_mut(field).and_then(Value::as_array_mut);
            items.append(found.with_context(|| format!("the server's answer has no {field}"))?);
            cursor = page["next_cursor"].take();
            if cursor.is_null() {
                break;
            }
        }
        items.truncate(most);
        Ok(items)
    }
}
