//! Bodies of runtime requests.
//!
//! A request's serialized form is its idempotency fingerprint, which is stored. Reordering fields
//! or serializing a new one when absent would turn retries across an upgrade into mismatches.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_with::skip_serializing_none;

use crate::wire::objects_only;
use crate::{
    Action, Amount, Count, IdempotencyKey, Int, Mend, Mendable, Mends, Metadata, OveragePolicy,
    Subject, Text, TtlMs,
};

pub const MAX_BODY_BYTES: usize = 1 << 20;

pub type GracePeriodMs = Int<0, 60_000>;

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct DecideRequest {
    pub idempotency_key: IdempotencyKey,
    pub subject: Subject,
    pub action: Action,
    pub estimate: Amount,
    pub metadata: Option<Metadata>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct ReserveRequest {
    pub idempotency_key: IdempotencyKey,
    pub subject: Subject,
    pub action: Action,
    pub estimate: Amount,
    pub ttl_ms: Option<TtlMs>,
    #[serde(default = "default_grace", deserialize_with = "grace_or_default")]
    pub grace_period_ms: GracePeriodMs,
    pub overage_policy: Option<OveragePolicy>,
    #[serde(
        default,
        deserialize_with = "serde_with::As::<serde_with::DefaultOnNull>::deserialize"
    )]
    pub dry_run: bool,
    pub metadata: Option<Metadata>,
}

fn default_grace() -> GracePeriodMs {
    const { Int::new(5_000).unwrap() }
}

fn grace_or_default<'de, D: Deserializer<'de>>(from: D) -> Result<GracePeriodMs, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_else(default_grace))
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct Metrics {
    pub tokens_input: Option<Count>,
    pub tokens_output: Option<Count>,
    pub latency_ms: Option<Count>,
    pub model_version: Option<Text<128>>,
    pub custom: Option<Metadata>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct CommitRequest {
    pub idempotency_key: IdempotencyKey,
    pub actual: Amount,
    pub metrics: Option<Metrics>,
    pub metadata: Option<Metadata>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct ReleaseRequest {
    pub idempotency_key: IdempotencyKey,
    pub reason: Option<Text<256>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct ExtendRequest {
    pub idempotency_key: IdempotencyKey,
    pub extend_by_ms: Int<1, 86_400_000>,
    pub metadata: Option<Metadata>,
}

/// A charge without a reservation: `POST /v1/events`.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct DirectEventRequest {
    pub idempotency_key: IdempotencyKey,
    pub subject: Subject,
    pub action: Action,
    pub actual: Amount,
    pub overage_policy: Option<OveragePolicy>,
    pub metrics: Option<Metrics>,
    pub client_time_ms: Option<Count>,
    pub metadata: Option<Metadata>,
}

objects_only!(
    DecideRequest,
    ReserveRequest,
    Metrics,
    CommitRequest,
    ReleaseRequest,
    ExtendRequest,
    DirectEventRequest,
);

/// Dimensions and the action's names choose ledgers, so every request reads them alike.
const SUBJECT: Mend = Mend::Within(&[("dimensions", Mend::Strings)]);

/// Nothing is spent yet, so a refusal loses nothing and tells the caller of its mistake.
const BEFORE_SPENDING: Mends =
    &[("subject", SUBJECT), ("action", Mend::Strings), ("metadata", Mend::Strings)];

const METRICS: Mend = Mend::Only(&[
    ("tokens_input", Mend::Number),
    ("tokens_output", Mend::Number),
    ("latency_ms", Mend::Number),
    ("model_version", Mend::Label(128)),
    ("custom", Mend::FreeForm),
]);

impl Mendable for DecideRequest {
    const MENDS: Mends = BEFORE_SPENDING;
}

impl Mendable for ReserveRequest {
    const MENDS: Mends = BEFORE_SPENDING;
}

impl Mendable for ExtendRequest {
    const MENDS: Mends = &[("metadata", Mend::Strings)];
}

impl Mendable for CommitRequest {
    const MENDS: Mends = &[("metrics", METRICS), ("metadata", Mend::FreeForm)];
}

impl Mendable for ReleaseRequest {
    const MENDS: Mends = &[("reason", Mend::Label(256))];
}

impl Mendable for DirectEventRequest {
    const MENDS: Mends = &[
        ("subject", SUBJECT),
        (
            "action",
            Mend::Within(&[
                ("kind", Mend::Strings),
                ("name", Mend::Strings),
                ("tags", Mend::Labels(10, 64)),
                ("policy_keys", Mend::FreeForm),
            ]),
        ),
        ("metrics", METRICS),
        ("client_time_ms", Mend::Number),
        ("metadata", Mend::FreeForm),
    ];
}
