use std::sync::Arc;

use cyclesd_ledger::{Command, no_tenant};
use cyclesd_protocol::ApiError;
use cyclesd_protocol::admin::{ExplainRequest, Explanation};

use super::commands::Replied;
use crate::auth::{AdminOrKey, KeyHolder, may};
use crate::http::{Answer, Body, Call, Json};
use crate::ownership::tenant_to_read;

pub(super) async fn explain(
    caller: AdminOrKey<may::ReadLedgers>,
    Body(request): Body<ExplainRequest>,
) -> Answer<Replied<Explanation>> {
    answer(&caller, request).await
}

pub(crate) async fn explain_to_agent(
    holder: KeyHolder<may::ReadBalances>,
    Body(request): Body<ExplainRequest>,
) -> Answer<Replied<Explanation>> {
    answer(&holder, request).await
}

/// Goes through the writer, so that it meets exactly what a reserve would.
async fn answer(caller: &Arc<Call>, request: ExplainRequest) -> Answer<Replied<Explanation>> {
    let named = request.subject.tenant.as_deref();
    let named = named.ok_or_else(|| ApiError::invalid("subject.tenant", "is required"))?;
    let named = tenant_to_read(caller, Some(named))?;
    let tenant_id = named.parse().map_err(|_| no_tenant(&named))?;
    let success =
        caller.app.writer.run(tenant_id, caller.caller(), Command::explain(request)?).await?;
    Ok(Json(success.reply.into()))
}
