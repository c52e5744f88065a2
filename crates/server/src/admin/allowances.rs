use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::StatusCode;
use axum::http::request::Parts;
use cyclesd_ledger::Budget;
use cyclesd_protocol::admin::{AdminPageQuery, Allowance, AllowanceRule, TenantId};
use cyclesd_protocol::{AllowanceList, ApiError, ErrorCode, Name};
use cyclesd_store::{Result, Tx, allowances, budgets, tenants};
use serde_json::json;

use super::audited::{self, Locked, tenant_not_found};
use super::ownership::tenant_to_read;
use super::{Deed, renewal};
use crate::auth::{Admin, AdminOrKey, may};
use crate::http::{Answer, Body, Call, Described, Failure, Id, Json, Operation, Query};

const MOST_OF_ONE_TENANT: usize = 1_000;

/// The tenant and the name in a route's path.
#[derive(Clone)]
pub(super) struct Named(TenantId, String);

impl FromRequestParts<()> for Named {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        let Id(tenant) = Id::from_request_parts(request, &()).await?;
        let params = RawPathParams::from_request_parts(request, &()).await;
        let name = params.iter().flatten().last().map_or("", |(_, name)| name).parse::<Name>();
        let name = name.map_err(|problem| ApiError::invalid("name", problem))?;
        let tenant_id = tenant.parse().map_err(|_| tenant_not_found(&tenant))?;
        Ok(Self(tenant_id, name.to_ascii_lowercase()))
    }
}

impl Described for Named {
    fn describe(operation: &mut Operation<'_>) {
        Id::describe(operation);
    }
}

pub(super) async fn put(
    admin: Admin,
    named: Named,
    Body(rule): Body<AllowanceRule>,
) -> Result<(StatusCode, Json<Allowance>), Failure> {
    rule.check()?;
    let Named(tenant_id, name) = named.clone();
    let write = audited::write(&admin, &named.0, move |locked| async move {
        let Locked { tx, now, .. } = &locked;
        locked.require_open()?;
        let mut others = allowances::of_tenants(tx, [&*tenant_id]).await?;
        let before = others.extract_if(.., |it| it.name == name).next();
        if others.len() >= MOST_OF_ONE_TENANT {
            let message = format!("A tenant can have at most {MOST_OF_ONE_TENANT} allowances");
            return Err(ApiError::new(ErrorCode::LimitExceeded, message).with_status(400).into());
        }
        if before.as_ref().is_some_and(|it| it.rule.per != rule.per || it.rule.unit != rule.unit) {
            let message = "per and unit cannot change, since that would erase spend. \
                           Make an allowance with another name";
            return Err(ApiError::new(ErrorCode::InvalidRequest, message).with_status(409).into());
        }

        let ledgers = budgets::of_allowance(tx, &tenant_id, &name).await?;
        let allowance = Allowance {
            tenant_id,
            name,
            rule,
            ledgers: ledgers.len() as i64,
            created_at: before.as_ref().map_or(*now, |it| it.created_at),
            updated_at: *now,
        };
        revise_ledgers(&locked, ledgers, before.as_ref(), &allowance).await?;
        allowances::put(tx, &allowance)?;
        let status = if before.is_some() { StatusCode::OK } else { StatusCode::CREATED };
        let deed = deed("putAllowance", &allowance).answered(status.as_u16());
        Ok(((status, Json(allowance)), deed))
    });
    Ok(write.await?)
}

/// A period that ended before the edit is renewed on the terms that it had.
async fn revise_ledgers(
    locked: &Locked,
    ledgers: Vec<Budget>,
    before: Option<&Allowance>,
    allowance: &Allowance,
) -> Result<()> {
    let mut changed = Vec::new();
    for stored in ledgers.into_iter().filter(|it| it.belongs_to(allowance)) {
        let mut budget = stored.clone();
        let renewal = before.into_iter().flat_map(|it| budget.renew(&it.rule, locked.now));
        renewal.for_each(|occurrence| locked.emit(&allowance.tenant_id, occurrence));
        let figures = budget.figures;
        budget.revise(&allowance.rule, locked.now);
        if budget != stored {
            changed.push((Budget { updated_at: locked.now, ..budget }, figures));
        }
    }
    locked.emit_crossings(&changed).await?;
    budgets::update(&locked.tx, &changed.into_iter().map(|it| it.0).collect::<Vec<_>>())
}

/// A ledger with holds stays until they have settled, and renews no more.
pub(super) async fn delete(admin: Admin, named: Named) -> Result<StatusCode, Failure> {
    let tenant_id = named.0.clone();
    let write = audited::write(&admin, &tenant_id, move |locked| async move {
        let tx = &locked.tx;
        locked.require_open()?;
        let allowance = find(tx.clone(), named).await?;
        let mut ledgers = budgets::of_allowance(tx, &allowance.tenant_id, &allowance.name).await?;
        let mut held: Vec<_> = ledgers.extract_if(.., |it| it.grant.holds > 0).collect();
        renewal::before_change(&locked, &mut held).await?;
        held.iter_mut().for_each(|it| (it.period_start, it.period_end) = (None, None));
        budgets::update(tx, &held)?;
        budgets::delete(tx, &ledgers)?;
        allowances::delete(tx, &allowance)?;
        Ok(((), deed("deleteAllowance", &allowance).answered(204)))
    });
    write.await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn get(caller: AdminOrKey<may::ReadBudgets>, named: Named) -> Answer<Allowance> {
    tenant_to_read(&caller, Some(&named.0))?;
    require_unconfined(&caller)?;
    Ok(Json(caller.app.store.read(|tx| find(tx, named)).await?))
}

pub(super) async fn list_of_tenant(
    caller: AdminOrKey<may::ReadBudgets>,
    Id(tenant): Id,
    Query(page): Query<AdminPageQuery>,
) -> Answer<AllowanceList> {
    let tenant_id = tenant_to_read(&caller, Some(&tenant))?;
    require_unconfined(&caller)?;
    let list = caller.list(move |tx| async move {
        tenants::get(&tx, &tenant_id).await?.ok_or_else(|| tenant_not_found(&tenant_id))?;
        allowances::list(&tx, Some(&tenant_id), &page.into()).await
    });
    list.await
}

pub(super) async fn list(
    admin: Admin,
    Query(page): Query<AdminPageQuery>,
) -> Answer<AllowanceList> {
    admin.list(move |tx| async move { allowances::list(&tx, None, &page.into()).await }).await
}

/// An allowance's exceptions tell of scopes that such a key may not see.
fn require_unconfined(call: &Call) -> Result<(), ApiError> {
    if call.scope_filter().restrictions().next().is_some() {
        let message = "A key with a scope_filter cannot read allowances, which span the tenant";
        return Err(ApiError::new(ErrorCode::Forbidden, message));
    }
    Ok(())
}

async fn find(tx: Tx, Named(tenant_id, name): Named) -> Result<Allowance> {
    let message = || format!("Tenant {tenant_id} has no allowance named {name}");
    let found = allowances::named(&tx, [(&*tenant_id, &*name)]).await?.pop();
    Ok(found.ok_or_else(|| ApiError::new(ErrorCode::NotFound, message()))?)
}

fn deed(operation: &str, allowance: &Allowance) -> Deed {
    let Allowance { tenant_id, name, rule, .. } = allowance;
    Deed::new(operation, tenant_id, "allowance", name).with(json!({"allowance": rule}))
}
