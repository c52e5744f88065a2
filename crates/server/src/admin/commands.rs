//! Handing an operator's command to the writer.

use std::sync::Arc;

use cyclesd_ledger::{Admin, Bulk, BulkKind, Reply};
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{ApiError, Shaped};
use serde::Serialize;

use crate::http::{Answer, Call, Json};

/// The ledger's reply, which has the shape `T`.
pub(crate) type Replied<T> = Shaped<T, Reply>;

pub(super) async fn run(call: &Arc<Call>, tenant: &str, command: Admin) -> Result<Reply, ApiError> {
    let tenant_id = tenant.parse().map_err(|_| command.without_tenant(tenant))?;
    Ok(call.app.writer.run(tenant_id, call.caller(), command.into()).await?.reply)
}

pub(super) async fn answer<T>(
    call: &Arc<Call>,
    tenant: &str,
    command: Admin,
) -> Answer<Replied<T>> {
    Ok(Json(run(call, tenant, command).await?.into()))
}

pub(super) fn bulk(
    call: &Call,
    owner: &TenantId,
    kind: BulkKind<'_>,
    request: &impl Serialize,
) -> Bulk {
    Bulk::new(owner, kind, request, call.ids.request_id(), call.app.store.clock().now_ms())
}
