//! One port's routes, and what is added to each of their responses.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::http::header::{ALLOW, RETRY_AFTER};
use axum::http::{HeaderName, HeaderValue, Method, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use cyclesd_protocol::{ApiError, ErrorCode, ErrorResponse};
use hyper::body::Incoming;
use tower_service::Service;

use super::{Call, Failure, Json};
use crate::actuator;
use crate::app::App;

const TENANT: HeaderName = HeaderName::from_static("x-cycles-tenant");

pub(crate) struct Port {
    pub(super) app: Arc<App>,
    router: Router,
}

impl Port {
    pub fn new(app: Arc<App>, routes: Router) -> Self {
        let router = routes
            .merge(actuator::routes())
            .fallback(async || {
                Failure(ApiError::new(ErrorCode::NotFound, "No such route on this port"))
            })
            .method_not_allowed_fallback(async |method: Method| {
                Failure(
                    ApiError::invalid("method", format!("{method} is not allowed here"))
                        .with_status(405),
                )
            })
            // Builds each route's service now, instead of for every request.
            .with_state(());
        Self { app, router }
    }

    pub(super) async fn answer(&self, peer: IpAddr, mut request: Request<Incoming>) -> Response {
        let call = Call::new(self.app.clone(), peer, request.headers());
        request.extensions_mut().insert(call.clone());
        let Ok(mut response) = self.router.clone().call(request).await;
        if let Some(error) = response.extensions_mut().remove::<ApiError>() {
            let allowed = response.headers_mut().remove(ALLOW);
            response = envelope(&call, &error);
            response.headers_mut().extend(allowed.map(|methods| (ALLOW, methods)));
        }
        let headers = response.headers_mut();
        call.ids.write(headers);
        if let Some(tenant) = call.key().and_then(|key| key.tenant_id.parse().ok()) {
            headers.insert(TENANT, tenant);
        }
        response
    }
}

fn envelope(call: &Call, error: &ApiError) -> Response {
    let status = StatusCode::from_u16(error.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let body = ErrorResponse {
        error: error.code,
        message: &error.message,
        request_id: call.ids.request_id(),
        trace_id: call.ids.trace_id(),
        details: error.details.as_ref(),
    };
    let mut response = (status, Json(body)).into_response();
    if status == StatusCode::SERVICE_UNAVAILABLE {
        response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
    }
    response
}
