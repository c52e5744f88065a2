//! The kinds of caller that a route can admit.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::HeaderName;
use axum::http::request::Parts;
use cyclesd_ledger::{Credential, hash_secret};
use cyclesd_protocol::{ApiError, ErrorCode, ScopeFilter, ScopePath};
use secrecy::ExposeSecret;
use subtle::ConstantTimeEq;

use super::may::Right;
use crate::http::{Call, Failure};

const ADMIN_KEY: HeaderName = HeaderName::from_static("x-admin-api-key");
const API_KEY: HeaderName = HeaderName::from_static("x-cycles-api-key");

/// The hash of the secret in a header, unless it is absent or blank.
fn presented(request: &Parts, header: &HeaderName) -> Option<[u8; 32]> {
    let secret = request.headers.get(header)?.as_bytes().trim_ascii();
    (!secret.is_empty()).then(|| hash_secret(secret))
}

fn unauthorized(message: &str) -> ApiError {
    ApiError::new(ErrorCode::Unauthorized, message)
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
        let _ = call.principal.set(None);
        Self(call)
    }

    /// `None` if the request has no admin key. A wrong one is refused, whatever else it has.
    pub fn if_presented(request: &Parts) -> Result<Option<Self>, ApiError> {
        let Some(presented) = presented(request, &ADMIN_KEY) else { return Ok(None) };
        let call = Call::of(request);
        let expected = hash_secret(call.app.settings.admin_key.expose_secret().as_bytes());
        if !bool::from(presented.ct_eq(&expected)) {
            return Err(unauthorized("Invalid admin API key"));
        }
        Ok(Some(Self::of(call)))
    }
}

impl FromRequestParts<()> for Admin {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        let missing = || unauthorized("Missing X-Admin-API-Key header");
        Ok(Self::if_presented(request)?.ok_or_else(missing)?)
    }
}

/// The holder of a tenant's key that, as the store has it now, has the right `R`.
pub(crate) struct KeyHolder<R> {
    call: Arc<Call>,
    pub key: Arc<Credential>,
    right: PhantomData<R>,
}

impl<R: Right> KeyHolder<R> {
    fn secret_hash(request: &Parts) -> Result<[u8; 32], ApiError> {
        presented(request, &API_KEY).ok_or_else(|| unauthorized("Missing X-Cycles-API-Key header"))
    }

    async fn check(call: Arc<Call>, secret_hash: [u8; 32]) -> Result<Self, ApiError> {
        let (key, now_ms) = call.app.credentials.current(secret_hash).await?;
        match key.authorize(R::NEED, now_ms) {
            Ok(()) => Ok(Self::of(call, key)),
            Err(error) if error.code == ErrorCode::Forbidden => {
                Self::of(call, key);
                Err(ApiError { code: R::WHEN_LACKING, ..error })
            }
            Err(error) => Err(error),
        }
    }

    fn of(call: Arc<Call>, key: Arc<Credential>) -> Self {
        let _ = call.principal.set(Some(key.clone()));
        Self { call, key, right: PhantomData }
    }
}

impl<R: Right> FromRequestParts<()> for KeyHolder<R> {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        Ok(Self::check(Call::of(request), Self::secret_hash(request)?).await?)
    }
}

/// The holder of a known key, which the writer has yet to check under its tenant's lock.
pub(crate) struct Spender<R>(pub KeyHolder<R>);

impl<R: Right> Spender<R> {
    /// A request that is refused before it reaches the writer still hears first about its key.
    pub async fn refuse(self, error: ApiError) -> ApiError {
        let KeyHolder { call, key, .. } = self.0;
        KeyHolder::<R>::check(call, key.secret_hash).await.err().unwrap_or(error)
    }
}

impl<R: Right> FromRequestParts<()> for Spender<R> {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        let (call, secret_hash) = (Call::of(request), KeyHolder::<R>::secret_hash(request)?);
        Ok(Self(match call.app.credentials.last_seen(&secret_hash) {
            Some(key) => KeyHolder::of(call, key),
            None => KeyHolder::check(call, secret_hash).await?,
        }))
    }
}

/// The admin, or a [`KeyHolder`], who is confined to its tenant and its key's scopes.
pub(crate) struct AdminOrKey<R>(Arc<Call>, PhantomData<R>);

impl<R> AdminOrKey<R> {
    pub fn require_access(&self, tenant_id: &str, scope: &ScopePath) -> Result<(), ApiError> {
        self.key().map_or(Ok(()), |key| key.require_tenant(tenant_id).and(key.require_scope(scope)))
    }

    pub fn scope_filter(&self) -> ScopeFilter {
        self.key().map(|key| key.scope_filter.clone()).unwrap_or_default()
    }
}

impl<R> From<Admin> for AdminOrKey<R> {
    fn from(admin: Admin) -> Self {
        Self(admin.0, PhantomData)
    }
}

impl<R: Right> FromRequestParts<()> for AdminOrKey<R> {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        Ok(match Admin::if_presented(request)? {
            Some(admin) => admin.into(),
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
