//! Sign-in, and what keeps other sites out.
//!
//! The cookie holds the token of a session that the store keeps, so any replica can answer, and
//! every page fails from the moment the session ends or its key does. After the token it may have
//! the browser's time zone.

use axum::Extension;
use axum::body::Bytes;
use axum::extract::{RawQuery, Request};
use axum::http::header::{self, AsHeaderName, HeaderName};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use cyclesd_client::Client;
use cyclesd_ledger::hash_secret;
use cyclesd_protocol::Zone;
use cyclesd_server::{Loopback, SESSION_LIFETIME_MS};
use jiff::tz::TimeZone;
use subtle::ConstantTimeEq;

use crate::api::{self, Problem, Result};
use crate::link::{Entries, link, local};
use crate::session::Session;
use crate::ui::{Page, layout};

const COOKIE: &str = "cyclesd_session";

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Another service on the host may have set a cookie of the same name. Each costs a read, so only
/// the first few count.
fn tokens(headers: &HeaderMap) -> Vec<(String, TimeZone)> {
    let lines = headers.get_all(header::COOKIE).iter();
    let cookies = lines.flat_map(|it| Cookie::split_parse(String::from_utf8_lossy(it.as_ref())));
    let ours = cookies.flatten().filter(|cookie| cookie.name() == COOKIE);
    let read = |cookie: Cookie| {
        let (token, zone) = cookie.value().split_once('|').unwrap_or((cookie.value(), ""));
        (token.into(), TimeZone::get(zone).unwrap_or(TimeZone::UTC))
    };
    ours.take(4).map(read).collect()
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

/// That of the first of the tokens that still signs someone in.
async fn resume(
    anonymous: &Loopback,
    tokens: &[(String, TimeZone)],
    uri: &Uri,
) -> Result<Option<Session>> {
    for (token, zone) in tokens {
        if let Some(server) = anonymous.resume(token).await? {
            let api = api::client(server.clone());
            match api.introspect().await.map_err(Problem::from) {
                Err(problem) if problem.status.is_server_error() => return Err(problem),
                Err(_) => {}
                Ok(identity) => {
                    return Ok(Some(Session {
                        api: Client { is_admin: identity.tenant_id.is_none(), ..api },
                        token: token.clone(),
                        form_token: hex::encode(hash_secret(format!("form:{token}").as_bytes())),
                        identity: identity.into(),
                        path: uri.path().into(),
                        query: Entries::parse(uri.query().unwrap_or_default()),
                        entered: Entries::default(),
                        now_ms: server.now_ms(),
                        zone: zone.clone(),
                        server,
                    }));
                }
            }
        }
        // So that it stays ended, even if its key is accepted again.
        anonymous.sign_out(token).await?;
    }
    Ok(None)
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
    let (tokens, sign_in) = (tokens(request.headers()), Redirect::to(&sign_in));
    let session = match resume(&server, &tokens, &uri).await {
        Ok(Some(session)) => session,
        Ok(None) if tokens.is_empty() => return sign_in.into_response(),
        Ok(None) => return (set_cookie("", 0, request.headers()), sign_in).into_response(),
        Err(problem) => return layout::outage(&problem),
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
    let stale = || Problem::new(403, "This form is from another sign-in. Open it again.");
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
    let begin = async {
        let token = server.sign_in(form.get("key")).await?;
        // The browser forgets the session that it had, and so could never end it.
        for (replaced, _) in tokens(&headers) {
            server.sign_out(&replaced).await?;
        }
        let zone = form.get("zone").parse::<Zone>().map(|zone| format!("|{zone}"));
        Ok(set_cookie(&(token + &zone.unwrap_or_default()), SESSION_LIFETIME_MS, &headers))
    };
    match begin.await {
        Ok(cookie) => (cookie, Redirect::to(local(form.get("next")))).into_response(),
        Err(problem) => layout::sign_in(form.get("next"), Some(&problem)),
    }
}

pub(crate) async fn sign_out(
    session: Session,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response> {
    submitted(&session, &body)?;
    session.server.sign_out(&session.token).await?;
    Ok((set_cookie("", 0, &headers), Redirect::to("/sign-in")).into_response())
}
