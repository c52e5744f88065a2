use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use cyclesd_ledger::Admin::{CreateAllowance, DeleteAllowance, PutAllowance, UpdateAllowance};
use cyclesd_ledger::{Reply, no_allowance, no_tenant};
use cyclesd_protocol::admin::{AdminPageQuery, Allowance, AllowanceRule, AllowanceUpdate, Edit};
use cyclesd_protocol::{AllowanceList, ApiError, ErrorCode, Name};
use cyclesd_store::{allowances, tenants};

use super::commands::{self, Replied};
use crate::auth::{Admin, AdminOrKey, may};
use crate::http::{Answer, Body, Call, Described, Failure, Id, Ids, Json, Operation, Query};
use crate::ownership::tenant_to_read;

/// The tenant and the name in a route's path.
pub(super) struct Named(String, String);

impl FromRequestParts<()> for Named {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        let Ids(tenant, name) = Ids::from_request_parts(request, &()).await?;
        let name: Name = name.parse().map_err(|problem| ApiError::invalid("name", problem))?;
        Ok(Self(tenant.to_string(), name.to_ascii_lowercase()))
    }
}

impl Described for Named {
    fn describe(operation: &mut Operation<'_>) {
        Id::describe(operation);
    }
}

pub(super) async fn create(
    admin: Admin,
    Named(tenant, name): Named,
    Body(rule): Body<AllowanceRule>,
) -> Result<(StatusCode, Json<Replied<Allowance>>), Failure> {
    rule.check()?;
    Ok((StatusCode::CREATED, commands::answer(&admin, &tenant, CreateAllowance(name, rule)).await?))
}

pub(super) async fn update(
    admin: Admin,
    Named(tenant, name): Named,
    Body(edit): Body<Edit<AllowanceUpdate>>,
) -> Answer<Replied<Allowance>> {
    commands::answer(&admin, &tenant, UpdateAllowance(name, edit)).await
}

pub(super) async fn put(
    admin: Admin,
    Named(tenant, name): Named,
    Body(rule): Body<AllowanceRule>,
) -> Result<(StatusCode, Json<Replied<Allowance>>), Failure> {
    rule.check()?;
    let reply = commands::run(&admin, &tenant, PutAllowance(name, rule)).await?;
    let is_new = matches!(reply, Reply::NewAllowance(_));
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(reply.into())))
}

pub(super) async fn delete(
    admin: Admin,
    Named(tenant, name): Named,
) -> Result<StatusCode, Failure> {
    commands::run(&admin, &tenant, DeleteAllowance(name)).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn get(
    caller: AdminOrKey<may::ReadBudgets>,
    Named(tenant, name): Named,
) -> Answer<Allowance> {
    tenant_to_read(&caller, Some(&tenant))?;
    require_unconfined(&caller)?;
    let read = caller.app.store.read(|tx| async move {
        Ok(allowances::get(&tx, &tenant, &name)
            .await?
            .ok_or_else(|| no_allowance(&tenant, &name))?)
    });
    Ok(Json(read.await?))
}

pub(super) async fn list_of_tenant(
    caller: AdminOrKey<may::ReadBudgets>,
    Id(tenant): Id,
    Query(page): Query<AdminPageQuery>,
) -> Answer<AllowanceList> {
    let tenant_id = tenant_to_read(&caller, Some(&tenant))?;
    require_unconfined(&caller)?;
    let list = caller.list(move |tx| async move {
        tenants::get(&tx, &tenant_id).await?.ok_or_else(|| no_tenant(&tenant_id))?;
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
