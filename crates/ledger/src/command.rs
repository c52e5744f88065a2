//! Runtime requests, made ready for the writer.
//!
//! Hashing and serializing happen here, on the caller's thread, because the writer is serial.

use cyclesd_protocol::admin::{ExplainRequest, Field, Permission};
use cyclesd_protocol::{
    Action, Amount, ApiError, CommitRequest, Count, DecideRequest, DirectEventRequest,
    ExtendRequest, ExtendResponse, Metadata, Name, OveragePolicy, RawJson, ReleaseRequest,
    ReserveRequest, ReserveResponse, ScopePath, SettleResponse, Subject, Text, TextMap, TtlMs,
    Unit, fold_case,
};
use serde::Serialize;
use uuid::Uuid;

use crate::{Idempotency, Namespace, Need, Tokens, Witness};

/// Who wants to spend how much on what.
#[derive(Clone, Debug)]
pub struct Intent {
    pub tenant: Option<Name>,
    pub scope_path: ScopePath,
    pub subject: RawJson,
    pub action: RawJson,
    pub unit: Unit,
    pub amount: i64,
    pub metadata: Option<RawJson>,
    action_kind: Text<64>,
    action_name: Text<256>,
    dimensions: TextMap<16, Text<256>>,
}

impl Intent {
    /// Empty where the request does not say.
    pub(crate) fn value(&self, field: &Field) -> &str {
        match field {
            Field::Level(level) => self.scope_path.name_at(*level).unwrap_or_default(),
            Field::ActionKind => &self.action_kind,
            Field::ActionName => &self.action_name,
            Field::Dimension(wanted) => {
                let mut dimensions = self.dimensions.iter();
                let found = dimensions.find(|(key, _)| fold_case(key).eq(wanted.chars()));
                found.map_or("", |(_, value)| value)
            }
        }
    }

    fn new(
        subject: Subject,
        action: Action,
        amount: Amount,
        metadata: Option<Metadata>,
    ) -> Result<Self, ApiError> {
        Ok(Self {
            scope_path: subject.scope_path()?,
            subject: RawJson::of(&subject),
            tenant: subject.tenant,
            action: RawJson::of(&action),
            action_kind: action.kind,
            action_name: action.name,
            dimensions: subject.dimensions.unwrap_or_default(),
            unit: amount.unit,
            amount: amount.amount.get(),
            metadata: metadata.map(RawJson::from),
        })
    }
}

#[derive(Clone, Debug)]
pub struct Reserve {
    pub reservation_id: Uuid,
    pub intent: Intent,
    pub ttl_ms: Option<i64>,
    pub grace_period_ms: i64,
    pub overage_policy: Option<OveragePolicy>,
}

#[derive(Clone, Debug)]
pub struct Debit {
    pub event_id: Uuid,
    pub intent: Intent,
    pub overage_policy: Option<OveragePolicy>,
    pub metrics: Option<RawJson>,
    pub tokens: Tokens,
    pub client_time_ms: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub actual: Amount,
    pub metrics: Option<RawJson>,
    pub tokens: Tokens,
    pub metadata: Option<RawJson>,
}

#[derive(Clone, Debug)]
pub enum Operation {
    Decide(Intent),
    DryRun(Intent),
    Explain(Intent),
    Reserve(Reserve),
    DirectEvent(Debit),
    Commit(Uuid, Commit),
    Release(Uuid, Option<Text<256>>),
    Extend(Uuid, i64),
}

impl Operation {
    pub fn intent(&self) -> Option<&Intent> {
        match self {
            Self::Decide(intent)
            | Self::DryRun(intent)
            | Self::Explain(intent)
            | Self::Reserve(Reserve { intent, .. })
            | Self::DirectEvent(Debit { intent, .. }) => Some(intent),
            _ => None,
        }
    }

    /// The existing reservation that the operation acts on.
    pub fn target(&self) -> Option<Uuid> {
        match self {
            Self::Commit(id, _) | Self::Release(id, _) | Self::Extend(id, _) => Some(*id),
            _ => None,
        }
    }

    /// Whether it reports money already spent, or gives some back.
    pub fn settles(&self) -> bool {
        matches!(self, Self::Commit(..) | Self::Release(..) | Self::DirectEvent(_))
    }

    pub(crate) fn need(&self) -> Need {
        match self {
            Self::Decide(_) | Self::DryRun(_) | Self::Reserve(_) => Need::RESERVE,
            Self::Explain(_) => Need::to_read_or_settle(Permission::BalancesRead),
            Self::DirectEvent(_) => Need::DIRECT_EVENT,
            Self::Commit(..) => Need::COMMIT,
            Self::Release(..) => Need::RELEASE,
            Self::Extend(..) => Need::EXTEND,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Command {
    pub idempotency: Idempotency,
    pub operation: Operation,
    pub witness: Option<Witness>,
}

impl Command {
    fn new(idempotency: Idempotency, operation: Operation) -> Self {
        Self { idempotency, operation, witness: None }
    }

    pub fn decide(tenant_id: &str, request: DecideRequest) -> Result<Self, ApiError> {
        let idempotency =
            Idempotency::new(tenant_id, Namespace::Decide, &request.idempotency_key, &request);
        let intent = Intent::new(request.subject, request.action, request.estimate, None)?;
        Ok(Self::new(idempotency, Operation::Decide(intent)))
    }

    pub fn explain(tenant_id: &str, request: ExplainRequest) -> Result<Self, ApiError> {
        // Nothing is stored under this key, and a settlement's is never looked up.
        let key = "explain".parse().expect("a short key");
        let idempotency = Idempotency::new(tenant_id, Namespace::Settle, &key, &request);
        let intent = Intent::new(request.subject, request.action, request.estimate, None)?;
        Ok(Self::new(idempotency, Operation::Explain(intent)))
    }

    pub fn reserve(tenant_id: &str, id: Uuid, request: ReserveRequest) -> Result<Self, ApiError> {
        let idempotency =
            Idempotency::new(tenant_id, Namespace::Reserve, &request.idempotency_key, &request);
        let intent =
            Intent::new(request.subject, request.action, request.estimate, request.metadata)?;
        let operation = if request.dry_run {
            Operation::DryRun(intent)
        } else {
            Operation::Reserve(Reserve {
                reservation_id: id,
                intent,
                ttl_ms: request.ttl_ms.map(TtlMs::get),
                grace_period_ms: request.grace_period_ms.get(),
                overage_policy: request.overage_policy,
            })
        };
        Ok(Self::new(idempotency, operation))
    }

    pub fn direct_event(
        tenant_id: &str,
        event_id: Uuid,
        request: DirectEventRequest,
    ) -> Result<Self, ApiError> {
        let idempotency =
            Idempotency::new(tenant_id, Namespace::DirectEvent, &request.idempotency_key, &request);
        let debit = Debit {
            event_id,
            intent: Intent::new(request.subject, request.action, request.actual, request.metadata)?,
            overage_policy: request.overage_policy,
            metrics: request.metrics.as_ref().map(RawJson::of),
            tokens: Tokens::of(request.metrics.as_ref()),
            client_time_ms: request.client_time_ms.map(Count::get),
        };
        Ok(Self::new(idempotency, Operation::DirectEvent(debit)))
    }

    pub fn commit(tenant_id: &str, id: Uuid, request: CommitRequest) -> Self {
        let idempotency =
            Idempotency::new(tenant_id, Namespace::Settle, &request.idempotency_key, &request);
        let commit = Commit {
            actual: request.actual,
            metrics: request.metrics.as_ref().map(RawJson::of),
            tokens: Tokens::of(request.metrics.as_ref()),
            metadata: request.metadata.map(RawJson::from),
        };
        Self::new(idempotency, Operation::Commit(id, commit))
    }

    pub fn release(tenant_id: &str, id: Uuid, request: ReleaseRequest) -> Self {
        let idempotency =
            Idempotency::new(tenant_id, Namespace::Settle, &request.idempotency_key, &request);
        Self::new(idempotency, Operation::Release(id, request.reason))
    }

    pub fn extend(tenant_id: &str, id: Uuid, request: ExtendRequest) -> Self {
        let idempotency =
            Idempotency::new(tenant_id, Namespace::Extend(id), &request.idempotency_key, &request);
        Self::new(idempotency, Operation::Extend(id, request.extend_by_ms.get()))
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Reply {
    Reserved(ReserveResponse),
    Settled(SettleResponse),
    Extended(ExtendResponse),
    /// A body that is stored, and replayed, as it stands.
    Verbatim(RawJson),
}

#[derive(Clone, Debug)]
pub struct Success {
    pub reply: Reply,
    pub replayed: bool,
    /// The policy that a new reservation, a commit or a direct event came under.
    pub overage_policy: Option<OveragePolicy>,
}

impl Success {
    pub(crate) fn fresh(reply: Reply) -> Self {
        Self { reply, replayed: false, overage_policy: None }
    }

    pub(crate) fn replay(reply: Reply) -> Self {
        Self { reply, replayed: true, overage_policy: None }
    }

    pub(crate) fn under(self, policy: OveragePolicy) -> Self {
        Self { overage_policy: Some(policy), ..self }
    }
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Done(Result<Success, ApiError>),
    /// Funds fall short, but lapsed holds may be waiting for the sweep. Nothing has changed: expire
    /// them and apply the command again.
    NeedsSweep,
}

/// Why a rule stopped early.
pub(crate) enum Stop {
    Refused(ApiError),
    NeedsSweep,
}

impl<E: Into<ApiError>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Refused(error.into())
    }
}
