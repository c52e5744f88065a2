//! The console's sessions. The browser has a random token, and the store has its hash.

use std::sync::Arc;

use aws_lc_rs::hmac;
use cyclesd_engine::random_secret;
use cyclesd_ledger::hash_secret;
use cyclesd_protocol::admin::ActorType;
use cyclesd_protocol::{ApiError, HOUR_MS};
use cyclesd_store::sessions::{self, Session};
use cyclesd_store::{Tx, keys};
use subtle::ConstantTimeEq;

use super::callers::{admin_key_hashes, identify};
use crate::app::App;
use crate::http::Call;

pub const SESSION_LIFETIME_MS: i64 = 12 * HOUR_MS;

const MOST_FOR_ONE_KEY: usize = 100;

/// Whose session a request is made in. It travels as an extension, which nothing that arrives over
/// the network can set.
#[derive(Clone, Copy)]
pub(crate) enum Holder {
    Admin,
    /// By the hash of its secret. Each request reads the key as it is then.
    Key([u8; 32]),
}

/// Returns the token.
pub(crate) async fn begin(call: &Arc<Call>, secret: &str) -> Result<String, ApiError> {
    let (kind, holder_id, tenant_id) = match identify(call, secret.as_bytes()).await? {
        Some(key) => (ActorType::ApiKey, key.key_id.clone(), Some(key.tenant_id.clone())),
        None => (ActorType::Admin, String::new(), None),
    };
    let token = random_secret();
    let token_hash = hash_secret(token.as_bytes());
    let binding = binding(&call.app, &token, hash_secret(secret.as_bytes()));
    let insert = move |tx: Tx| async move {
        let expires_at_ms = tx.now_ms().await? + SESSION_LIFETIME_MS;
        let session = Session { token_hash, kind, holder_id, tenant_id, binding, expires_at_ms };
        sessions::insert(&tx, session, MOST_FOR_ONE_KEY).await
    };
    call.app.store.write(insert).await?;
    Ok(token)
}

pub(crate) async fn holder_of(app: &App, token: &str) -> Result<Option<Holder>, ApiError> {
    let token_hash = hash_secret(token.as_bytes());
    let read = app.store.read(move |tx| async move {
        let now_ms = tx.now_ms();
        let Some(session) = sessions::get(&tx, token_hash).await? else { return Ok(None) };
        let key = keys::get(&tx, &session.holder_id).await?;
        // One that a clock began too far ahead does not last until then.
        let is_live =
            (1..=SESSION_LIFETIME_MS + HOUR_MS).contains(&(session.expires_at_ms - now_ms.await?));
        Ok(is_live.then_some((session, key)))
    });
    let Some((session, key)) = read.await? else { return Ok(None) };
    let began_it = |secret_hash| binding(app, token, secret_hash).ct_eq(&session.binding).into();
    Ok(match session.kind {
        ActorType::Admin => admin_key_hashes(app).any(began_it).then_some(Holder::Admin),
        ActorType::ApiKey => {
            key.map(|key| key.secret_hash).filter(|it| began_it(*it)).map(Holder::Key)
        }
        _ => None,
    })
}

pub(crate) async fn end(app: &App, token: &str) -> Result<(), ApiError> {
    let token_hash = hash_secret(token.as_bytes());
    // Anyone can send a cookie, so one that names nothing costs no write.
    if app
        .store
        .read(move |tx| async move { sessions::get(&tx, token_hash).await })
        .await?
        .is_some()
    {
        app.store.write(move |tx| async move { sessions::delete(&tx, token_hash) }).await?;
    }
    Ok(())
}

/// The admin key may be weak. Testing a guess against this takes the token and the encryption key,
/// and the store has neither.
fn binding(app: &App, token: &str, secret_hash: [u8; 32]) -> [u8; 32] {
    let key = hmac::Key::new(hmac::HMAC_SHA256, token.as_bytes());
    let tag =
        hmac::sign(&key, &[app.settings.engine.webhooks.encryption_key, secret_hash].concat());
    tag.as_ref().try_into().expect("SHA-256 has 32 bytes")
}
