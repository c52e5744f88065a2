use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cyclesd_ledger::{Budget, Changes, Figures, Grant, Matches};
use cyclesd_protocol::admin::{BudgetFilter, BudgetSort, Sort, TenantId};
use cyclesd_protocol::{
    ALLOWANCE_SEGMENT, BudgetScope, Fraction, Page, PageRequest, RawJson, ScopeFilter, ScopePath,
    SortDirection, Unit, stored_spelling,
};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::list::Searched::{Encoded, Text};
use crate::list::{List, SortKey};
use crate::record::{Record, record};
use crate::{Result, Rows, ToValue, Tx, Value, params};

record!(Budget in "budgets" {
    tenant_id, unit, ledger_id, status, commit_overage_policy, rollover_policy, period_start,
    period_end, created_at, updated_at;
    figures: Figures { allocated, spent, reserved, debt, overdraft_limit, is_over_limit };
    grant: Grant {
        counts_from, amount, carried, credit, credit_drawn, is_reset, holds, used_at_ms, tend_at_ms,
        parked, revision
    }
} with scope = key_of with long_scope = long_scope,
reading scope = "CASE WHEN long_scope IS NULL THEN scope ELSE long_scope END");

const WHOLE_SCOPE: &str = "coalesce(long_scope, scope)";

/// Longer than any path of six levels, and short enough for an entry of a PostgreSQL index.
const LONGEST_KEY: usize = 1_024;

/// Scopes are ASCII.
fn key(scope: &str) -> Cow<'_, str> {
    if scope.len() <= LONGEST_KEY {
        return scope.into();
    }
    let digest = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(scope));
    format!("{}#{digest}", &scope[..LONGEST_KEY]).into()
}

fn key_of(budget: &Budget) -> Cow<'_, str> {
    key(&budget.scope)
}

fn long_scope(budget: &Budget) -> Option<&str> {
    (budget.scope.len() > LONGEST_KEY).then_some(&budget.scope)
}

const KEY: &[&str] = &["tenant_id", "scope", "unit"];

/// The budgets of each `(tenant, scope)`, in every unit.
pub fn at_scopes<'a>(
    tx: &Tx,
    scopes: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Rows<Budget> {
    let keys = scopes
        .into_iter()
        .map(|(tenant, scope)| [tenant.to_value(), Value::Text(Some(key(scope)))]);
    tx.query_each(&Budget::select("WHERE tenant_id = ?1 AND scope = ?2"), keys)
}

pub async fn get(tx: &Tx, scope: &BudgetScope, unit: Unit) -> Result<Option<Budget>> {
    let budgets = at_scopes(tx, [(scope.tenant(), &**scope.path())]).await?;
    Ok(budgets.into_iter().find(|budget| budget.unit == unit))
}

/// A tenant's budgets that every filter admits, in the order of their paths.
pub async fn balances(
    tx: &Tx,
    tenant_id: &str,
    filters: [&ScopeFilter; 2],
    page: &PageRequest,
) -> Result<Page<Budget>> {
    let mut list = List::new();
    list.filter("tenant_id = ?", tenant_id)
        .within(WHOLE_SCOPE, filters[0])
        .within(WHOLE_SCOPE, filters[1]);
    let order = [SortKey::of::<str>("scope"), SortKey::of::<str>("unit")];
    list.page(tx, order, SortDirection::Ascending, page).await
}

/// As [`Figures::utilization`] computes it.
const UTILIZATION: &str = "CASE allocated WHEN 0 THEN CAST(0 AS DOUBLE PRECISION)
                           ELSE CAST(spent AS DOUBLE PRECISION) / allocated END";

fn filtered(filter: &BudgetFilter) -> List<Budget> {
    let mut list = List::new();
    list.filter_if("tenant_id = ?", filter.tenant_id.as_ref())
        .scope_prefix(filter.scope_prefix.as_deref())
        .filter_if(
            format!("(scope LIKE '%{ALLOWANCE_SEGMENT}%') = (? = 1)"),
            filter.allowance_ledgers,
        )
        .filter_if("unit = ?", filter.unit)
        .filter_if("status = ?", filter.status)
        .filter_if("is_over_limit = ?", filter.over_limit)
        .filter_if("(debt > 0) = (? = 1)", filter.has_debt)
        .filter_if(format!("{UTILIZATION} >= ?"), filter.utilization_min.map(Fraction::get))
        .filter_if(format!("{UTILIZATION} <= ?"), filter.utilization_max.map(Fraction::get))
        // A scope begins with its tenant's id.
        .search(&[Text("scope"), Encoded("scope")], filter.search.as_ref());
    list
}

pub async fn list(
    tx: &Tx,
    filter: &BudgetFilter,
    permitted: &ScopeFilter,
    sort: &Sort<BudgetSort>,
    page: &PageRequest,
) -> Result<Page<Budget>> {
    let first = match sort.sort_by.unwrap_or(BudgetSort::Utilization) {
        BudgetSort::Scope => None,
        BudgetSort::Utilization => Some(SortKey::of::<f64>(UTILIZATION)),
        BudgetSort::Debt => Some(SortKey::of::<i64>("debt")),
        BudgetSort::CommitOveragePolicy => {
            Some(SortKey::of::<str>("coalesce(commit_overage_policy, '')"))
        }
        column => Some(SortKey::of::<str>(column.as_str())),
    };
    let order = first.into_iter().chain(["scope", "unit"].map(SortKey::of::<str>));
    let mut list = filtered(filter);
    list.within(WHOLE_SCOPE, permitted);
    list.page(tx, order, sort.direction(), page).await
}

/// With `ids`, those of them that the list shows. Without, nobody may have seen the rows, so the
/// prefix matches whole segments (`app:eng` is not `app:engine`), and allowances' ledgers match
/// only if the filter asks for them.
pub async fn matching(
    tx: &Tx,
    filter: &BudgetFilter,
    ids: Option<&[Uuid]>,
) -> Result<Matches<Budget>> {
    let mut list = filtered(filter).named("ledger_id", ids);
    if ids.is_some() {
        return list.matches(tx, "scope, unit").await;
    }
    let prefix = filter.scope_prefix.as_deref().map(stored_spelling);
    let segments = prefix.as_ref().map(|it| format!("{}/", it.trim_end_matches('/')));
    list.filter_if("substr(scope || '/', 1, length(?)) = ?", segments);
    if filter.allowance_ledgers.is_none()
        && !prefix.is_some_and(|prefix| prefix.contains(ALLOWANCE_SEGMENT))
    {
        list.require(format!("scope NOT LIKE '%{ALLOWANCE_SEGMENT}%'"));
    }
    list.matches(tx, "scope, unit").await
}

/// The key of the last ledger that a walk has passed.
#[derive(Default)]
pub struct Cursor {
    pub last_scope: String,
    pub last_unit: String,
}

/// The next ledgers at and below `root`. Fewer than `limit` mean that there are no more.
pub async fn walk(
    tx: &Tx,
    tenant_id: &str,
    root: &str,
    cursor: &mut Cursor,
    limit: usize,
) -> Result<Vec<Budget>> {
    let mut found = Vec::new();
    if cursor.last_scope.is_empty() {
        found = at_scopes(tx, [(tenant_id, root)]).await?;
        cursor.last_scope = format!("{root}/");
    }
    // '0' follows '/'.
    let rest = format!(
        "WHERE tenant_id = ?1 AND (scope, unit) > (?2, ?3) AND scope < ?4
         ORDER BY scope, unit LIMIT {limit}"
    );
    let (Cursor { last_scope, last_unit }, end) = (&*cursor, format!("{root}0"));
    let sql = Budget::select(&rest);
    let below: Vec<Budget> =
        tx.query_once(&sql, params![tenant_id, last_scope, last_unit, end]).await?;
    if let Some(last) = below.last() {
        *cursor = Cursor { last_scope: key_of(last).into(), last_unit: last.unit.to_string() };
    }
    found.extend(below);
    Ok(found)
}

/// A slice of the allowances' ledgers that are due for renewal or deletion.
pub fn to_tend(tx: &Tx, now_ms: i64) -> Rows<(TenantId, ScopePath)> {
    let sql = format!(
        "SELECT tenant_id, {WHOLE_SCOPE} FROM budgets WHERE tend_at_ms <= ?1
         ORDER BY tend_at_ms LIMIT 100"
    );
    tx.query(&sql, params![now_ms])
}

pub fn insert(tx: &Tx, budget: &Budget) -> Result<()> {
    tx.insert_many(std::slice::from_ref(budget))
}

pub fn restate(tx: &Tx, budgets: &[Budget]) -> Result<()> {
    tx.replace(KEY, budgets)
}

pub async fn metadata(tx: &Tx, budget: &Budget) -> Result<Option<RawJson>> {
    let sql = "SELECT metadata FROM budget_metadata WHERE ledger_id = ?1";
    Ok(tx.query(sql, params![budget.ledger_id]).await?.pop())
}

pub fn set_metadata(tx: &Tx, budget: &Budget, metadata: &RawJson) -> Result<()> {
    let sql = "INSERT INTO budget_metadata (ledger_id, tenant_id, metadata) VALUES (?1, ?2, ?3)
               ON CONFLICT (ledger_id) DO UPDATE SET metadata = ?3";
    tx.execute(sql, params![budget.ledger_id, budget.tenant_id, metadata])
}

pub(crate) fn write(tx: &Tx, changes: &Changes) -> Result<()> {
    let spend = ["spent", "reserved", "debt", "is_over_limit", "holds", "used_at_ms", "revision"];
    tx.update_many(KEY, &spend, &changes.budgets)?;
    restate(tx, &changes.restated_budgets)?;
    tx.insert_many(&changes.new_budgets)?;
    tx.delete_many(KEY, &changes.dropped_budgets)?;
    changes.budget_metadata.iter().try_for_each(|(budget, it)| set_metadata(tx, budget, it))
}
