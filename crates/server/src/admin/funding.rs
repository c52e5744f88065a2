//! Funding one budget, or every budget that a filter matches.

use cyclesd_ledger::Admin::{Fund, FundMany};
use cyclesd_ledger::{BulkKind, Matches, no_tenant};
use cyclesd_protocol::ApiError;
use cyclesd_protocol::admin::{
    BudgetBulkRequest, BudgetQuery, BulkResponse, FundRequest, FundResponse, TenantId,
};
use cyclesd_store::budgets;

use super::commands::{self, Replied};
use crate::auth::{Admin, AdminOrKey, may};
use crate::http::{Answer, Body, Query};
use crate::ownership::require_owner;

pub(super) async fn fund(
    caller: AdminOrKey<may::WriteBudgets>,
    Query(query): Query<BudgetQuery>,
    Body(request): Body<FundRequest>,
) -> Answer<Replied<FundResponse>> {
    require_owner(&caller, query.tenant_id.as_deref(), "scope", &query.scope)?;
    commands::answer(&caller, query.scope.tenant(), Fund(query.clone(), request)).await
}

/// The filter is run before the writer is asked, since it may have to read every ledger.
pub(super) async fn bulk(
    admin: Admin,
    Body(request): Body<BudgetBulkRequest>,
) -> Answer<Replied<BulkResponse>> {
    let BudgetBulkRequest { filter, ids, action, amount, spent, reason, expected_count, .. } =
        request.clone();
    filter.check()?;
    let named = filter.tenant_id.as_deref();
    let named = named.ok_or_else(|| ApiError::invalid("filter.tenant_id", "is required"))?;
    let tenant_id: TenantId = named.parse().map_err(|_| no_tenant(named))?;
    let funding = FundRequest { spent, reason, ..FundRequest::new(action, amount) };
    funding.check()?;
    let kind = BulkKind {
        operation: "bulkActionBudgets",
        resource_type: "budget",
        action: action.as_str(),
        key: &request.idempotency_key,
        expected_count,
        named: ids.as_ref().map(|it| it.len()),
    };
    let bulk = commands::bulk(&admin, &tenant_id, kind, &request);
    admin.app.await_edits(Some(&tenant_id)).await?;
    let matching =
        |tx| async move { budgets::matching(&tx, &filter, ids.as_deref().map(|it| &**it)).await };
    let Matches { total, rows } = admin.app.store.scan(admin.party(), matching).await?;
    let rows = rows.into_iter().map(|budget| (budget.scope, budget.unit)).collect();
    commands::answer(
        &admin,
        &tenant_id,
        FundMany(bulk, request.filter, Matches { total, rows }, funding),
    )
    .await
}
