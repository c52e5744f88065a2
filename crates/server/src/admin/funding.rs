//! Funding one budget, or every budget that a filter matches.

use cyclesd_ledger::{Budget, Idempotency, Occurrence};
use cyclesd_protocol::admin::{
    BudgetBulkRequest, BudgetQuery, EventType, FundRequest, FundResponse, FundingOperation,
    TenantId,
};
use cyclesd_protocol::{ApiError, DAY_MS, ErrorCode, RawJson, Shaped};
use cyclesd_store::{answers, budgets};
use serde_json::json;

use super::audited::{self, Locked, tenant_not_found};
use super::budgets::find_to_change;
use super::bulk::{Bulk, BulkAnswer, Envelope};
use super::ownership::require_owner;
use super::{Deed, renewal};
use crate::auth::{Admin, AdminOrKey, may};
use crate::http::{Answer, Body, Json, Query};

/// For bulk actions too, since money is at stake.
const REPLAY_MS: i64 = DAY_MS;

pub(super) async fn fund(
    caller: AdminOrKey<may::WriteBudgets>,
    Query(query): Query<BudgetQuery>,
    Body(request): Body<FundRequest>,
) -> Answer<Shaped<FundResponse>> {
    require_owner(&caller, query.tenant_id.as_deref(), "scope", &query.scope)?;
    if caller.key().is_some() && query.scope.path().allowance().is_some() {
        let message = "Only the admin key can fund the ledger of an allowance";
        return Err(ApiError::new(ErrorCode::Forbidden, message).into());
    }
    let scope = query.scope.clone();
    let write = audited::write(&caller, scope.tenant(), |locked| async move {
        let Locked { tx, now, .. } = &locked;
        let before = find_to_change(&locked, &query).await?;
        let Budget { tenant_id, scope, unit, .. } = &before;
        // The id is indexed, and an allowance's scope can outgrow an index entry.
        let resource_id = format!("{:.1024}:{unit}", &**scope);
        let deed = Deed::new("fundBudget", tenant_id, "budget", resource_id).with(json!({
            "scope": scope, "unit": unit, "funding_operation": request.operation,
            "amount": request.amount.amount, "reason": request.reason, "idempotency_key": request.idempotency_key,
        }));

        let idempotency = Idempotency::of_funding(&query.scope, *unit, &request);
        let earlier =
            answers::by_key_hashes(tx, idempotency.as_ref().map(|it| &it.key_hash)).await?;
        if let Some(idempotency) = &idempotency
            && let Some(original) = idempotency.replay(tenant_id, &earlier, now.0)?
        {
            return Ok((original.clone(), deed.with(json!({"replayed": true}))));
        }

        locked.require_open()?;
        let mut budget = before.clone();
        let response = budget.fund(&request, *now)?;
        budgets::update(tx, std::slice::from_ref(&budget))?;
        locked.emit(tenant_id, funded(&budget, &before, &request));
        locked.emit_crossings(&[(budget, before.figures)]).await?;
        let body = RawJson::of(&response);
        let answer = idempotency.map(|it| it.answer(tenant_id, body.clone(), now.0 + REPLAY_MS));
        answers::insert(tx, answer.as_slice())?;
        let deed = deed.of_amount(request.amount).with(json!({
            "previous_spent": response.previous_spent.amount,
            "new_spent": response.new_spent.amount,
            "spent_override_provided": request.spent.is_some(),
        }));
        Ok((body, deed.noting(request.metadata)))
    });
    Ok(Json(write.await?.into()))
}

pub(super) async fn bulk(
    admin: Admin,
    Body(request): Body<BudgetBulkRequest>,
) -> Answer<BulkAnswer> {
    let BudgetBulkRequest {
        filter,
        action,
        amount,
        spent,
        reason,
        expected_count,
        idempotency_key: key,
    } = request.clone();
    filter.check()?;
    let named = filter
        .tenant_id
        .as_deref()
        .ok_or_else(|| ApiError::invalid("filter.tenant_id", "is required"))?;
    let tenant_id: TenantId = named.parse().map_err(|_| tenant_not_found(named))?;
    let funding = FundRequest {
        operation: action,
        amount,
        spent,
        reason,
        idempotency_key: None,
        metadata: None,
    };
    funding.check()?;
    let envelope = Envelope {
        operation: "bulkActionBudgets",
        resource_type: "budget",
        action: action.as_str(),
        key: &key,
        expected_count,
    };
    let mut bulk = Bulk::new(tenant_id.clone(), envelope, &request);
    let write = audited::write(&admin, &tenant_id, move |locked| async move {
        locked.tenant()?;
        if let Some(original) = bulk.original(&locked).await? {
            return Ok(bulk.replay(original));
        }
        let correlation_id = bulk.correlation_id(&locked, "budget");
        let mut changed = Vec::new();
        let mut matched = bulk.gate(budgets::matching(&locked.tx, &filter).await?)?;
        renewal::before_change(&locked, &mut matched).await?;
        for before in matched {
            let outcome = locked.require_open().and_then(|()| {
                if action == FundingOperation::RepayDebt && before.figures.debt == 0 {
                    return Ok(false);
                }
                let mut budget = before.clone();
                budget.fund(&funding, locked.now)?;
                locked.emit(
                    &budget.tenant_id,
                    funded(&budget, &before, &funding).correlated(&correlation_id),
                );
                changed.push((budget, before.figures));
                Ok(true)
            });
            bulk.record(before.ledger_id, outcome);
        }
        locked.emit_crossings(&changed).await?;
        budgets::update(
            &locked.tx,
            &changed.into_iter().map(|(budget, _)| budget).collect::<Vec<_>>(),
        )?;
        bulk.finish(&locked, REPLAY_MS)
    });
    Ok(Json(write.await?))
}

fn funded(budget: &Budget, before: &Budget, request: &FundRequest) -> Occurrence {
    let event_type = match request.operation {
        FundingOperation::Credit => EventType::BudgetFunded,
        FundingOperation::Debit => EventType::BudgetDebited,
        FundingOperation::Reset => EventType::BudgetReset,
        FundingOperation::ResetSpent => EventType::BudgetResetSpent,
        FundingOperation::RepayDebt => EventType::BudgetDebtRepaid,
    };
    let overridden = (event_type == EventType::BudgetResetSpent).then_some(request.spent.is_some());
    let data = json!({"operation": request.operation, "reason": request.reason, "spent_override_provided": overridden});
    budget.report_change(event_type, Some(before), data)
}
