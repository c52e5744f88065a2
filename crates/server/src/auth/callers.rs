//! The kinds of caller that a route can admit.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use axum::extract::{FromRequestParts, OptionalFromRequestParts};
use axum::http::HeaderName;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use cyclesd_engine::keys::unknown_key;
use cyclesd_ledger::{Credential, hash_secret};
use cyclesd_protocol::{ApiError, ErrorCode};
use secrecy::ExposeSecret;
use subtle::ConstantTimeEq;

use super::may::{self, Right};
use super::sessions::Holder;
use crate::app::App;
use crate::http::{Call, Caller, Failure, Principal};

const ADMIN_KEY: HeaderName = HeaderName::from_static("x-admin-api-key");
const API_KEY: HeaderName = HeaderName::from_static("x-cycles-api-key");
const BEARER: &[u8] = b"Bearer ";

/// The secret in a header, unless it is absent or blank.
fn secret_in<'a>(request: &'a Parts, header: &HeaderName) -> Option<&'a [u8]> {
    Some(request.headers.get(header)?.as_bytes().trim_ascii()).filter(|secret| !secret.is_empty())
}

fn presented(request: &Parts, header: &HeaderName) -> Option<[u8; 32]> {
    secret_in(request, header).map(hash_secret)
}

fn unauthorized(message: &str) -> ApiError {
    ApiError::new(ErrorCode::Unauthorized, message)
}

pub(super) fn admin_key_hashes(app: &App) -> impl Iterator<Item = [u8; 32]> {
    app.settings.admin_keys.iter().map(|key| hash_secret(key.expose_secret().as_bytes()))
}

fn require_admin_key(app: &App, presented: [u8; 32]) -> Result<(), ApiError> {
    let is_accepted = admin_key_hashes(app).any(|expected| presented.ct_eq(&expected).into());
    if is_accepted { Ok(()) } else { Err(unauthorized("Invalid admin API key")) }
}

/// The tenant's key that has this secret, or `None` for the admin key. Tenants' keys have a prefix,
/// though nothing stops an operator from using it too.
pub(super) async fn identify(
    call: &Arc<Call>,
    secret: &[u8],
) -> Result<Option<Arc<Credential>>, ApiError> {
    match require_admin_key(&call.app, hash_secret(secret)) {
        Err(_) if secret.starts_with(b"cyc_") => {
            let holder = KeyHolder::<may::Introspect>::sign_in(call.clone(), Proof::Secret(secret));
            Ok(Some(holder.await?.key))
        }
        checked => checked.map(|()| None),
    }
}

/// What shows that a request comes from the holder of a tenant's key.
enum Proof<'a> {
    Secret(&'a [u8]),
    /// The hash of the secret that began the session.
    Session([u8; 32]),
}

impl<'a> Proof<'a> {
    fn of(request: &'a Parts) -> Result<Self, ApiError> {
        match (secret_in(request, &API_KEY), request.extensions.get()) {
            (Some(secret), _) => Ok(Self::Secret(secret)),
            (None, Some(&Holder::Key(secret_hash))) => Ok(Self::Session(secret_hash)),
            _ => Err(unauthorized("Missing X-Cycles-API-Key header")),
        }
    }

    fn secret_hash(&self) -> [u8; 32] {
        match *self {
            Self::Secret(secret) => hash_secret(secret),
            Self::Session(secret_hash) => secret_hash,
        }
    }
}

pub(crate) struct Anyone(pub Arc<Call>);

impl FromRequestParts<()> for Anyone {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        Ok(Self(Call::of(request)))
    }
}

/// The holder of the admin key.
#[derive(Clone)]
pub(crate) struct Admin(Arc<Call>);

impl Admin {
    pub fn of(call: Arc<Call>) -> Self {
        let _ = call.principal.set(Principal::Admin);
        Self(call)
    }

    /// For routes that tenants use too. `None` if the request has no admin key.
    pub fn on_behalf(request: &Parts) -> Result<Option<Arc<Call>>, ApiError> {
        let call = Self::check(request)?;
        Ok(call.inspect(|call| _ = call.principal.set(Principal::AdminOnBehalf)))
    }

    /// A wrong admin key is refused, whatever else the request has.
    fn check(request: &Parts) -> Result<Option<Arc<Call>>, ApiError> {
        match (presented(request, &ADMIN_KEY), request.extensions.get()) {
            (Some(presented), _) => Self::verify(request, presented).map(Some),
            (None, Some(Holder::Admin)) => Ok(Some(Call::of(request))),
            _ => Ok(None),
        }
    }

    fn verify(request: &Parts, presented: [u8; 32]) -> Result<Arc<Call>, ApiError> {
        let call = Call::of(request);
        require_admin_key(&call.app, presented).map(|()| call)
    }
}

impl FromRequestParts<()> for Admin {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        let missing = || match request.extensions.get::<Holder>() {
            Some(_) => ApiError::new(ErrorCode::Forbidden, "Only the admin key can do this."),
            None => unauthorized("Missing X-Admin-API-Key header"),
        };
        Ok(Self::of(Self::check(request)?.ok_or_else(missing)?))
    }
}

impl OptionalFromRequestParts<()> for Admin {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Option<Self>, Failure> {
        Ok(Self::check(request)?.map(Self::of))
    }
}

/// The admin, who may also send its key as a bearer token: older Prometheus can send no other header.
pub(crate) struct Scraper(pub Admin);

impl FromRequestParts<()> for Scraper {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        let authorization = request.headers.get(AUTHORIZATION).map(|it| it.as_bytes());
        let bearer = authorization
            .and_then(|it| it.split_at_checked(BEARER.len()))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(BEARER))
            .map(|(_, token)| hash_secret(token.trim_ascii()));
        let missing = || unauthorized("Missing X-Admin-API-Key header or bearer token");
        let presented = presented(request, &ADMIN_KEY).or(bearer).ok_or_else(missing)?;
        Ok(Self(Admin::of(Admin::verify(request, presented)?)))
    }
}

/// The holder of a tenant's key that, as the store has it now, has the right `R`.
pub(crate) struct KeyHolder<R> {
    call: Arc<Call>,
    pub key: Arc<Credential>,
    right: PhantomData<R>,
}

impl<R: Right> KeyHolder<R> {
    async fn sign_in(call: Arc<Call>, proof: Proof<'_>) -> Result<Self, ApiError> {
        let (key, now_ms) = match proof {
            Proof::Secret(secret) => call.app.credentials.by_secret(secret).await?,
            Proof::Session(secret_hash) => call.app.credentials.current(secret_hash).await?,
        };
        Self::check(call, key, now_ms)
    }

    fn check(call: Arc<Call>, key: Option<Arc<Credential>>, now_ms: i64) -> Result<Self, ApiError> {
        let holder = Self::of(call, key.ok_or_else(unknown_key)?);
        match holder.key.authorize(R::NEED, now_ms) {
            Ok(()) => Ok(holder),
            Err(error) if error.code == ErrorCode::Forbidden => {
                Err(ApiError { code: R::WHEN_LACKING, ..error })
            }
            Err(error) => Err(error),
        }
    }

    fn of(call: Arc<Call>, key: Arc<Credential>) -> Self {
        let _ = call.principal.set(Principal::Key(key.clone()));
        Self { call, key, right: PhantomData }
    }
}

impl<R: Right> FromRequestParts<()> for KeyHolder<R> {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        Ok(Self::sign_in(Call::of(request), Proof::of(request)?).await?)
    }
}

/// The holder of a known key, which the writer has yet to check under its tenant's lock.
pub(crate) struct Spender<R>(pub KeyHolder<R>);

impl<R: Right> Spender<R> {
    /// A request that is refused before it reaches the writer still hears first about its key.
    pub async fn refuse(self, error: ApiError) -> ApiError {
        let KeyHolder { call, key, .. } = self.0;
        let current = call.app.credentials.current(key.secret_hash).await;
        let checked = current.and_then(|(key, now_ms)| KeyHolder::<R>::check(call, key, now_ms));
        checked.err().unwrap_or(error)
    }
}

impl<R: Right> FromRequestParts<()> for Spender<R> {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        let (call, proof) = (Call::of(request), Proof::of(request)?);
        Ok(Self(match call.app.credentials.last_seen(&proof.secret_hash()) {
            Some(key) => KeyHolder::of(call, key),
            // The writer must hear even a suspended tenant, to count the cost that it reports.
            None => {
                let known = Box::pin(KeyHolder::<may::Introspect>::sign_in(call, proof)).await?;
                KeyHolder::of(known.call, known.key)
            }
        }))
    }
}

/// The admin, or a [`KeyHolder`], who is confined to its tenant and its key's scopes.
pub(crate) struct AdminOrKey<R>(Arc<Call>, PhantomData<R>);

impl<R> From<Admin> for AdminOrKey<R> {
    fn from(admin: Admin) -> Self {
        Self(admin.0, PhantomData)
    }
}

impl<R: Right> FromRequestParts<()> for AdminOrKey<R> {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        Ok(match Admin::on_behalf(request)? {
            Some(call) => Self(call, PhantomData),
            None => Self(KeyHolder::<R>::from_request_parts(request, &()).await?.call, PhantomData),
        })
    }
}

impl Deref for Admin {
    type Target = Arc<Call>;

    fn deref(&self) -> &Arc<Call> {
        &self.0
    }
}

impl<R> Deref for KeyHolder<R> {
    type Target = Arc<Call>;

    fn deref(&self) -> &Arc<Call> {
        &self.call
    }
}

impl<R> Deref for AdminOrKey<R> {
    type Target = Arc<Call>;

    fn deref(&self) -> &Arc<Call> {
        &self.0
    }
}

/// A caller whose key has been checked, for handlers that serve more than one kind.
pub(crate) trait SignedIn: Deref<Target = Arc<Call>> + Send + Sync {}

impl SignedIn for Admin {}
impl<R: Right> SignedIn for KeyHolder<R> {}
impl<R: Right> SignedIn for AdminOrKey<R> {}

impl Caller for Anyone {
    const SCHEMES: &[&str] = &[];
}

impl Caller for Admin {
    const SCHEMES: &[&str] = &["AdminKeyAuth"];
}

impl Caller for Scraper {
    const SCHEMES: &[&str] = &["AdminKeyAuth", "AdminBearerAuth"];
}

impl<R> Caller for KeyHolder<R> {
    const SCHEMES: &[&str] = &["ApiKeyAuth"];
}

impl<R> Caller for Spender<R> {
    const SCHEMES: &[&str] = &["ApiKeyAuth"];
}

impl<R> Caller for AdminOrKey<R> {
    const SCHEMES: &[&str] = &["ApiKeyAuth", "AdminKeyAuth"];
}
