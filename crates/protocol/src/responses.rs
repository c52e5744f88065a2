//! Bodies of runtime responses. Their schemas are closed: an extra field or a `null` fails an SDK.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use uuid::Uuid;

use crate::{
    AffectedScopes, ErrorCode, IdempotencyKey, RawJson, ScopePath, SignedAmount, string_enum,
};

string_enum!(Decision { Allow = "ALLOW", Deny = "DENY" });

string_enum!(ReservationStatus {
    Active = "ACTIVE",
    Committed = "COMMITTED",
    Released = "RELEASED",
    Expired = "EXPIRED",
});

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Balance {
    pub scope: CompactString,
    pub scope_path: ScopePath,
    pub remaining: SignedAmount,
    pub reserved: SignedAmount,
    pub spent: SignedAmount,
    pub allocated: SignedAmount,
    pub debt: Option<SignedAmount>,
    pub overdraft_limit: Option<SignedAmount>,
    pub is_over_limit: Option<bool>,
}

/// The answer to a decide or a dry run. Only a dry run has the last three fields.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    pub decision: Decision,
    pub reason_code: Option<ErrorCode>,
    pub affected_scopes: AffectedScopes,
    pub scope_path: Option<ScopePath>,
    pub reserved: Option<SignedAmount>,
    pub balances: Option<Vec<Balance>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ReserveResponse {
    pub decision: Decision,
    pub reservation_id: Uuid,
    pub reserved: SignedAmount,
    pub expires_at_ms: i64,
    pub remaining_ttl_ms: i64,
    pub scope_path: ScopePath,
    pub affected_scopes: AffectedScopes,
    pub balances: Vec<Balance>,
}

/// The answer to a commit or a release.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
pub struct SettleResponse {
    pub status: ReservationStatus,
    pub charged: Option<SignedAmount>,
    pub released: Option<SignedAmount>,
    pub balances: Vec<Balance>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExtendResponse {
    pub status: ReservationStatus,
    pub expires_at_ms: i64,
    pub remaining_ttl_ms: i64,
    pub balances: Vec<Balance>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "status", rename = "APPLIED")]
pub struct DirectEventResponse {
    pub event_id: Uuid,
    pub charged: Option<SignedAmount>,
    pub balances: Vec<Balance>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
pub struct ReservationDetail {
    pub reservation_id: Uuid,
    pub status: ReservationStatus,
    pub idempotency_key: IdempotencyKey,
    pub subject: RawJson,
    pub action: RawJson,
    pub reserved: SignedAmount,
    pub committed: Option<SignedAmount>,
    pub created_at_ms: i64,
    pub expires_at_ms: i64,
    pub finalized_at_ms: Option<i64>,
    pub scope_path: ScopePath,
    pub affected_scopes: AffectedScopes,
    pub metadata: Option<RawJson>,
    pub committed_metadata: Option<RawJson>,
}

/// One page of any list.
#[derive(Clone, Debug)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next_cursor: self.next_cursor }
    }

    /// The page as a response, with its items under the field that this list calls them.
    pub fn named(self, field: &'static str) -> NamedPage<T> {
        NamedPage { field, page: self }
    }
}

pub struct NamedPage<T> {
    field: &'static str,
    page: Page<T>,
}

impl<T: Serialize> Serialize for NamedPage<T> {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let mut map = to.serialize_map(None)?;
        map.serialize_entry(self.field, &self.page.items)?;
        map.serialize_entry("has_more", &self.page.next_cursor.is_some())?;
        if let Some(cursor) = &self.page.next_cursor {
            map.serialize_entry("next_cursor", cursor)?;
        }
        map.end()
    }
}
