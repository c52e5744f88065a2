use axum::http::StatusCode;
use cyclesd_ledger::Budget;
use cyclesd_protocol::admin::{
    AdminPageQuery, BudgetCreateRequest, BudgetFilter, BudgetLedger, BudgetQuery, BudgetSort,
    BudgetStatus, BudgetUpdateRequest, EventType, Sort, StatusChangeRequest, TenantStatus,
};
use cyclesd_protocol::{ApiError, BudgetList, ErrorCode, LedgerBalanceList, Page};
use cyclesd_store::{Result, Tx, budgets};
use serde_json::json;
use uuid::Uuid;

use super::audited::Locked;
use super::ownership::{listed_tenant, require_creator};
use super::{Deed, audited, renewal};
use crate::auth::{Admin, AdminOrKey, KeyHolder, may};
use crate::http::{Answer, Body, Call, Failure, Json, OptionalBody, Query};

pub(crate) async fn create(
    caller: AdminOrKey<may::WriteBudgets>,
    Body(request): Body<BudgetCreateRequest>,
) -> Result<(StatusCode, Json<BudgetLedger>), Failure> {
    require_creator(&caller, request.tenant_id.as_deref(), "scope", &request.scope)?;
    let scope = request.scope.clone();
    let write = audited::write(&caller, scope.tenant(), |locked| async move {
        let tenant = locked.named_owner()?;
        if tenant.status == TenantStatus::Suspended {
            let message = format!("Tenant {} is suspended", tenant.tenant_id);
            return Err(ApiError::new(ErrorCode::TenantSuspended, message).into());
        }
        let budget = Budget::new(Uuid::now_v7(), tenant.tenant_id.clone(), &request, locked.now)?;
        if budgets::get(&locked.tx, &request.scope, request.unit).await?.is_some() {
            let message = format!("Scope {} already has a budget in {}", budget.scope, budget.unit);
            return Err(ApiError::new(ErrorCode::DuplicateResource, message).into());
        }
        budgets::insert(&locked.tx, &budget)?;
        if let Some(metadata) = request.metadata {
            budgets::set_metadata(&locked.tx, &budget, &metadata.into())?;
        }
        let data = json!({"operation": "CREATE"});
        locked.emit(&budget.tenant_id, budget.report_change(EventType::BudgetCreated, None, data));
        let deed =
            deed("createBudget", &budget).with(json!({"allocated": budget.figures.allocated}));
        Ok((budget, deed.answered(201)))
    });
    Ok((StatusCode::CREATED, Json(write.await?.into())))
}

pub(super) async fn lookup(
    caller: AdminOrKey<may::ReadBudgets>,
    Query(query): Query<BudgetQuery>,
) -> Answer<BudgetLedger> {
    caller.require_access(query.scope.tenant(), query.scope.path())?;
    let read = || {
        let query = query.clone();
        caller.app.store.read(|tx| async move {
            let now_ms = tx.now_ms();
            let items = vec![find(&tx, &query).await?];
            Ok((Page { items, next_cursor: None }, now_ms.await?))
        })
    };
    Ok(Json(renewal::read_renewed(&caller, read).await?.items.remove(0).into()))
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
    let permitted = call.scope_filter();
    call.list(move |tx| async move {
        let page = budgets::list(&tx, &filter, &permitted, &sort, &page.into()).await?;
        renewal::preview(&tx, page).await
    })
    .await
}

pub(super) async fn update(
    admin: Admin,
    Query(query): Query<BudgetQuery>,
    Body(request): Body<BudgetUpdateRequest>,
) -> Answer<BudgetLedger> {
    if query.scope.path().allowance().is_some() {
        return Err(ApiError::invalid("scope", "belongs to an allowance; edit that instead").into());
    }
    let scope = query.scope.clone();
    let write = audited::write(&admin, scope.tenant(), move |locked| async move {
        let before = find_to_change(&locked, &query).await?;
        locked.require_open()?;
        let mut budget = before.clone();
        budget.update(&request, locked.now)?;
        budgets::update(&locked.tx, std::slice::from_ref(&budget))?;
        if let Some(metadata) = request.metadata {
            budgets::set_metadata(&locked.tx, &budget, &metadata.into())?;
        }
        let data = json!({"operation": "UPDATE"});
        locked.emit(
            &budget.tenant_id,
            budget.report_change(EventType::BudgetUpdated, Some(&before), data),
        );
        locked.emit_crossings(&[(budget.clone(), before.figures)]).await?;
        let deed = deed("updateBudget", &budget).with(json!({
            "overdraft_limit": request.overdraft_limit.map(|limit| limit.amount),
            "commit_overage_policy": request.commit_overage_policy,
        }));
        Ok((budget, deed))
    });
    Ok(Json(write.await?.into()))
}

pub(super) async fn freeze(
    admin: Admin,
    Query(query): Query<BudgetQuery>,
    OptionalBody(request): OptionalBody<StatusChangeRequest>,
) -> Answer<BudgetLedger> {
    change_status(admin, BudgetStatus::Frozen, query, request).await
}

pub(super) async fn unfreeze(
    admin: Admin,
    Query(query): Query<BudgetQuery>,
    OptionalBody(request): OptionalBody<StatusChangeRequest>,
) -> Answer<BudgetLedger> {
    change_status(admin, BudgetStatus::Active, query, request).await
}

async fn change_status(
    admin: Admin,
    status: BudgetStatus,
    query: BudgetQuery,
    request: StatusChangeRequest,
) -> Answer<BudgetLedger> {
    let scope = query.scope.clone();
    let write = audited::write(&admin, scope.tenant(), move |locked| async move {
        let before = find_to_change(&locked, &query).await?;
        locked.require_open()?;
        let mut budget = before.clone();
        budget.change_status(status, locked.now)?;
        budgets::update(&locked.tx, std::slice::from_ref(&budget))?;
        let (operation, event_type) = match status {
            BudgetStatus::Frozen => ("freezeBudget", EventType::BudgetFrozen),
            _ => ("unfreezeBudget", EventType::BudgetUnfrozen),
        };
        let data = json!({"operation": "STATUS_CHANGE", "reason": request.reason});
        locked.emit(&budget.tenant_id, budget.report_change(event_type, Some(&before), data));
        let deed = deed(operation, &budget)
            .with(json!({"reason": request.reason}))
            .noting(request.metadata);
        Ok((budget, deed))
    });
    Ok(Json(write.await?.into()))
}

pub(super) async fn find_to_change(locked: &Locked, query: &BudgetQuery) -> Result<Budget> {
    let mut budget = find(&locked.tx, query).await?;
    renewal::before_change(locked, std::slice::from_mut(&mut budget)).await?;
    Ok(budget)
}

async fn find(tx: &Tx, BudgetQuery { scope, unit, .. }: &BudgetQuery) -> Result<Budget> {
    let message = || format!("Scope {} has no budget in {unit}", scope.path());
    let found = budgets::get(tx, scope, *unit).await?;
    Ok(found.ok_or_else(|| ApiError::new(ErrorCode::BudgetNotFound, message()))?)
}

fn deed(operation: &str, budget: &Budget) -> Deed {
    Deed::new(operation, &budget.tenant_id, "budget", budget.ledger_id)
        .with(json!({"scope": budget.scope, "unit": budget.unit}))
}
