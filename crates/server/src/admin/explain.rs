use cyclesd_ledger::{Command, Reply};
use cyclesd_protocol::admin::{ExplainRequest, Explanation};
use cyclesd_protocol::{ApiError, Shaped};
use cyclesd_store::tenants;

use super::audited::tenant_not_found;
use super::ownership::tenant_to_read;
use crate::auth::{AdminOrKey, may};
use crate::http::{Answer, Body, Json};

/// Goes through the writer, so that it meets exactly what a reserve would.
pub(super) async fn explain(
    caller: AdminOrKey<may::ReadLedgers>,
    Body(request): Body<ExplainRequest>,
) -> Answer<Shaped<Explanation, Reply>> {
    let named = request.subject.tenant.as_deref();
    let named = named.ok_or_else(|| ApiError::invalid("subject.tenant", "is required"))?;
    let named = tenant_to_read(&caller, Some(named))?;
    let tenant = caller.app.store.read(|tx| async move {
        Ok(tenants::get(&tx, &named).await?.ok_or_else(|| tenant_not_found(&named))?)
    });
    let tenant_id = tenant.await?.tenant_id;
    let command = Command::explain(&tenant_id, request)?;
    let success = caller.app.writer.run(tenant_id, caller.clone(), command, 0, None).await?;
    Ok(Json(success.reply.into()))
}
