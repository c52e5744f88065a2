use axum::http::StatusCode;
use cyclesd_engine::Locked;
use cyclesd_engine::events::new_id;
use cyclesd_ledger::{Actor, AuditNote, Occurrence, Patch};
use cyclesd_protocol::admin::{
    AdminPageQuery, Edit, EventType, MOST_POLICIES, Policy, PolicyCreateRequest, PolicyFilter,
    PolicyStatus, PolicyUpdateRequest, TtlOverride, check_default_hold,
};
use cyclesd_protocol::{ApiError, Count, ErrorCode, Int, PolicyList, RawJson, Text, check_order};
use cyclesd_store::{Result, Tx, policies};
use serde_json::json;

use crate::auth::{AdminOrKey, may};
use crate::http::{Answer, Body, Failure, Id, Json, Query};
use crate::ownership::{listed_tenant, require_creator};

/// Every replica keeps the policies in memory.
const MOST_CAPS_BYTES: i64 = 16 << 20;

pub(super) async fn create(
    caller: AdminOrKey<may::WritePolicies>,
    Body(request): Body<PolicyCreateRequest>,
) -> Result<(StatusCode, Json<Policy>), Failure> {
    let root = request.scope_pattern.root.clone();
    require_creator(&caller, request.tenant_id.as_deref(), "scope_pattern", &root)?;
    let write = caller.app.audited(caller.caller(), root.tenant(), move |locked| async move {
        let policy = Policy {
            policy_id: new_id("pol"),
            tenant_id: locked.named_owner()?.tenant_id.clone(),
            by_operator: matches!(locked.caller.actor, Actor::Operator),
            name: request.name,
            description: request.description,
            scope_pattern: request.scope_pattern,
            priority: request.priority.map_or(0, Count::get),
            caps: request.caps,
            commit_overage_policy: request.commit_overage_policy,
            reservation_ttl_override: request.reservation_ttl_override,
            rate_limits: request.rate_limits,
            status: PolicyStatus::Active,
            effective_from: request.effective_from,
            effective_until: request.effective_until,
            created_at: locked.now,
            updated_at: locked.now,
        };
        check(&locked.tx, &policy, |_| true).await?;
        policies::insert(&locked.tx, &policy)?;
        let note = report(&locked, "createPolicy", EventType::PolicyCreated, &policy, &[]);
        Ok((policy, note.answered(201)))
    });
    Ok((StatusCode::CREATED, Json(write.await?)))
}

pub(super) async fn update(
    caller: AdminOrKey<may::WritePolicies>,
    Id(id): Id,
    Body(edit): Body<Edit<PolicyUpdateRequest>>,
) -> Answer<Policy> {
    let policy_id = id.clone();
    let Policy { tenant_id, scope_pattern, .. } =
        caller.app.store.read(|tx| find(tx, policy_id)).await?;
    caller.require_access(&tenant_id, scope_pattern.root.path())?;
    let write = caller.app.audited(caller.caller(), &tenant_id, move |locked| async move {
        locked.require_open()?;
        let mut policy = find(locked.tx.clone(), id).await?;
        let by_operator = matches!(locked.caller.actor, Actor::Operator);
        if policy.by_operator && !by_operator {
            let message = "Only the admin key can change a policy that the admin key has set";
            return Err(ApiError::new(ErrorCode::Forbidden, message).into());
        }
        let (mut patch, request) = (Patch::begin(&edit, &policy)?, edit.set);
        patch
            .set("name", &mut policy.name, request.name)
            .optional("description", &mut policy.description, request.description)
            .optional("priority", &mut policy.priority, request.priority.map(Count::get))
            .optional("caps", &mut policy.caps, request.caps)
            .optional(
                "commit_overage_policy",
                &mut policy.commit_overage_policy,
                request.commit_overage_policy,
            )
            .optional(
                "reservation_ttl_override",
                &mut policy.reservation_ttl_override,
                request.reservation_ttl_override,
            )
            .optional("rate_limits", &mut policy.rate_limits, request.rate_limits)
            .optional("effective_from", &mut policy.effective_from, request.effective_from)
            .optional("effective_until", &mut policy.effective_until, request.effective_until)
            .set("status", &mut policy.status, request.status);
        let changed = patch.finish(&policy)?;
        (policy.by_operator, policy.updated_at) = (by_operator, locked.now);
        check(&locked.tx, &policy, |field| changed.contains(&field)).await?;
        policies::update(&locked.tx, &policy)?;
        let note = report(&locked, "updatePolicy", EventType::PolicyUpdated, &policy, &changed);
        Ok((policy, note.with(json!({"new_status": request.status}))))
    });
    Ok(Json(write.await?))
}

pub(super) async fn list(
    caller: AdminOrKey<may::ReadPolicies>,
    Query(mut filter): Query<PolicyFilter>,
    Query(page): Query<AdminPageQuery>,
) -> Answer<PolicyList> {
    let missing = || ApiError::invalid("tenant_id", "is required with the admin key");
    filter.tenant_id = Some(listed_tenant(&caller, filter.tenant_id).ok_or_else(missing)?);
    let permitted = caller.scope_filter();
    caller
        .list(move |tx| async move { policies::list(&tx, &filter, &permitted, &page.into()).await })
        .await
}

async fn check(tx: &Tx, policy: &Policy, is_new: impl Fn(&'static str) -> bool) -> Result<()> {
    if let Some(TtlOverride { default_ttl_ms, max_ttl_ms, .. }) = policy.reservation_ttl_override
        && is_new("reservation_ttl_override")
    {
        let [default, longest] = [default_ttl_ms, max_ttl_ms].map(|it| it.map(Int::get));
        check_default_hold("reservation_ttl_override.default_ttl_ms", default, longest)?;
    }
    check_order(
        ("effective_from", policy.effective_from),
        ("effective_until", policy.effective_until),
    )?;
    if policies::name_is_taken(tx, policy).await? {
        let message =
            format!("Tenant {} already has a policy named {:?}", policy.tenant_id, &*policy.name);
        return Err(ApiError::new(ErrorCode::DuplicateResource, message).into());
    }
    if !is_new("caps") {
        return Ok(());
    }
    let (count, caps_bytes) = policies::others_like(tx, policy).await?;
    let own_bytes = RawJson::of(&policy.caps).as_str().len() as i64;
    let most = match count >= MOST_POLICIES as i64 {
        true => format!("{MOST_POLICIES} such policies"),
        false if caps_bytes + own_bytes > MOST_CAPS_BYTES => {
            "16 MiB of caps in such policies".into()
        }
        false => return Ok(()),
    };
    let message = format!("A tenant can have at most {most}");
    Err(ApiError::new(ErrorCode::LimitExceeded, message).with_status(400).into())
}

async fn find(tx: Tx, id: Text<256>) -> Result<Policy> {
    let unknown = || ApiError::new(ErrorCode::NotFound, format!("Policy not found: {id}"));
    Ok(policies::get(&tx, &id).await?.ok_or_else(unknown)?)
}

/// Emits the event, and returns the note.
fn report(
    locked: &Locked,
    operation: &str,
    event_type: EventType,
    policy: &Policy,
    changed: &[&str],
) -> AuditNote {
    let Policy { policy_id, tenant_id, name, scope_pattern, priority, .. } = policy;
    let data = json!({"policy_id": policy_id, "name": name, "scope_pattern": scope_pattern, "changed_fields": changed});
    locked.emit(tenant_id, Occurrence::new(event_type, data.clone()).at(scope_pattern.root.path()));
    AuditNote::new(operation, tenant_id, "policy", policy_id)
        .with(data)
        .with(json!({"priority": priority}))
}
