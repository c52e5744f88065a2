//! Serving signed evidence, and the keys that verify it.

use axum::http::HeaderName;
use axum::http::header::CACHE_CONTROL;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cyclesd_protocol::admin::is_lowercase_hex;
use cyclesd_protocol::{ApiError, ErrorCode, EvidenceId, Jwk, Jwks, RawJson, SigningKey};
use cyclesd_store::{Error, evidence};

use crate::auth::Anyone;
use crate::http::{Call, Failure, Id, Json};

type Cached<T> = Result<([(HeaderName, &'static str); 1], Json<T>), Failure>;

fn admit(call: &Call) -> Result<(), ApiError> {
    call.app.public_limiter.count(call.source, 0, call.app.store.clock().now_ms())
}

/// The id is unguessable, and holding it is the permission.
pub(crate) async fn get(Anyone(call): Anyone, Id(text): Id) -> Cached<RawJson> {
    admit(&call)?;
    let mut id = EvidenceId::default();
    if !is_lowercase_hex(&text, 64) || hex::decode_to_slice(&*text, &mut id).is_err() {
        return Err(ApiError::invalid("evidence_id", "must be 64 lowercase hex digits").into());
    }
    let found = call.app.store.read(move |tx| async move { evidence::get(&tx, &id).await }).await?;
    let envelope = found.ok_or_else(|| ApiError::new(ErrorCode::NotFound, "Evidence not found"))?;
    let body =
        RawJson::from_text(envelope.body).map_err(|error| Error::Fault(error.to_string()))?;
    Ok(([(CACHE_CONTROL, "max-age=31536000, public, immutable")], Json(body)))
}

/// Keys stay published after evidence is turned off, for the envelopes that they signed.
pub(crate) async fn jwks(Anyone(call): Anyone) -> Cached<Jwks> {
    admit(&call)?;
    let keys = call.app.store.read(|tx| evidence::signing_keys(&tx)).await?;
    if keys.is_empty() {
        return Err(ApiError::new(ErrorCode::NotFound, "This server signs no evidence").into());
    }
    let jwk = |key: SigningKey| Jwk {
        kty: "OKP".into(),
        crv: "Ed25519".into(),
        alg: "EdDSA".into(),
        x: BASE64_URL_SAFE_NO_PAD.encode(hex::decode(&key.signer_did).unwrap_or_default()),
        kid: key.kid,
        cycles_nbf_ms: key.nbf_ms,
        cycles_exp_ms: key.exp_ms,
        status: if key.exp_ms.is_some() { "retired" } else { "active" }.into(),
    };
    let keys = keys.into_iter().rev().map(jwk).collect();
    Ok(([(CACHE_CONTROL, "max-age=300, public")], Json(Jwks { keys })))
}
