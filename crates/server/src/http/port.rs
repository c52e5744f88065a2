//! One port's routes, and what happens around each of their handlers.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, HttpBody};
use axum::http::header::{CONTENT_LENGTH, RETRY_AFTER};
use axum::http::{HeaderName, Method, Request, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{BoxError, Router};
use cyclesd_engine::log;
use cyclesd_protocol::{ApiError, ErrorCode, ErrorResponse, RawJson};
use foldhash::HashSet;
use tower_http::cors::{AllowOrigin, CorsLayer};
use tower_service::Service;

use super::{Call, Failure, FrontEnd, Json, Routes};
use crate::app::App;
use crate::auth::Admin;
use crate::{actuator, admin, failures, runtime};

const TENANT: HeaderName = HeaderName::from_static("x-cycles-tenant");
const RATE_LIMIT_RESET: HeaderName = HeaderName::from_static("x-ratelimit-reset");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Plane {
    Runtime,
    Admin,
}

impl Plane {
    fn routes(self) -> Routes {
        actuator::add_to(match self {
            Self::Runtime => runtime::routes(),
            Self::Admin => admin::routes(),
        })
    }

    /// The OpenAPI document.
    pub fn describe(self) -> RawJson {
        let title = match self {
            Self::Runtime => "cyclesd runtime API",
            Self::Admin => "cyclesd admin API",
        };
        self.routes().document(title).0
    }
}

pub(crate) struct Port {
    pub(super) app: Arc<App>,
    plane: Plane,
    router: Router,
    paths: HashSet<&'static str>,
    front_end: Option<Box<FrontEnd>>,
}

impl Port {
    pub fn new(app: Arc<App>, plane: Plane) -> Self {
        let routes = plane.routes();
        let paths = routes.table.iter().map(|route| route.path).collect();
        let document = app.settings.api_docs.then(|| Arc::new(plane.describe()));
        let mut router = routes.router;
        if let Some(document) = document {
            let serve = get(async move |_: Admin| Json(document));
            router = router.route("/api-docs", serve.clone()).route("/v3/api-docs", serve);
        }
        // Both look for the admin key, so that the refusal is audited under the right caller.
        router = router
            .fallback(async |_: Result<Admin, Failure>| {
                Failure(ApiError::new(ErrorCode::NotFound, cyclesd_protocol::NO_SUCH_ROUTE))
            })
            .method_not_allowed_fallback(async |_: Result<Admin, Failure>, method: Method| {
                Failure(
                    ApiError::invalid("method", format!("{method} is not allowed here"))
                        .with_status(405),
                )
            });
        if plane == Plane::Admin {
            router = router.layer(cors(&app.settings.cors_origins));
        }
        // Giving it its state builds each route's service now, instead of for every request.
        Self { app, plane, router: router.with_state(()), paths, front_end: None }
    }

    pub fn with_front_end(self, front_end: Option<FrontEnd>) -> Self {
        Self { front_end: front_end.map(Box::new), ..self }
    }

    pub(super) async fn answer<B>(&self, peer: IpAddr, request: Request<B>) -> Response
    where
        B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    {
        let started = Instant::now();
        let call = Call::new(self.app.clone(), self.plane, peer, request.headers());
        let mut request = request.map(Body::new);
        if let Some(front_end) = &self.front_end
            && FrontEnd::serves(request.uri().path())
        {
            return Box::pin(front_end.answer(call, request)).await;
        }
        request.extensions_mut().insert(call.clone());
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let Ok(mut response) = self.router.clone().call(request).await;

        let mut signed_in = call.principal.get().is_some();
        let refusal = response.extensions_mut().remove::<ApiError>();
        if let Some(error) = refusal.or_else(|| call.charge_for(&mut response).err()) {
            signed_in &= error.status != 401;
            // Boxed, so that the usual request does not carry this path's state around.
            Box::pin(refuse(&call, &method, &uri, error, &mut response)).await;
        }
        if signed_in {
            self.app.activity.note_sign_in(call.key(), self.app.store.clock().now_ms());
        }
        let headers = response.headers_mut();
        call.ids.write(headers);
        if let Some(tenant) =
            call.key().filter(|_| signed_in).and_then(|key| key.tenant_id.parse().ok())
        {
            headers.insert(TENANT, tenant);
        }
        let route = call.route.get().and_then(|route| self.paths.get(route.as_str())).copied();
        self.app.port_metrics.time_request(
            self.plane,
            &method,
            route,
            response.status(),
            started.elapsed(),
        );
        response
    }
}

/// Records the refusal, and writes it into the response as the protocol's error.
async fn refuse(
    call: &Arc<Call>,
    method: &Method,
    uri: &Uri,
    error: ApiError,
    response: &mut Response,
) {
    let (request_id, trace_id, path) = (call.ids.request_id(), call.ids.trace_id(), uri.path());
    let (status, cause) = (error.status, error.cause.as_deref().unwrap_or(&error.message));
    let safe = |text| log::printable(text, 1_024);
    if status >= 500 && log::has_room() {
        tracing::error!(request_id, trace_id, %method, path = safe(path), status, cause = safe(cause), "request failed");
    } else {
        tracing::debug!(request_id, trace_id, %method, path = safe(path), status, cause = safe(cause), "request refused");
    }
    let error = failures::record_failure(call, method, path, error).await;

    let mut envelope = ErrorResponse::new(&error, request_id, trace_id);
    envelope.reason = error.reason.as_deref().filter(|_| call.wants_typed_refusals);
    let (head, body) = Json(envelope).into_response().into_parts();
    *response.status_mut() =
        StatusCode::from_u16(error.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    *response.body_mut() = body;
    let headers = response.headers_mut();
    headers.remove(CONTENT_LENGTH);
    headers.extend(head.headers);
    if let Some(seconds) = error.retry_after_seconds {
        headers.insert(RETRY_AFTER, seconds.into());
        if error.status == 429 {
            let reset = call.app.store.clock().now_ms() / 1_000 + i64::from(seconds);
            headers.insert(RATE_LIMIT_RESET, reset.into());
        }
    }
}

fn cors(origins: &[String]) -> CorsLayer {
    let names = |names: &[&'static str]| {
        names.iter().copied().map(HeaderName::from_static).collect::<Vec<_>>()
    };
    let origins = origins.to_vec();
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |origin, _| {
            origins.iter().any(|it| it == "*" || it == origin)
        }))
        .allow_methods([
            Method::GET,
            Method::POST,
            Method::PUT,
            Method::PATCH,
            Method::DELETE,
            Method::OPTIONS,
        ])
        .allow_headers(names(&[
            "x-admin-api-key",
            "x-cycles-api-key",
            "x-request-id",
            "x-cycles-trace-id",
            "traceparent",
            "tracestate",
            "content-type",
        ]))
        .expose_headers(names(&["x-request-id", "x-cycles-trace-id", "retry-after"]))
        .max_age(Duration::from_secs(3_600))
}
