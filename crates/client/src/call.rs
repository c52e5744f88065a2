//! One request, and the ways to read its answer.

use std::marker::PhantomData;

use cyclesd_protocol::{List, Page, TYPED_REFUSALS};
use http::Method;
use http::header::CONTENT_TYPE;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{BoxFuture, Client, Error, Port, Result};

/// The most that every list gives at a time.
const PAGE_SIZE: usize = 100;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A request whose answer is a `T`. It has no `Debug`, because its body may hold secrets.
#[must_use]
pub struct Call<T> {
    client: Client,
    port: Port,
    method: Method,
    path: String,
    query: String,
    body: Vec<u8>,
    answer: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Call<T> {
    pub(crate) fn new(client: &Client, port: Port, method: Method, path: &str) -> Self {
        let path = path.replace("[/admin]", if client.is_admin { "/admin" } else { "" });
        let (client, query, body) = (client.clone(), String::new(), Vec::new());
        Self { client, port, method, path, query, body, answer: PhantomData }
    }

    /// Fills the next `{}` of the path with one segment, whatever characters it has.
    pub(crate) fn at(mut self, id: &str) -> Self {
        // These would name the collection, or its parent, where an id belongs.
        let id = if matches!(id, "" | "." | "..") { " " } else { id };
        self.path = self.path.replacen("{}", &utf8_percent_encode(id, ESCAPED).to_string(), 1);
        self
    }

    pub(crate) fn query(mut self, parameters: &impl Serialize) -> Self {
        self.query += &encoded(parameters);
        self
    }

    pub(crate) fn body(self, body: &impl Serialize) -> Self {
        Self { body: serde_json::to_vec(body).expect("wire types have string keys"), ..self }
    }

    /// The answer as it came, such as a report's CSV.
    pub async fn bytes(&self) -> Result<Vec<u8>> {
        Ok(self.send("").await?.1)
    }

    /// With whether it made something new, and did not find it there already.
    pub async fn created(self) -> Result<(T, bool)> {
        let (status, body) = self.send("").await?;
        Ok((self.parse(&body)?, status == 201))
    }

    /// `None` if what it names does not exist.
    pub async fn find(self) -> Result<Option<T>> {
        match self.read("").await {
            Err(error) if error.is_not_found() => Ok(None),
            found => found.map(Some),
        }
    }

    async fn send(&self, paging: &str) -> Result<(u16, Vec<u8>)> {
        let Self { client, port, method, path, query, body, .. } = self;
        let request = http::Request::builder()
            .method(method)
            .uri(format!("{path}?{query}{paging}").trim_end_matches(['?', '&']))
            .header(CONTENT_TYPE, "application/json")
            .header(TYPED_REFUSALS, "true")
            .body(body.clone())
            .map_err(|error| Error::Unanswered(format!("cannot make the request: {error}")))?;
        match client.transport.send(*port, request).await? {
            answer @ (200..300, _) => Ok(answer),
            (status, body) => Err(Error::of_answer(*port, status, &body)),
        }
    }

    async fn read(&self, paging: &str) -> Result<T> {
        self.parse(&self.send(paging).await?.1)
    }

    fn parse(&self, body: &[u8]) -> Result<T> {
        // No content reads as `()`.
        serde_json::from_slice(if body.is_empty() { b"null" } else { body })
            .map_err(|it| Error::Unexpected { port: self.port, status: 200, cause: it.to_string() })
    }
}

fn encoded(parameters: &impl Serialize) -> String {
    let pairs = serde_urlencoded::to_string(parameters).expect("query types are flat");
    if pairs.is_empty() { pairs } else { pairs + "&" }
}

impl<T: DeserializeOwned + 'static> IntoFuture for Call<T> {
    type Output = Result<T>;
    type IntoFuture = BoxFuture<'static, Result<T>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { self.read("").await })
    }
}

impl<L: List> Call<L> {
    pub async fn page(&self, limit: usize, cursor: Option<&str>) -> Result<Page<L::Item>> {
        let paging = encoded(&(("limit", limit), ("cursor", cursor)));
        Ok(self.read(&paging).await?.into_page())
    }

    /// Follows the pages until it has `most` items, or there are no more.
    pub async fn first(&self, most: usize) -> Result<Vec<L::Item>> {
        let (mut items, mut cursor) = (Vec::new(), None);
        while items.len() < most {
            let page = self.page(PAGE_SIZE.min(most - items.len()), cursor.as_deref()).await?;
            items.extend(page.items);
            let Some(next) = page.next_cursor else { break };
            cursor = Some(next);
        }
        Ok(items)
    }

    pub async fn all(&self) -> Result<Vec<L::Item>> {
        self.first(usize::MAX).await
    }
}
