//! `GET /v1/x-cyclesd/charges`, and the corrections: `POST /v1/x-cyclesd/refunds`, and `POST` and
//! `GET /v1/x-cyclesd/credits`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use uuid::Uuid;

use super::TenantId;
use super::budgets::any_ledger;
use crate::wire::objects_only;
use crate::{
    Amount, BudgetScope, Count, IdempotencyKey, List, Page, ScopePath, SignedAmount, SortDirection,
    Text, Timestamp, Unit, string_enum,
};

string_enum!(ChargeKind {
    Commit = "commit",
    /// What a refused commit reported beyond the earlier ones of its reservation.
    RefusedCommit = "refused_commit",
    Event = "event",
    RefusedEvent = "refused_event",
    /// A hold that ended without a commit, or what a late commit has changed about that.
    Unsettled = "unsettled",
    /// Takes back what was uncharged or unsettled, since the next item counts it.
    Reversal = "reversal",
    Refund = "refund",
});

impl ChargeKind {
    /// Whether it counts as a call, and can be refunded.
    pub fn is_booked(self) -> bool {
        matches!(self, Self::Commit | Self::Event)
    }
}

/// One line item. It never changes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Charge {
    pub timestamp: Timestamp,
    /// The reservation's or the direct event's, which all its items share.
    pub id: Uuid,
    pub kind: ChargeKind,
    pub tenant: String,
    pub scope_path: ScopePath,
    pub action_kind: String,
    pub action_name: String,
    pub unit: Unit,
    pub charged: i64,
    pub uncharged: i64,
    pub tokens_input: i64,
    pub tokens_output: i64,
    pub unsettled: i64,
    /// Its place in the tenant's journal, from 1 and without gaps.
    pub seq: i64,
    /// With their keys in lowercase.
    pub dimensions: BTreeMap<String, String>,
}

impl Charge {
    /// The real cost.
    pub fn cost(&self) -> i128 {
        i128::from(self.charged) + i128::from(self.uncharged)
    }
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChargeList {
    pub charges: Vec<Charge>,
    pub has_more: bool,
    pub next_cursor: Option<String>,
    /// Leads to the items after these, those yet to be booked included. One tenant's list in the
    /// order of booking has it, unless it ends at a `to`.
    pub poll_cursor: Option<String>,
}

impl List for ChargeList {
    type Item = Charge;

    fn into_page(self) -> Page<Charge> {
        Page { items: self.charges, next_cursor: self.next_cursor }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ChargeQuery {
    pub id: Option<Uuid>,
    /// By default, the order of booking.
    pub sort_dir: Option<SortDirection>,
}

/// An amount whose unit follows from what it applies to, and so may be left out.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "must be an integer from 0, or an object with unit and amount")]
pub enum LooseAmount {
    InUnit(Amount),
    Bare(Count),
}

impl LooseAmount {
    pub fn or_in(self, unit: Unit) -> Amount {
        match self {
            Self::InUnit(amount) => amount,
            Self::Bare(amount) => Amount { unit, amount },
        }
    }
}

/// Answered with the negative [`Charge`]. Its fields' order is part of the stored format.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct RefundRequest {
    pub idempotency_key: IdempotencyKey,
    pub tenant_id: TenantId,
    pub charge_id: Uuid,
    pub reason: Text<512, 1>,
    /// By default, all of the real cost that has not been refunded.
    pub amount: Option<LooseAmount>,
}

/// Its fields' order is part of the stored format.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct CreditRequest {
    pub idempotency_key: IdempotencyKey,
    #[serde(deserialize_with = "any_ledger")]
    pub scope: BudgetScope,
    pub amount: LooseAmount,
    pub reason: Option<Text<512>>,
    /// The scope's, if it is given.
    pub tenant_id: Option<TenantId>,
}

objects_only!(RefundRequest, CreditRequest);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PrepaidCredit {
    pub scope: ScopePath,
    /// What spending has left of it.
    pub credit: SignedAmount,
    /// What this period has spent of it. The ledger's `allocated` includes both.
    pub drawn: SignedAmount,
    /// The ledger's, credit included.
    pub remaining: SignedAmount,
}
