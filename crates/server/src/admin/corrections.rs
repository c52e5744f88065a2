//! Refunds and prepaid credit.

use cyclesd_ledger::Admin::{AddCredit, Refund};
use cyclesd_protocol::admin::{BudgetQuery, Charge, CreditRequest, PrepaidCredit, RefundRequest};

use super::budgets;
use super::commands::{self, Replied};
use crate::auth::{Admin, AdminOrKey, may};
use crate::http::{Answer, Body, Json, Query};
use crate::ownership::require_owner;

pub(super) async fn refund(
    admin: Admin,
    Body(request): Body<RefundRequest>,
) -> Answer<Replied<Charge>> {
    commands::answer(&admin, &request.tenant_id.clone(), Refund(request)).await
}

pub(super) async fn add_credit(
    admin: Admin,
    Body(request): Body<CreditRequest>,
) -> Answer<Replied<PrepaidCredit>> {
    let scope = request.scope.clone();
    require_owner(&admin, request.tenant_id.as_deref().or(Some(scope.tenant())), "scope", &scope)?;
    commands::answer(&admin, scope.tenant(), AddCredit(request)).await
}

pub(super) async fn credit(
    caller: AdminOrKey<may::ReadBudgets>,
    Query(query): Query<BudgetQuery>,
) -> Answer<PrepaidCredit> {
    caller.require_access(query.scope.tenant(), query.scope.path())?;
    Ok(Json((&caller.app.store.read(|tx| budgets::find(tx, query)).await?).into()))
}
