//! Telling a retry from a new request. The hashes here are stored, so none may change.

use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{ApiError, ErrorCode, IdempotencyKey, RawJson};
use serde::Serialize;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::{Operation, imported};

/// The first half of the SHA-256 of a request's canonical JSON.
pub type Fingerprint = [u8; 16];

/// The set of requests among which one tenant's keys must be unique.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Namespace {
    Decide,
    /// Live reserves and dry runs.
    Reserve,
    DirectEvent,
    /// Not answers, and stored under the hash of the event's own key.
    RefusedEvent,
    Fund,
    Refund,
    Credit,
    /// The bulk actions on one kind of row.
    Bulk(&'static str),
    /// The commit or release of one reservation, which remembers it on its own row.
    Settle,
    Extend(Uuid),
    /// Requests without a key, each of which is a new one.
    Unkeyed,
}

impl Namespace {
    fn qualify(self, key: &str) -> String {
        match self {
            Self::Decide => ["decide:", key].concat(),
            Self::Reserve => ["reserve:", key].concat(),
            Self::DirectEvent => ["event:", key].concat(),
            Self::RefusedEvent => ["refused:", key].concat(),
            Self::Fund => ["fund:", key].concat(),
            Self::Refund => ["refund:", key].concat(),
            Self::Credit => ["credit:", key].concat(),
            Self::Bulk(rows) => format!("bulk:{rows}:{key}"),
            Self::Settle => ["settle:", key].concat(),
            Self::Extend(reservation_id) => format!("extend:{reservation_id}:{key}"),
            Self::Unkeyed => String::new(),
        }
    }

    /// What the store indexes instead of the key: short, and confirmed against the row it finds.
    pub fn hash(self, tenant_id: &str, key: &str) -> i64 {
        let digest = Sha256::new_with_prefix(tenant_id).chain_update(":");
        i64::from_be_bytes(prefix(&digest.chain_update(self.qualify(key)).finalize()))
    }
}

pub(crate) fn prefix<const N: usize>(digest: &[u8]) -> [u8; N] {
    std::array::from_fn(|index| digest[index])
}

#[derive(Clone, Debug)]
pub struct Idempotency {
    pub namespace: Namespace,
    pub key: IdempotencyKey,
    pub key_hash: i64,
    pub fingerprint: Fingerprint,
    /// The size of the canonical JSON.
    pub request_bytes: usize,
}

impl Idempotency {
    pub fn new(
        tenant_id: &str,
        namespace: Namespace,
        key: &IdempotencyKey,
        request: &impl Serialize,
    ) -> Self {
        let request = RawJson::of(request);
        Self {
            namespace,
            key: key.clone(),
            key_hash: namespace.hash(tenant_id, key),
            fingerprint: prefix(&Sha256::digest(request.as_str())),
            request_bytes: request.as_str().len(),
        }
    }

    pub(crate) fn unkeyed(request: &impl Serialize) -> Self {
        Self::new("", Namespace::Unkeyed, &IdempotencyKey::default(), request)
    }

    /// Whether the store may have an [`Answer`] under this key.
    pub fn may_have_answer(&self) -> bool {
        !matches!(self.namespace, Namespace::Settle | Namespace::Unkeyed)
    }

    /// Checks that a request under a key already used is the one first sent with it.
    pub(crate) fn require_same(
        &self,
        original: &Fingerprint,
        operation: Option<&Operation>,
    ) -> Result<(), ApiError> {
        if self.fingerprint != *original && !imported::agrees(original, operation) {
            let message = "This idempotency_key was already used for a different request";
            return Err(ApiError::new(ErrorCode::IdempotencyMismatch, message));
        }
        Ok(())
    }

    pub(crate) fn is_answered_by(&self, answer: &Answer, tenant: &TenantId, now_ms: i64) -> bool {
        answer.key_hash == self.key_hash
            && now_ms <= answer.keep_until_ms
            && answer.tenant_id == *tenant
            && answer.qualified_key == self.namespace.qualify(&self.key)
    }

    /// The stored answer that this request repeats, if any.
    pub fn replay<'a>(
        &self,
        tenant_id: &TenantId,
        operation: Option<&Operation>,
        candidates: impl IntoIterator<Item = &'a Answer>,
        now_ms: i64,
    ) -> Result<Option<&'a RawJson>, ApiError> {
        let original = candidates.into_iter().find(|it| self.is_answered_by(it, tenant_id, now_ms));
        let checked =
            |it: &'a Answer| self.require_same(&it.fingerprint, operation).map(|()| &it.body);
        original.map(checked).transpose()
    }

    pub fn answer(&self, tenant_id: &TenantId, body: RawJson, keep_until_ms: i64) -> Answer {
        Answer {
            tenant_id: tenant_id.clone(),
            key_hash: self.key_hash,
            qualified_key: self.namespace.qualify(&self.key),
            fingerprint: self.fingerprint,
            body,
            keep_until_ms,
        }
    }
}

/// A response kept for retries. A reservation keeps those of its own reserve and settlement.
#[derive(Clone, Debug)]
pub struct Answer {
    pub tenant_id: TenantId,
    pub key_hash: i64,
    pub qualified_key: String,
    pub fingerprint: Fingerprint,
    pub body: RawJson,
    pub keep_until_ms: i64,
}
