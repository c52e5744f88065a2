//! What handlers return.

use axum::body::Body;
use axum::http::HeaderValue;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use cyclesd_protocol::ApiError;
use serde::Serialize;

pub(crate) type Answer<T> = Result<Json<T>, Failure>;

pub(crate) struct Json<T>(pub T);

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        let mut body = Vec::with_capacity(2_048);
        serde_json::to_writer(&mut body, &self.0).expect("wire types serialize infallibly");
        let mut response = Response::new(Body::from(body));
        // Room for the headers that the port adds.
        response.headers_mut().reserve(8);
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response
    }
}

/// A refusal on its way to the port, which has the ids that complete the error envelope.
pub(crate) struct Failure(pub ApiError);

impl<E: Into<ApiError>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = Response::default();
        response.extensions_mut().insert(self.0);
        response
    }
}
