use cyclesd_ledger::{Command, no_tenant};
use cyclesd_protocol::ApiError;
use cyclesd_protocol::admin::{ExplainRequest, Explanation};

use super::commands::Replied;
use crate::auth::{AdminOrKey, may};
use crate::http::{Answer, Body, Json};
use crate::ownership::tenant_to_read;

/// Goes through the writer, so that it meets exactly what a reserve would.
pub(super) async fn explain(
    caller: AdminOrKey<may::ReadLedgers>,
    Body(request): Body<ExplainRequest>,
) -> Answer<Replied<Explanation>> {
    let named = request.subject.tenant.as_deref();
    let named = named.ok_or_else(|| ApiError::invalid("subject.tenant", "is required"))?;
    let named = tenant_to_read(&caller, Some(named))?;
    let tenant_id = named.parse().map_err(|_| no_tenant(&named))?;
    let success =
        caller.app.writer.run(tenant_id, caller.caller(), Command::explain(request)?).await?;
    Ok(Json(success.reply.into()))
}
