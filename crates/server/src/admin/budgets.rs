use axum::http::StatusCode;
use cyclesd_engine::ledgers::up_to_date;
use cyclesd_ledger::Admin::{CreateBudget, SetBudgetStatus, UpdateBudget};
use cyclesd_ledger::{Budget, no_budget};
use cyclesd_protocol::admin::{
    AdminPageQuery, BudgetCreateRequest, BudgetFilter, BudgetLedger, BudgetQuery, BudgetSort,
    BudgetStatus, BudgetUpdateRequest, Edit, Sort, StatusChangeRequest,
};
use cyclesd_protocol::{BudgetList, LedgerBalanceList, Metadata, Page, RawJson, Shaped};
use cyclesd_store::{Result, Tx, budgets};
use uuid::Uuid;

use super::commands::{self, Replied};
use crate::auth::{Admin, AdminOrKey, KeyHolder, may};
use crate::http::{Answer, Body, Call, Failure, Json, OptionalBody, Query};
use crate::ownership::{listed_tenant, require_creator};

pub(crate) async fn create(
    caller: AdminOrKey<may::WriteBudgets>,
    Body(request): Body<BudgetCreateRequest>,
) -> Result<(StatusCode, Json<Replied<BudgetLedger>>), Failure> {
    require_creator(&caller, request.tenant_id.as_deref(), "scope", &request.scope)?;
    let (scope, command) = (request.scope.clone(), CreateBudget(Uuid::now_v7(), request));
    Ok((StatusCode::CREATED, commands::answer(&caller, scope.tenant(), command).await?))
}

pub(super) async fn lookup(
    caller: AdminOrKey<may::ReadBudgets>,
    Query(query): Query<BudgetQuery>,
) -> Answer<BudgetLedger> {
    caller.require_access(query.scope.tenant(), query.scope.path())?;
    Ok(Json(caller.app.store.read(|tx| find(tx, query)).await?.into()))
}

/// The protocol lets a budget be given metadata, and has no place that shows it.
pub(super) async fn metadata(
    caller: AdminOrKey<may::ReadBudgets>,
    Query(query): Query<BudgetQuery>,
) -> Answer<Shaped<Metadata>> {
    caller.require_access(query.scope.tenant(), query.scope.path())?;
    let read =
        |tx: Tx| async move { budgets::metadata(&tx, &find(tx.clone(), query).await?).await };
    let stored = caller.app.store.read(read).await?;
    Ok(Json(stored.unwrap_or_else(|| RawJson::of(&serde_json::Map::new())).into()))
}

pub(super) async fn list(
    caller: AdminOrKey<may::ReadBudgets>,
    Query(filter): Query<BudgetFilter>,
    Query(sort): Query<Sort<BudgetSort>>,
    Query(page): Query<AdminPageQuery>,
) -> Answer<BudgetList> {
    visible(&caller, filter, sort, page).await
}

pub(super) async fn balances(
    holder: KeyHolder<may::ReadLedgers>,
    Query(filter): Query<BudgetFilter>,
    Query(page): Query<AdminPageQuery>,
) -> Answer<LedgerBalanceList> {
    let active = BudgetFilter { status: Some(BudgetStatus::Active), ..filter };
    visible(&holder, active, Sort::ascending(BudgetSort::Scope), page).await
}

async fn visible<L: From<Page<Budget>>>(
    call: &Call,
    mut filter: BudgetFilter,
    sort: Sort<BudgetSort>,
    page: AdminPageQuery,
) -> Answer<L> {
    filter.check()?;
    filter.tenant_id = listed_tenant(call, filter.tenant_id);
    call.app.await_edits(filter.tenant_id.as_deref()).await?;
    let permitted = call.scope_filter();
    call.list(move |tx| async move {
        let stored = budgets::list(&tx, &filter, &permitted, &sort, &page.into()).await?;
        up_to_date(&tx, stored).await
    })
    .await
}

pub(super) async fn update(
    admin: Admin,
    Query(query): Query<BudgetQuery>,
    Body(edit): Body<Edit<BudgetUpdateRequest>>,
) -> Answer<Replied<BudgetLedger>> {
    commands::answer(&admin, query.scope.tenant(), UpdateBudget(query.clone(), edit)).await
}

pub(super) async fn freeze(
    admin: Admin,
    Query(query): Query<BudgetQuery>,
    OptionalBody(request): OptionalBody<StatusChangeRequest>,
) -> Answer<Replied<BudgetLedger>> {
    let command = SetBudgetStatus(query.clone(), BudgetStatus::Frozen, request);
    commands::answer(&admin, query.scope.tenant(), command).await
}

pub(super) async fn unfreeze(
    admin: Admin,
    Query(query): Query<BudgetQuery>,
    OptionalBody(request): OptionalBody<StatusChangeRequest>,
) -> Answer<Replied<BudgetLedger>> {
    let command = SetBudgetStatus(query.clone(), BudgetStatus::Active, request);
    commands::answer(&admin, query.scope.tenant(), command).await
}

pub(super) async fn find(tx: Tx, query: BudgetQuery) -> Result<Budget> {
    let items = budgets::get(&tx, &query.scope, query.unit).await?.into_iter().collect();
    let mut found = up_to_date(&tx, Page { items, next_cursor: None }).await?;
    Ok(found.items.pop().ok_or_else(|| no_budget(&query))?)
}
