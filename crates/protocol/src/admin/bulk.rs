//! One action on every row that a list's filter matches.

use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;
use uuid::Uuid;

use super::{BudgetFilter, FundingOperation, TenantFilter, Term, WebhookFilter};
use crate::wire::objects_only;
use crate::{Amount, AtMost, Count, Text, string_enum};

/// The most rows that one bulk action changes.
pub const MOST_MATCHES: usize = 500;

/// The rows that a list showed. The action takes all of them and no other, or is refused.
pub type Previewed<Id> = AtMost<MOST_MATCHES, Vec<Id>>;

pub type BulkKey = Text<128, 1>;

string_enum!(TenantBulkAction { Suspend = "SUSPEND", Reactivate = "REACTIVATE", Close = "CLOSE" });

string_enum!(WebhookBulkAction { Pause = "PAUSE", Resume = "RESUME", Delete = "DELETE" });

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct TenantBulkRequest {
    #[serde(deserialize_with = "narrowing")]
    pub filter: TenantFilter,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ids: Option<Previewed<Term>>,
    pub action: TenantBulkAction,
    pub expected_count: Option<Count>,
    pub idempotency_key: BulkKey,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct WebhookBulkRequest {
    #[serde(deserialize_with = "narrowing")]
    pub filter: WebhookFilter,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ids: Option<Previewed<Term>>,
    pub action: WebhookBulkAction,
    pub expected_count: Option<Count>,
    pub idempotency_key: BulkKey,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct BudgetBulkRequest {
    #[serde(deserialize_with = "narrowing")]
    pub filter: BudgetFilter,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ids: Option<Previewed<Uuid>>,
    pub action: FundingOperation,
    pub amount: Amount,
    pub spent: Option<Amount>,
    pub reason: Option<Text<512>>,
    pub expected_count: Option<Count>,
    pub idempotency_key: BulkKey,
}

objects_only!(TenantBulkRequest, WebhookBulkRequest, BudgetBulkRequest);

/// A list ignores what it does not know. Here a misspelt or empty filter would hit every row.
fn narrowing<'de, D, F>(from: D) -> Result<F, D::Error>
where
    D: Deserializer<'de>,
    F: DeserializeOwned + Serialize + Default + JsonSchema,
{
    let as_json = |filter: &F| serde_json::to_value(filter).map_err(D::Error::custom);
    let (mut sent, unfiltered) = (Map::deserialize(from)?, as_json(&F::default())?);
    // From a later protocol revision, which asks servers to ignore it.
    sent.remove("observe_mode");
    let described = schemars::schema_for!(F).to_value();
    if let Some(unknown) = sent.keys().find(|name| described["properties"].get(name).is_none()) {
        return Err(D::Error::custom(format!("unknown field `{unknown}`")));
    }
    // Text is read as in the list's query. In place of a number or a flag, a blank is an error.
    for (name, value) in &mut sent {
        let types = described["properties"][name]["type"].as_array();
        if let Some(text) = value.as_str().map(str::trim)
            && types.is_some_and(|types| types.contains(&"string".into()))
        {
            *value = Some(text).filter(|text| !text.is_empty()).into();
        }
    }
    let filter = serde_path_to_error::deserialize(Value::Object(sent)).map_err(D::Error::custom)?;
    if as_json(&filter)? == unfiltered {
        return Err(D::Error::custom("must have at least one condition"));
    }
    Ok(filter)
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RowOutcome {
    pub id: String,
    pub error_code: Option<String>,
    pub message: Option<String>,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BulkResponse {
    pub action: String,
    pub total_matched: usize,
    pub succeeded: Vec<RowOutcome>,
    pub failed: Vec<RowOutcome>,
    pub skipped: Vec<RowOutcome>,
    pub idempotency_key: BulkKey,
}
