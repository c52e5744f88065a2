//! Telling a retry from a new request. The hashes here are stored, so none may change.

use cyclesd_protocol::admin::{FundRequest, TenantId};
use cyclesd_protocol::{
    Amount, ApiError, BudgetScope, ErrorCode, IdempotencyKey, RawJson, ScopePath, SignedAmount,
    Subject, Unit,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use uuid::Uuid;

/// The first half of the SHA-256 of a request's canonical JSON.
pub type Fingerprint = [u8; 16];

/// Begins the fingerprint of a request that the reference answered.
const IMPORTED: [u8; 8] = *b"imported";

/// Stands for a part of such a request that the reference did not keep.
const UNKNOWN: [u8; 4] = [0; 4];

/// The parts of a request that say where and how much.
#[derive(Deserialize)]
struct Gist {
    subject: Option<Subject>,
    #[serde(alias = "estimate", alias = "actual")]
    amount: Option<Amount>,
}

/// The set of requests among which one tenant's keys must be unique.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Namespace {
    Decide,
    /// Live reserves and dry runs.
    Reserve,
    DirectEvent,
    Fund,
    /// The bulk actions on one kind of row.
    Bulk(&'static str),
    /// The commit or release of one reservation, which remembers it on its own row.
    Settle,
    Extend(Uuid),
}

impl Namespace {
    fn qualify(self, key: &str) -> String {
        match self {
            Self::Decide => ["decide:", key].concat(),
            Self::Reserve => ["reserve:", key].concat(),
            Self::DirectEvent => ["event:", key].concat(),
            Self::Fund => ["fund:", key].concat(),
            Self::Bulk(rows) => format!("bulk:{rows}:{key}"),
            Self::Settle => ["settle:", key].concat(),
            Self::Extend(reservation_id) => format!("extend:{reservation_id}:{key}"),
        }
    }

    /// What the store indexes instead of the key: short, and confirmed against the row it finds.
    pub fn hash(self, tenant_id: &str, key: &str) -> i64 {
        let digest = Sha256::new_with_prefix(tenant_id).chain_update(":");
        i64::from_be_bytes(prefix(&digest.chain_update(self.qualify(key)).finalize()))
    }
}

fn prefix<const N: usize>(digest: &[u8]) -> [u8; N] {
    std::array::from_fn(|index| digest[index])
}

fn imported_fingerprint(scope: Option<&str>, amount: Option<SignedAmount>) -> Fingerprint {
    let part = |text: Option<&str>| text.map_or(UNKNOWN, |text| prefix(&Sha256::digest(text)));
    let amount = amount.map(|it| format!("{} {}", it.amount, it.unit));
    prefix(&[&IMPORTED[..], &part(scope), &part(amount.as_deref())].concat())
}

#[derive(Clone, Debug)]
pub struct Idempotency {
    pub namespace: Namespace,
    pub key: IdempotencyKey,
    pub key_hash: i64,
    pub fingerprint: Fingerprint,
    /// The size of the canonical JSON.
    pub(crate) request_bytes: usize,
    /// Read only to compare it with an imported fingerprint.
    request: Option<RawJson>,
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
            request: Some(request),
        }
    }

    /// For a request that the reference answered. Its own hash depends on the order of JSON members
    /// and on fields that it does not keep, so a retry is known by the scope and the amount, where
    /// those were kept.
    pub fn imported(
        tenant_id: &str,
        namespace: Namespace,
        key: IdempotencyKey,
        scope: Option<&str>,
        amount: Option<SignedAmount>,
    ) -> Self {
        let (key_hash, fingerprint) =
            (namespace.hash(tenant_id, &key), imported_fingerprint(scope, amount));
        Self { namespace, key, key_hash, fingerprint, request_bytes: 0, request: None }
    }

    /// The budget is part of the request, so that a key never replays another ledger's answer.
    pub fn of_funding(scope: &BudgetScope, unit: Unit, request: &FundRequest) -> Option<Self> {
        let key = request.idempotency_key.as_ref()?;
        Some(Self::new(scope.tenant(), Namespace::Fund, key, &(scope, unit, request)))
    }

    /// Checks that a request under a key already used is the one first sent with it.
    pub(crate) fn require_same(&self, original: &Fingerprint) -> Result<(), ApiError> {
        if self.fingerprint != *original && !self.agrees_with_imported(original) {
            let message = "This idempotency_key was already used for a different request";
            return Err(ApiError::new(ErrorCode::IdempotencyMismatch, message));
        }
        Ok(())
    }

    fn agrees_with_imported(&self, original: &Fingerprint) -> bool {
        let agrees = |own: Fingerprint| {
            let mut parts = original.chunks(UNKNOWN.len()).zip(own.chunks(UNKNOWN.len()));
            parts.all(|(kept, sent)| kept == UNKNOWN || kept == sent)
        };
        original.starts_with(&IMPORTED) && self.as_if_imported().is_some_and(agrees)
    }

    fn as_if_imported(&self) -> Option<Fingerprint> {
        let request = self.request.as_ref()?;
        let (scope, amount) = if self.namespace == Namespace::Fund {
            let (scope, _, gist): (ScopePath, Unit, Gist) = request.parse().ok()?;
            (Some(scope), gist.amount)
        } else {
            let gist: Gist = request.parse().ok()?;
            (gist.subject.and_then(|subject| subject.scope_path().ok()), gist.amount)
        };
        Some(imported_fingerprint(scope.as_deref(), amount.map(|it| it.unit.of(it.amount.get()))))
    }

    /// The stored answer that this request repeats, if any.
    pub fn replay<'a>(
        &self,
        tenant_id: &TenantId,
        candidates: &'a [Answer],
        now_ms: i64,
    ) -> Result<Option<&'a RawJson>, ApiError> {
        let original = candidates.iter().find(|answer| {
            answer.key_hash == self.key_hash
                && now_ms <= answer.keep_until_ms
                && answer.tenant_id == *tenant_id
                && answer.qualified_key == self.namespace.qualify(&self.key)
        });
        original.map(|it| self.require_same(&it.fingerprint).map(|()| &it.body)).transpose()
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
