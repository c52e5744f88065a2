//! Reading a request's path, query and body. Each refusal is the protocol's error.

use axum::extract::{FromRequest, FromRequestParts, RawPathParams, Request};
use axum::http::request::Parts;
use bytes::Bytes;
use cyclesd_protocol::{ApiError, MAX_BODY_BYTES, Text, parse_json, parse_query};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body as _;
use serde::de::DeserializeOwned;

use super::{Call, Failure};

/// The route's one path parameter.
pub(crate) struct Id(pub Text<256>);

impl FromRequestParts<()> for Id {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        let params = RawPathParams::from_request_parts(request, &()).await;
        let params = params.map_err(|_| ApiError::invalid("path", "must be UTF-8"))?;
        let (name, id) = params.iter().next().expect("a route with a parameter");
        Ok(Self(id.parse().map_err(|problem| ApiError::invalid(name, problem))?))
    }
}

pub(crate) struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<()> for Query<T> {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        Ok(Self(parse_query(request.uri.query().unwrap_or_default())?))
    }
}

/// A body within the limits of size and time.
pub(crate) struct RawBody(pub Bytes);

impl RawBody {
    pub async fn read(call: &Call, body: axum::body::Body) -> Result<Self, ApiError> {
        let refuse =
            |status, problem: &str| ApiError::invalid("request body", problem).with_status(status);
        let too_large = || refuse(413, "must be at most 1 MiB");
        if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
            return Err(too_large());
        }
        let patience = call.app.settings.body_timeout;
        match tokio::time::timeout(patience, Limited::new(body, MAX_BODY_BYTES).collect()).await {
            Ok(Ok(collected)) => Ok(Self(collected.to_bytes())),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
            Ok(Err(_)) => Err(refuse(400, "is cut short or badly framed")),
            Err(_) => Err(refuse(408, &format!("must arrive within {patience:?}"))),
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
