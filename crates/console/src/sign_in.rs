//! Sign-in, and what keeps other sites out.
//!
//! The cookie holds the visitor's key, encrypted. The server stores nothing, so any replica can
//! answer, and every page fails from the moment the key does.

use axum::Extension;
use axum::body::Bytes;
use axum::extract::{RawQuery, Request};
use axum::http::header::{self, AsHeaderName, HeaderName};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use cyclesd_protocol::HOUR_MS;
use cyclesd_server::{Loopback, random_secret};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

use crate::api::{Api, Key, Problem, Result};
use crate::json::Members;
use crate::link::{Entries, link, local};
use crate::session::Session;
use crate::ui::{Page, layout};

const COOKIE: &str = "cyclesd_session";
const LIFETIME_MS: i64 = 12 * HOUR_MS;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

#[derive(Serialize, Deserialize)]
struct Pass {
    key: Key,
    form_token: String,
    until_ms: i64,
}

impl Pass {
    fn presented(server: &Loopback, headers: &HeaderMap) -> Option<Self> {
        let lines = headers.get_all(header::COOKIE).iter();
        let cookies =
            lines.flat_map(|it| Cookie::split_parse(String::from_utf8_lossy(it.as_ref())));
        let ours = cookies.flatten().filter(|cookie| cookie.name() == COOKIE);
        let mut passes =
            ours.filter_map(|it| serde_json::from_slice(&server.unseal(it.value())?).ok());
        passes.find(|pass: &Self| server.now_ms() < pass.until_ms)
    }
}

pub(crate) fn header_text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

fn set_cookie(value: &str, lifetime_ms: i64, request: &HeaderMap) -> [(HeaderName, String); 1] {
    let is_https = header_text(request, header::ORIGIN).is_some_and(|it| it.starts_with("https:"));
    let cookie = Cookie::build((COOKIE, value))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(is_https)
        .max_age(Duration::milliseconds(lifetime_ms));
    [(header::SET_COOKIE, cookie.to_string())]
}

/// Browsers say where a request comes from. Other clients have no cookie to be tricked out of.
fn is_from_elsewhere(headers: &HeaderMap) -> bool {
    match (header_text(headers, "sec-fetch-site"), header_text(headers, header::ORIGIN)) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin.split_once("://").map(|(_, host)| host) != header_text(headers, header::HOST)
        }
        (None, None) => false,
    }
}

pub(crate) async fn protect(request: Request, next: Next) -> Response {
    let mut response = if !request.method().is_safe() && is_from_elsewhere(request.headers()) {
        (StatusCode::FORBIDDEN, "The console takes forms only from its own pages.").into_response()
    } else {
        next.run(request).await
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn introspect(api: &Api) -> Result<Value> {
    api.get("/v1/auth/introspect", &[]).await
}

/// Gives the handler its [`Session`], and puts the [`Page`] that it answers with into the layout.
pub(crate) async fn require_session(
    Extension(server): Extension<Loopback>,
    mut request: Request,
    next: Next,
) -> Response {
    let uri = request.uri().clone();
    let wanted = uri.path_and_query().map(|it| it.as_str()).filter(|_| request.method().is_safe());
    let sign_in = link("/sign-in", &[("next", wanted.filter(|it| *it != "/").unwrap_or(""))]);
    let Some(Pass { key, form_token, .. }) = Pass::presented(&server, request.headers()) else {
        return Redirect::to(&sign_in).into_response();
    };
    let (now_ms, api) = (server.now_ms(), Api { server, key });
    let identity = match introspect(&api).await {
        Ok(identity) => identity,
        Err(problem) if problem.status.is_server_error() => return layout::outage(&problem),
        Err(_) => {
            return (set_cookie("", 0, request.headers()), Redirect::to(&sign_in)).into_response();
        }
    };
    let session = Session {
        api,
        form_token,
        own_tenant: identity["tenant_id"].as_str().map(String::from),
        permissions: identity
            .list("permissions")
            .iter()
            .flat_map(|it| it.text("").parse())
            .collect(),
        is_confined: identity.get("scope_filter").is_some(),
        path: uri.path().into(),
        query: Entries::parse(uri.query().unwrap_or_default()),
        now_ms,
    };
    request.extensions_mut().insert(session.clone());
    let mut response = next.run(request).await;
    match response.extensions_mut().remove::<Page>() {
        Some(page) => (response.status(), layout::around(&session, page).await).into_response(),
        None => response,
    }
}

/// A form's entries, once its token has shown that it came from a page of this session.
pub(crate) fn submitted(session: &Session, body: &[u8]) -> Result<Entries> {
    let entries = Entries::parse(body);
    let genuine = entries.get("form_token").as_bytes().ct_eq(session.form_token.as_bytes());
    let stale = || Problem::forbidden("This form is from another sign-in. Open it again.");
    bool::from(genuine).then_some(entries).ok_or_else(stale)
}

pub(crate) async fn show(RawQuery(query): RawQuery) -> Response {
    layout::sign_in(Entries::parse(query.unwrap_or_default()).get("next"), None)
}

pub(crate) async fn submit(
    Extension(server): Extension<Loopback>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let form = Entries::parse(body);
    let key = match identify(&server, form.get("key")).await {
        Ok(key) => key,
        Err(problem) => return layout::sign_in(form.get("next"), Some(&problem)),
    };
    let pass = Pass { key, form_token: random_secret(), until_ms: server.now_ms() + LIFETIME_MS };
    let cookie = set_cookie(&server.seal(&json!(pass).to_string()), LIFETIME_MS, &headers);
    (cookie, Redirect::to(local(form.get("next")))).into_response()
}

/// Tenants' keys have a prefix, though nothing stops an operator from using it too.
async fn identify(server: &Loopback, secret: &str) -> Result<Key> {
    let attempt = async |is_admin| {
        let api = Api { server: server.clone(), key: Key { secret: secret.into(), is_admin } };
        introspect(&api).await.map(|_| api.key)
    };
    if !secret.starts_with("cyc_") {
        return attempt(true).await;
    }
    match attempt(false).await {
        Err(problem) => attempt(true).await.or(Err(problem)),
        key => key,
    }
}

pub(crate) async fn sign_out(
    session: Session,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response> {
    submitted(&session, &body)?;
    Ok((set_cookie("", 0, &headers), Redirect::to("/sign-in")).into_response())
}
