//! How fast budgets are being spent.

use std::collections::BTreeMap;

use cyclesd_protocol::admin::*;
use cyclesd_protocol::{HOUR_MS, Int, Level, ScopePath, SubjectQuery, Timestamp, Unit, fold_case};

use super::allowances;
use super::spend::capped;
use crate::api::Result;
use crate::session::Session;

const MOST_PATHS: usize = 1_000;
const MOST_ALLOWANCES_READ: usize = 20;

/// The cost of the last hour, by scope.
pub(super) type Rates = BTreeMap<String, i64>;

/// Groups that spent lately, each with a part of its rate. Every rate in the console is the cost of
/// the last hour, and none is scaled up from a shorter time, which would make a torrent of a first
/// call. Totals are kept by the clock's hour, so the hour before counts for the share that is in it.
async fn last_hour(
    session: &Session,
    subject: &SubjectQuery,
    unit: Unit,
    by: &[Grouping],
) -> Result<Vec<(UsageTotal, i64)>> {
    let (start_ms, gone_ms) = (session.now_ms / HOUR_MS * HOUR_MS, session.now_ms % HOUR_MS);
    let [from, to] = [start_ms - HOUR_MS, start_ms + HOUR_MS].map(|ms| Some(Timestamp(ms)));
    let spend = SpendQuery { unit: Some(unit), from, to, ..Default::default() };
    let (group_by, top) = (Some(GroupBy(by.into())), Int::new(MOST_PATHS as i64));
    let report = ReportQuery { bucket: Some(Bucket::Hour), group_by, top, time_zone: None };
    let rate = |row: UsageTotal| {
        let counted_ms = if row.bucket == from { HOUR_MS - gone_ms } else { HOUR_MS };
        let rate = capped(row.cost() * i128::from(counted_ms) / i128::from(HOUR_MS));
        (row, rate)
    };
    Ok(session.api.usage(subject, &spend, &report).await?.rows.into_iter().map(rate).collect())
}

/// Of all that is in view.
pub(super) async fn overall(session: &Session, unit: Unit) -> Result<i64> {
    let parts = last_hour(session, &session.in_view()?, unit, &[Grouping::Unit]).await?;
    Ok(parts.iter().fold(0, |sum, (_, rate)| rate.saturating_add(sum)))
}

/// At and below each scope.
pub(super) async fn of_scopes(
    session: &Session,
    subject: &SubjectQuery,
    unit: Unit,
) -> Result<Rates> {
    let paths = last_hour(session, subject, unit, &Grouping::ALL[..Level::ALL.len()]).await?;
    let mut rates = by_scope(&paths);
    if paths.len() >= MOST_PATHS {
        rates.extend(by_scope(&last_hour(session, subject, unit, &[Grouping::Tenant]).await?));
    }
    Ok(rates)
}

fn by_scope(parts: &[(UsageTotal, i64)]) -> Rates {
    let mut rates = Rates::new();
    for (row, rate) in parts {
        let named = row.groups.iter().filter_map(|(by, it)| Some(format!("{by}:{}", it.as_ref()?)));
        for scope in ScopePath::from_stored(&named.collect::<Vec<_>>().join("/")).lineage() {
            add(&mut rates, scope.into(), *rate);
        }
    }
    rates
}

fn add(rates: &mut Rates, scope: String, rate: i64) {
    let sum = rates.entry(scope).or_default();
    *sum = sum.saturating_add(rate);
}

/// The scope above all the ledgers of this ledger's allowance.
fn allowance_root(scope: &ScopePath) -> Option<&str> {
    scope.allowance().and(scope.lineage().nth(1))
}

fn lacks_allowance(rates: &Rates, scope: &ScopePath) -> bool {
    let is_tenant_busy = scope.lineage().take(1).any(|tenant| rates.contains_key(tenant));
    is_tenant_busy && allowance_root(scope).is_some_and(|root| !rates.contains_key(root))
}

/// Usage does not say which allowances a call matched, so this sorts it by their rules.
pub(super) async fn add_allowances(
    session: &Session,
    rates: &mut Rates,
    ledgers: &[BudgetLedger],
) -> Result<()> {
    let mut reads_left = if allowances::may_read(session) { MOST_ALLOWANCES_READ } else { 0 };
    for BudgetLedger { tenant_id, scope, unit, .. } in ledgers {
        let Some((root, name)) = allowance_root(scope).zip(scope.allowance()) else { continue };
        if reads_left == 0 || !lacks_allowance(rates, scope) {
            continue;
        }
        reads_left -= 1;
        let Some(Allowance { rule, .. }) = session.api.allowance(tenant_id, name).find().await?
        else {
            continue;
        };
        let fields = rule.per.iter().chain(rule.conditions.keys()).cloned().map(Grouping::from);
        let by: Vec<_> = fields.chain([Grouping::Tenant]).collect();
        let subject = SubjectQuery { tenant: tenant_id.parse().ok(), ..Default::default() };
        rates.insert(root.into(), 0);
        for (row, rate) in last_hour(session, &subject, *unit, &by).await? {
            let value = |field: &Field| {
                row.groups.get(&field.clone().into()).and_then(Option::as_deref).unwrap_or("")
            };
            if rule.conditions.iter().all(|(field, it)| fold_case(value(field)).eq(fold_case(it))) {
                let mut scope = root.to_owned();
                rule.per.iter().for_each(|field| field.push_segment(&mut scope, value(field)));
                add(rates, scope, rate);
            }
        }
    }
    Ok(())
}

pub(super) fn of_ledger(session: &Session, rates: &Rates, ledger: &BudgetLedger) -> i64 {
    if !lacks_allowance(rates, &ledger.scope) {
        return rates.get(&*ledger.scope).copied().unwrap_or_default();
    }
    // Without its allowance's rule, the average of its period has to do.
    let since_ms = ledger.created_at.0.max(ledger.period_start.map_or(0, |at| at.0));
    let hours = (session.now_ms - since_ms).max(HOUR_MS) as f64 / HOUR_MS as f64;
    (ledger.spent.amount as f64 / hours) as i64
}
