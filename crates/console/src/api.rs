//! Calling the JSON API as the visitor.

use axum::body::{Body, to_bytes};
use axum::http::{Method, Request, StatusCode};
use cyclesd_protocol::ApiError;
use cyclesd_protocol::money::reworded;
use cyclesd_server::{Loopback, Plane};
use serde_json::Value;

use crate::json::Members;
use crate::link::{Params, link};

/// Why a page or an action failed, in words for the visitor.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub status: StatusCode,
    pub message: String,
}

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

impl Problem {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self { status: StatusCode::BAD_REQUEST, message: message.into() }
    }

    pub fn not_found(what: &str) -> Self {
        Self { status: StatusCode::NOT_FOUND, message: format!("There is no such {what}.") }
    }

    pub fn forbidden(message: &str) -> Self {
        Self { status: StatusCode::FORBIDDEN, message: message.into() }
    }
}

impl From<ApiError> for Problem {
    fn from(error: ApiError) -> Self {
        let status = StatusCode::from_u16(error.status).unwrap_or(StatusCode::BAD_REQUEST);
        Self { status, message: error.message.to_string() }
    }
}

#[derive(Clone)]
pub(crate) struct Api {
    pub server: Loopback,
    pub is_admin: bool,
}

/// Some rows of a list, and where the next ones begin.
pub(crate) struct Rows {
    pub items: Vec<Value>,
    pub next_cursor: Option<String>,
}

impl Api {
    /// A null `body` sends none. Paths that only the runtime port has go there.
    pub async fn send(&self, method: Method, path: &str, body: &Value) -> Result<Value> {
        let runtime_paths = ["/v1/reservations", "/v1/evidence", "/v1/.well-known"];
        let is_runtime = runtime_paths.iter().any(|it| path.starts_with(it));
        let request = Request::builder().method(method).uri(path);
        let body = if body.is_null() { Body::empty() } else { body.to_string().into() };
        let request = request.body(body).map_err(|error| Problem::invalid(error.to_string()))?;

        let plane = if is_runtime { Plane::Runtime } else { Plane::Admin };
        let (head, body) = self.server.send(plane, request).await.into_parts();
        let unreadable = |cause: String| Problem {
            status: StatusCode::INTERNAL_SERVER_ERROR,
            message: format!("The API's answer cannot be read: {cause}"),
        };
        let bytes = to_bytes(body, usize::MAX).await.map_err(|it| unreadable(it.to_string()))?;
        let answer = match &*bytes {
            [] => Value::Null,
            json => serde_json::from_slice(json).map_err(|it| unreadable(it.to_string()))?,
        };
        if head.status.is_success() {
            return Ok(answer);
        }
        // The key has signed in, so it is only of the wrong kind.
        if head.status == 401 && !self.is_admin && path.starts_with("/v1/admin") {
            return Err(Problem::forbidden("Only the admin key can do this."));
        }
        Err(Problem { status: head.status, message: reworded(answer.text("message")) })
    }

    pub async fn get(&self, path: &str, params: Params<'_>) -> Result<Value> {
        self.send(Method::GET, &link(path, params), &Value::Null).await
    }

    /// One page of a list, whatever the list calls its items.
    pub async fn page(&self, path: &str, params: Params<'_>) -> Result<Rows> {
        let mut answer = self.get(path, params).await?;
        let next_cursor = answer["next_cursor"].as_str().map(String::from);
        let mut members = answer.as_object_mut().into_iter().flat_map(|it| it.values_mut());
        let items = members.find_map(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
        Ok(Rows { items, next_cursor })
    }

    pub async fn items(&self, path: &str, params: Params<'_>) -> Result<Vec<Value>> {
        Ok(self.page(path, params).await?.items)
    }

    /// Every row of a list, which must have at most `most`.
    pub async fn all(&self, path: &str, most: usize) -> Result<Vec<Value>> {
        let (mut all, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self.page(path, &[("limit", "100"), ("cursor", &cursor)]).await?;
            all.extend(page.items);
            match page.next_cursor {
                _ if all.len() > most => {
                    let message = format!("This takes at most {most} rows, and more match.");
                    return Err(Problem::invalid(message));
                }
                Some(next) => cursor = next,
                None => return Ok(all),
            }
        }
    }
}
