//! Reading a request's path, query and body. Each refusal is the protocol's error.

use axum::extract::{FromRequest, FromRequestParts, RawPathParams, Request};
use axum::http::request::Parts;
use bytes::Bytes;
use cyclesd_protocol::{ApiError, MAX_BODY_BYTES, Text, parse_json, parse_query};
use http_body_util::BodyExt;
use hyper::body::Body as _;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};

use super::room::SMALL_BODY;
use super::{Call, Failure};

/// The route's one path parameter.
pub(crate) struct Id(pub Text<256>);

impl FromRequestParts<()> for Id {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        path_parameter(request, 0).await.map(Self)
    }
}

/// The route's two path parameters.
pub(crate) struct Ids(pub Text<256>, pub Text<256>);

impl FromRequestParts<()> for Ids {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        Ok(Self(path_parameter(request, 0).await?, path_parameter(request, 1).await?))
    }
}

async fn path_parameter(request: &mut Parts, place: usize) -> Result<Text<256>, Failure> {
    let params = RawPathParams::from_request_parts(request, &()).await;
    let params = params.map_err(|_| ApiError::invalid("path", "must be UTF-8"))?;
    let (name, id) = params.iter().nth(place).expect("a route with that many parameters");
    Ok(id.parse().map_err(|problem| ApiError::invalid(name, problem))?)
}

pub(crate) struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<()> for Query<T> {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        Ok(Self(parse_query(request.uri.query().unwrap_or_default())?))
    }
}

/// A body within the limits of size, time and memory.
pub(crate) struct RawBody(pub Bytes);

impl RawBody {
    pub async fn read(call: &Call, mut body: axum::body::Body) -> Result<Self, ApiError> {
        let refuse =
            |status, problem: &str| ApiError::invalid("request body", problem).with_status(status);
        let patience = call.app.settings.body_timeout;
        let mut deadline = Instant::now() + patience;
        let announced = body.size_hint().exact().map(|it| it.try_into().unwrap_or(usize::MAX));
        let (mut bytes, mut piece, mut has_room) = (Vec::new(), Bytes::new(), false);
        loop {
            let size = announced.unwrap_or(bytes.len() + piece.len());
            if size > MAX_BODY_BYTES {
                return Err(refuse(413, "must be at most 1 MiB"));
            }
            if size > SMALL_BODY && !has_room {
                // All at once, since bodies that each had a part could wait for one another.
                Box::pin(call.wait_for_room(announced.unwrap_or(MAX_BODY_BYTES))).await?;
                (has_room, deadline) = (true, Instant::now() + patience);
            }
            // Copied, because even a piece of one byte keeps a whole buffer of hyper's alive.
            bytes.reserve(size - bytes.len());
            bytes.extend_from_slice(&std::mem::take(&mut piece));
            piece = match timeout_at(deadline, body.frame()).await {
                Ok(Some(Ok(frame))) => frame.into_data().unwrap_or_default(),
                Ok(None) => return Ok(Self(bytes.into())),
                Ok(Some(Err(_))) => return Err(refuse(400, "is cut short or badly framed")),
                Err(_) => return Err(refuse(408, &format!("must arrive within {patience:?}"))),
            };
        }
    }

    async fn of(request: Request) -> Result<Self, ApiError> {
        let (head, body) = request.into_parts();
        Self::read(&Call::of(&head), body).await
    }
}

/// A JSON body, whatever the `Content-Type` says.
pub(crate) struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<()> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &()) -> Result<Self, Failure> {
        Ok(Self(parse_json(&RawBody::of(request).await?.0)?))
    }
}

/// A JSON body that may be left out.
pub(crate) struct OptionalBody<T>(pub T);

impl<T: DeserializeOwned + Default> FromRequest<()> for OptionalBody<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &()) -> Result<Self, Failure> {
        let RawBody(body) = RawBody::of(request).await?;
        Ok(Self(if body.trim_ascii().is_empty() { T::default() } else { parse_json(&body)? }))
    }
}
