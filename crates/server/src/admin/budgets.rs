use axum::http::StatusCode;
use cyclesd_ledger::{Budget, Idempotency, Namespace};
use cyclesd_protocol::admin::{
    BudgetCreateRequest, BudgetLedger, BudgetQuery, BudgetStatus, FundRequest, StatusChangeRequest,
    TenantId, TenantStatus,
};
use cyclesd_protocol::{ApiError, BudgetScope, DAY_MS, ErrorCode, RawJson};
use cyclesd_store::{Result, Tx, answers, budgets};
use serde_json::json;
use uuid::Uuid;

use super::audited::{self, Deed, Locked};
use crate::auth::{Admin, AdminOrKey, may};
use crate::http::{Answer, Body, Failure, Json, OptionalBody, Query};

const FUND_REPLAY_MS: i64 = DAY_MS;

/// Checks that the caller may change the scope. The admin must name its tenant too.
fn require_owner(
    caller: &AdminOrKey<may::WriteBudgets>,
    named: Option<&TenantId>,
    scope: &BudgetScope,
) -> Result<(), ApiError> {
    match (caller.key(), named) {
        (Some(_), _) => caller.require_access(scope.tenant(), scope.path()),
        (None, None) => Err(ApiError::invalid("tenant_id", "is required with the admin key")),
        (None, Some(named)) if **named == *scope.tenant() => Ok(()),
        (None, Some(named)) => {
            Err(ApiError::invalid("scope", format!("must start with tenant:{named}")))
        }
    }
}

pub(crate) async fn create(
    caller: AdminOrKey<may::WriteBudgets>,
    Body(request): Body<BudgetCreateRequest>,
) -> Result<(StatusCode, Json<BudgetLedger>), Failure> {
    if caller.key().is_some() && request.tenant_id.is_some() {
        return Err(ApiError::invalid("tenant_id", "must be left out with a tenant's key").into());
    }
    require_owner(&caller, request.tenant_id.as_ref(), &request.scope)?;
    let scope = request.scope.clone();
    let write = audited::write(&caller, scope.tenant(), |locked| async move {
        let tenant = locked.owner()?;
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
        let deed =
            deed("createBudget", &budget).with(json!({"allocated": budget.figures.allocated}));
        Ok((budget, deed.created()))
    });
    Ok((StatusCode::CREATED, Json(write.await?.into())))
}

pub(crate) async fn lookup(
    caller: AdminOrKey<may::ReadBudgets>,
    Query(query): Query<BudgetQuery>,
) -> Answer<BudgetLedger> {
    caller.require_access(query.scope.tenant(), query.scope.path())?;
    Ok(Json(caller.app.store.read(|tx| async move { find(&tx, &query).await }).await?.into()))
}

pub(crate) async fn fund(
    caller: AdminOrKey<may::WriteBudgets>,
    Query(query): Query<BudgetQuery>,
    Body(request): Body<FundRequest>,
) -> Answer<RawJson> {
    require_owner(&caller, query.tenant_id.as_ref(), &query.scope)?;
    let scope = query.scope.clone();
    let write = audited::write(&caller, scope.tenant(), |locked| async move {
        let Locked { tx, now, .. } = &locked;
        let mut budget = find(tx, &query).await?;
        let (tenant_id, scope, unit) = (budget.tenant_id.clone(), &query.scope, query.unit);
        let deed =
            Deed::new("fundBudget", &tenant_id, "budget", format!("{}:{unit}", scope.path())).with(
                json!({
                    "scope": scope,
                    "unit": unit,
                    "funding_operation": request.operation,
                    "amount": request.amount.amount,
                    "reason": request.reason,
                    "idempotency_key": request.idempotency_key,
                }),
            );

        // The target is part of the request, so that a key never replays another ledger's answer.
        let idempotency = request.idempotency_key.as_ref().map(|key| {
            Idempotency::new(&tenant_id, Namespace::Fund, key, &(scope, unit, &request))
        });
        let earlier = answers::by_key_hashes(tx, idempotency.iter().map(|it| &it.key_hash)).await?;
        if let Some(idempotency) = &idempotency
            && let Some(original) = idempotency.replay(&tenant_id, &earlier, now.0)?
        {
            return Ok((original.clone(), deed.with(json!({"replayed": true}))));
        }

        locked.open_tenant()?;
        let response = budget.fund(&request, *now)?;
        budgets::update(tx, &budget)?;
        let body = RawJson::of(&response);
        let answer =
            idempotency.map(|it| it.answer(&tenant_id, body.clone(), now.0 + FUND_REPLAY_MS));
        answers::insert(tx, answer.as_slice())?;
        let deed = deed.with(json!({
            "previous_spent": response.previous_spent.amount,
            "new_spent": response.new_spent.amount,
            "spent_override_provided": request.spent.is_some(),
        }));
        Ok((body, deed))
    });
    Ok(Json(write.await?))
}

pub(crate) async fn freeze(
    admin: Admin,
    Query(query): Query<BudgetQuery>,
    OptionalBody(request): OptionalBody<StatusChangeRequest>,
) -> Answer<BudgetLedger> {
    change_status(admin, BudgetStatus::Frozen, query, request).await
}

pub(crate) async fn unfreeze(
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
        let mut budget = find(&locked.tx, &query).await?;
        locked.open_tenant()?;
        budget.change_status(status, locked.now)?;
        budgets::update(&locked.tx, &budget)?;
        let operation =
            if status == BudgetStatus::Frozen { "freezeBudget" } else { "unfreezeBudget" };
        let deed = deed(operation, &budget).with(json!(request));
        Ok((budget, deed))
    });
    Ok(Json(write.await?.into()))
}

async fn find(tx: &Tx, BudgetQuery { scope, unit, .. }: &BudgetQuery) -> Result<Budget> {
    let message = || format!("Scope {} has no budget in {unit}", scope.path());
    let found = budgets::get(tx, scope, *unit).await?;
    Ok(found.ok_or_else(|| ApiError::new(ErrorCode::BudgetNotFound, message()))?)
}

fn deed(operation: &'static str, budget: &Budget) -> Deed {
    Deed::new(operation, &budget.tenant_id, "budget", budget.ledger_id)
        .with(json!({"scope": budget.scope, "unit": budget.unit}))
}
