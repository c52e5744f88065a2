//! The bodies of `/v1/x-cyclesd/tenants/{tenant_id}/allowances/{name}`, and of the lists
//! `GET /v1/x-cyclesd/tenants/{tenant_id}/allowances` and `GET /v1/x-cyclesd/allowances`.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay, skip_serializing_none};

use super::TenantId;
use crate::wire::objects_only;
use crate::{
    ApiError, AtMost, Count, Every, Int, Level, Schedule, Text, Timestamp, Unit, described,
    fold_case,
};

/// Of one tenant.
pub const MOST_ALLOWANCES: usize = 1_000;
/// Begins the names of the allowances of nothing that stop an agent.
pub const STOP_PREFIX: &str = "stop.";

/// Something that a request says about itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub enum Field {
    Level(Level),
    ActionKind,
    ActionName,
    /// Its key, in lowercase.
    Dimension(Text<64, 1>),
}

impl FromStr for Field {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match &*fold_case(text).collect::<String>() {
            "action_kind" => Ok(Self::ActionKind),
            "action_name" => Ok(Self::ActionName),
            other if let Some(key) = other.strip_prefix("dimensions.") => {
                key.parse().map(Self::Dimension).map_err(|it| format!("a dimension's key {it}"))
            }
            other => other
                .parse()
                .map(Self::Level)
                .map_err(|it| format!("{it}, action_kind, action_name, dimensions.<key>")),
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Level(level) => f.write_str(level.as_str()),
            Self::ActionKind => f.write_str("action_kind"),
            Self::ActionName => f.write_str("action_name"),
            Self::Dimension(key) => write!(f, "dimensions.{key}"),
        }
    }
}

/// Values that must all be equal to the request's, in any letter case.
pub type Conditions = AtMost<16, BTreeMap<Field, Text<256>>>;

described!(Field => { "type": "string", "examples": ["agent", "action_name", "dimensions.user"] });
described!(Conditions => {
    "type": "object", "maxProperties": 16, "additionalProperties": { "type": "string" }
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct Exception {
    /// Names only fields of `per`.
    #[serde(rename = "for")]
    pub conditions: Conditions,
    pub amount: Count,
}

/// The body of a `POST`, or of a `PUT`, which answers 201 for a new allowance and 200 for an edit.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct AllowanceRule {
    #[serde(default, rename = "match")]
    pub conditions: Conditions,
    #[serde(default)]
    pub per: AtMost<8, Vec<Field>>,
    pub unit: Unit,
    pub amount: Count,
    #[serde(default)]
    pub exceptions: AtMost<1_000, Vec<Exception>>,
    pub renew: Option<Schedule>,
    pub carry_over_up_to: Option<Count>,
    pub max_ledgers: Option<Int<1, 1_000_000>>,
    /// A ledger that no request has met for this long is deleted, with its spend.
    pub forget_after: Option<Every>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct AllowanceUpdate {
    #[serde(rename = "match")]
    pub conditions: Option<Conditions>,
    pub per: Option<AtMost<8, Vec<Field>>>,
    pub unit: Option<Unit>,
    pub amount: Option<Count>,
    pub exceptions: Option<AtMost<1_000, Vec<Exception>>>,
    pub renew: Option<Schedule>,
    pub carry_over_up_to: Option<Count>,
    pub max_ledgers: Option<Int<1, 1_000_000>>,
    pub forget_after: Option<Every>,
}

objects_only!(Exception, AllowanceRule, AllowanceUpdate);

impl AllowanceRule {
    pub fn most_ledgers(&self) -> i64 {
        self.max_ledgers.map_or(200_000, Int::get)
    }

    /// An allowance meets only the requests of its own tenant.
    pub fn check_tenant(&self, owner: &str) -> Result<(), ApiError> {
        match self.conditions.get(&Field::Level(Level::Tenant)) {
            Some(named) if !named.eq_ignore_ascii_case(owner) => {
                Err(ApiError::invalid("match.tenant", format!("can never match: must be {owner}")))
            }
            _ => Ok(()),
        }
    }

    /// Refuses whatever could never take effect.
    pub fn check(&self) -> Result<(), ApiError> {
        let repeated = self.per.iter().enumerate().find(|(at, it)| self.per[..*at].contains(it));
        if let Some((_, field)) = repeated {
            return Err(ApiError::invalid("per", format!("names {field} twice")));
        }
        for (at, Exception { conditions, .. }) in self.exceptions.iter().enumerate() {
            if conditions.is_empty() || conditions.keys().any(|field| !self.per.contains(field)) {
                let problem = "must name one or more of the fields in per, and no other";
                return Err(ApiError::invalid(&format!("exceptions[{at}].for"), problem));
            }
        }
        let excepted = self.exceptions.iter().map(|it| ("exceptions.for", &it.conditions));
        for (place, conditions) in [("match", &self.conditions)].into_iter().chain(excepted) {
            for (field, value) in conditions.iter().filter(|(_, value)| !value.is_empty()) {
                if let (Field::Level(_), Err(problem)) = (field, value.parse::<crate::Name>()) {
                    return Err(ApiError::invalid(&format!("{place}.{field}"), problem));
                }
            }
        }
        match (&self.renew, self.carry_over_up_to.map_or(0, Count::get)) {
            (Some(schedule), _) => schedule.check("renew"),
            (None, 0) => Ok(()),
            (None, _) => Err(ApiError::invalid("carry_over_up_to", "needs renew")),
        }
    }
}

/// Its ledgers are the budgets at and under `tenant:<tenant_id>/allowance:<name>`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Allowance {
    pub tenant_id: TenantId,
    pub name: String,
    #[serde(flatten)]
    pub rule: AllowanceRule,
    /// How many ledgers it has now.
    pub ledgers: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}
