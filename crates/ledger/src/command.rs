//! Requests, made ready for the writer.
//!
//! Hashing and serializing happen here, on the caller's thread, because the writer is serial.

use cyclesd_protocol::admin::ExplainRequest;
use cyclesd_protocol::{
    ApiError, CommitRequest, Count, DecideRequest, DirectEventRequest, ExtendRequest, RawJson,
    ReleaseRequest, ReserveRequest, TtlMs,
};
use uuid::Uuid;

use crate::operation::{Commit, Debit, Reserve};
use crate::{Admin, Idempotency, Intent, Namespace, Operation, Tokens, Upkeep, Witness};

#[derive(Clone, Debug)]
pub struct Command {
    pub idempotency: Idempotency,
    pub operation: Operation,
    pub witness: Option<Witness>,
}

#[derive(serde::Deserialize)]
struct Recovery {
    recovered_reservation_id: Uuid,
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

    pub fn explain(request: ExplainRequest) -> Result<Self, ApiError> {
        let idempotency = Idempotency::unkeyed(&request);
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
        let intent =
            Intent::new(request.subject, request.action, request.actual, request.metadata)?;
        let recovery = intent.metadata.as_ref().and_then(|it| it.parse::<Recovery>().ok());
        let debit = Debit {
            event_id,
            intent,
            recovers: recovery.map(|it| it.recovered_reservation_id),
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

impl From<Admin> for Command {
    fn from(admin: Admin) -> Self {
        Self::new(admin.idempotency(), Operation::Admin(admin.into()))
    }
}

impl From<Upkeep> for Command {
    fn from(upkeep: Upkeep) -> Self {
        Self::new(Idempotency::unkeyed(&()), Operation::Upkeep(upkeep))
    }
}
