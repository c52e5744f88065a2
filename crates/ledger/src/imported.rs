//! Recognising the retry of a request that the reference answered. Its own hash depends on the order
//! of JSON members and on fields that it does not keep, so a retry is known by its scope and its
//! amount, where those were kept.

use cyclesd_protocol::{Amount, IdempotencyKey, SignedAmount};
use sha2::{Digest, Sha256};

use crate::idempotency::prefix;
use crate::{Admin, Fingerprint, Idempotency, Namespace, Operation};

/// Begins the fingerprint of such a request.
const IMPORTED: [u8; 8] = *b"imported";

/// Stands for a part that the reference did not keep.
const UNKNOWN: [u8; 4] = [0; 4];

fn fingerprint(scope: Option<&str>, amount: Option<SignedAmount>) -> Fingerprint {
    let part = |text: Option<&str>| text.map_or(UNKNOWN, |text| prefix(&Sha256::digest(text)));
    let amount = amount.map(|it| format!("{} {}", it.amount, it.unit));
    prefix(&[&IMPORTED[..], &part(scope), &part(amount.as_deref())].concat())
}

impl Idempotency {
    pub fn imported(
        tenant_id: &str,
        namespace: Namespace,
        key: IdempotencyKey,
        scope: Option<&str>,
        amount: Option<SignedAmount>,
    ) -> Self {
        Self {
            fingerprint: fingerprint(scope, amount),
            ..Self::new(tenant_id, namespace, &key, &())
        }
    }
}

pub(crate) fn agrees(original: &Fingerprint, operation: Option<&Operation>) -> bool {
    let signed = |it: Amount| Some(it.unit.of(it.amount.get()));
    let own = match operation {
        Some(Operation::Commit(_, commit)) => fingerprint(None, signed(commit.actual)),
        Some(Operation::Admin(admin)) if let Admin::Fund(budget, request) = &**admin => {
            fingerprint(Some(budget.scope.path()), signed(request.amount))
        }
        Some(other) if let Some(it) = other.intent() => {
            fingerprint(Some(&it.scope_path), Some(it.unit.of(it.amount)))
        }
        _ => fingerprint(None, None),
    };
    let mut parts = original.chunks(UNKNOWN.len()).zip(own.chunks(UNKNOWN.len()));
    original.starts_with(&IMPORTED) && parts.all(|(kept, sent)| kept == UNKNOWN || kept == sent)
}
