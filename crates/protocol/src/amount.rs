use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::wire::objects_only;
use crate::{Count, string_enum};

string_enum!(Unit {
    UsdMicrocents = "USD_MICROCENTS",
    Tokens = "TOKENS",
    Credits = "CREDITS",
    RiskPoints = "RISK_POINTS",
});

string_enum!(
    /// What happens when the real cost is above the estimate.
    OveragePolicy {
        Reject = "REJECT",
        AllowIfAvailable = "ALLOW_IF_AVAILABLE",
        AllowWithOverdraft = "ALLOW_WITH_OVERDRAFT",
    }
);

/// An amount in a request, where it is never negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct Amount {
    pub unit: Unit,
    pub amount: Count,
}

objects_only!(Amount);

/// An amount in a response.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SignedAmount {
    pub unit: Unit,
    pub amount: i64,
}

impl Unit {
    pub const fn of(self, amount: i64) -> SignedAmount {
        SignedAmount { unit: self, amount }
    }
}
