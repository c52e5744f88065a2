//! The counts and worst cases of the operator's first page, of one tenant or of all.

use cyclesd_ledger::Budget;
use cyclesd_protocol::Unit;
use cyclesd_protocol::admin::{BudgetCounts, Counts, Subscription};

use crate::record::Record;
use crate::{FromRow, Result, Row, Rows, Tx, params};

const OWNED: &str = "(CAST(?1 AS TEXT) IS NULL OR tenant_id = ?1)";

struct Numbers(Vec<i64>);

impl FromRow for Numbers {
    fn from_row(row: &mut Row<'_>) -> Result<Self> {
        Ok(Self(row.rest().into_iter().filter_map(crate::FromValue::from_value).collect()))
    }
}

/// Counts in one pass the rows that meet each named condition, and all of them as `total`.
async fn count(
    tx: &Tx,
    table: &str,
    tenant_id: Option<&str>,
    conditions: Vec<(String, String)>,
) -> Result<Counts> {
    let counters: String =
        conditions.iter().map(|(_, sql)| format!(", count(*) FILTER (WHERE {sql})")).collect();
    let sql = format!("SELECT count(*){counters} FROM {table} WHERE {OWNED}");
    let Numbers(numbers) = tx.query(&sql, params![tenant_id]).await?.remove(0);
    let names = ["total".into()].into_iter().chain(conditions.into_iter().map(|(name, _)| name));
    Ok(names.zip(numbers).collect())
}

fn by_status<const N: usize>(names: [&str; N]) -> Vec<(String, String)> {
    names.map(|name| (name.into(), format!("status = '{}'", name.to_uppercase()))).into()
}

pub async fn tenant_counts(tx: &Tx, tenant_id: Option<&str>) -> Result<Counts> {
    count(tx, "tenants", tenant_id, by_status(["active", "suspended", "closed"])).await
}

pub async fn budget_counts(tx: &Tx, tenant_id: Option<&str>) -> Result<BudgetCounts> {
    let mut conditions = by_status(["active", "frozen", "closed"]);
    conditions.push(("over_limit".into(), "is_over_limit = 1".into()));
    conditions.push(("with_debt".into(), "debt > 0".into()));
    conditions.extend(Unit::ALL.iter().map(|unit| (unit.to_string(), format!("unit = '{unit}'"))));
    let mut counts = count(tx, "budgets", tenant_id, conditions).await?;
    let by_unit = Unit::ALL.iter().filter_map(|unit| counts.remove_entry(unit.as_str()));
    Ok(BudgetCounts { by_unit: by_unit.filter(|(_, count)| *count > 0).collect(), counts })
}

pub async fn webhook_counts(tx: &Tx, tenant_id: Option<&str>) -> Result<Counts> {
    let mut conditions = by_status(["active", "disabled"]);
    conditions.push(("with_failures".into(), "consecutive_failures > 0".into()));
    count(tx, "subscriptions", tenant_id, conditions).await
}

pub fn most_over_limit(tx: &Tx, tenant_id: Option<&str>) -> Rows<Budget> {
    top_ten(tx, tenant_id, "is_over_limit = 1 ORDER BY debt DESC, scope, unit")
}

pub fn most_indebted(tx: &Tx, tenant_id: Option<&str>) -> Rows<Budget> {
    top_ten(tx, tenant_id, "debt > 0 ORDER BY debt DESC, scope, unit")
}

pub fn most_failing(tx: &Tx, tenant_id: Option<&str>) -> Rows<Subscription> {
    let rest = "consecutive_failures > 0 ORDER BY consecutive_failures DESC, subscription_id";
    top_ten(tx, tenant_id, rest)
}

fn top_ten<R: Record>(tx: &Tx, tenant_id: Option<&str>, rest: &str) -> Rows<R> {
    tx.query(&R::select(&format!("WHERE {OWNED} AND {rest} LIMIT 10")), params![tenant_id])
}
