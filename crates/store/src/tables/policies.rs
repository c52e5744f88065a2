use cyclesd_protocol::admin::{Policy, PolicyFilter};
use cyclesd_protocol::{Page, PageRequest, ScopeFilter, SortDirection};

use crate::list::{List, SortKey};
use crate::record::{Record, record};
use crate::{Result, Rows, ToValue, Tx, params, tenants};

record!(Policy in "policies" {
    policy_id, tenant_id, by_operator, name, description, scope_pattern, priority, caps,
    commit_overage_policy, reservation_ttl_override, rate_limits, status, effective_from,
    effective_until, created_at, updated_at,
});

pub async fn get(tx: &Tx, policy_id: &str) -> Result<Option<Policy>> {
    Ok(tx.query(&Policy::select("WHERE policy_id = ?1"), params![policy_id]).await?.pop())
}

pub fn active_of<'a>(tx: &Tx, tenant_ids: impl IntoIterator<Item = &'a str>) -> Rows<Policy> {
    let sql = Policy::select("WHERE tenant_id = ?1 AND status = 'ACTIVE'");
    tx.query_each(&sql, tenant_ids.into_iter().map(|id| [id.to_value()]))
}

/// Whether another of its tenant's policies has this one's name.
pub async fn name_is_taken(tx: &Tx, policy: &Policy) -> Result<bool> {
    let sql = "SELECT 1 FROM policies WHERE tenant_id = ?1 AND name = ?2 AND policy_id <> ?3";
    let others = tx.query::<i64>(sql, params![policy.tenant_id, policy.name, policy.policy_id]);
    Ok(!others.await?.is_empty())
}

/// How many of its tenant's other policies have the same kind of author, and the size of their caps.
pub async fn others_like(tx: &Tx, policy: &Policy) -> Result<(i64, i64)> {
    let sql = "SELECT count(*), CAST(coalesce(sum(octet_length(caps)), 0) AS BIGINT) FROM policies
               WHERE tenant_id = ?1 AND by_operator = ?2 AND policy_id <> ?3";
    Ok(tx.query(sql, params![policy.tenant_id, policy.by_operator, policy.policy_id]).await?[0])
}

pub fn insert(tx: &Tx, policy: &Policy) -> Result<()> {
    tx.insert_many(std::slice::from_ref(policy))?;
    tenants::raise_version(tx, &policy.tenant_id)
}

pub fn update(tx: &Tx, policy: &Policy) -> Result<()> {
    tx.replace(&["policy_id"], std::slice::from_ref(policy))?;
    tenants::raise_version(tx, &policy.tenant_id)
}

pub async fn list(
    tx: &Tx,
    filter: &PolicyFilter,
    permitted: &ScopeFilter,
    page: &PageRequest,
) -> Result<Page<Policy>> {
    let mut list = List::new();
    list.filter_if("tenant_id = ?", filter.tenant_id.as_ref())
        .filter_if(
            "scope_pattern = ?",
            filter.scope_pattern.as_ref().map(|it| it.to_ascii_lowercase()),
        )
        .filter_if("status = ?", filter.status)
        .within("scope_pattern", permitted);
    list.page(tx, [SortKey::of::<str>("policy_id")], SortDirection::Descending, page).await
}
