//! How fast budgets are being spent, and when each runs out at that rate.

use std::collections::BTreeMap;

use cyclesd_protocol::admin::Permission;
use cyclesd_protocol::{HOUR_MS, Level, MINUTE_MS, ScopePath, Unit};
use maud::{Markup, html};
use serde_json::Value;

use super::budgets::{self, Ledger};
use super::spend::{self, Spend};
use crate::api::Result;
use crate::json::Members;
use crate::link::link;
use crate::session::Session;
use crate::ui::{Cell, Column, column, show, time};

const MOST_PATHS: usize = 1_000;

/// Totals are hourly, so "recent" is this hour and the one before.
pub(super) fn recent_from_ms(session: &Session) -> i64 {
    spend::hours_ago(session, 1)
}

pub(super) fn per_hour(spent: i64, elapsed_ms: i64) -> i64 {
    (spent as f64 * HOUR_MS as f64 / elapsed_ms.max(MINUTE_MS) as f64) as i64
}

/// What has been spent lately at and below each scope.
pub(super) struct Pace {
    from_ms: i64,
    now_ms: i64,
    spent: BTreeMap<String, i64>,
}

impl Pace {
    /// Of the calls under `scope`, or of all if it is empty.
    pub async fn recent(session: &Session, scope: &str, unit: Unit) -> Result<Self> {
        let levels = scope.split('/').filter_map(|segment| segment.split_once(':'));
        let levels: Vec<_> =
            levels.take_while(|(level, _)| level.parse::<Level>().is_ok()).collect();
        let (from_ms, now_ms) = (recent_from_ms(session), session.now_ms);
        let recent = Spend::between(session, &link(spend::API, &levels), unit, from_ms, now_ms + 1);
        let all_levels = Level::ALL.iter().map(|it| it.as_str()).collect::<Vec<_>>().join(",");
        let paths = recent.top(&all_levels, MOST_PATHS).await?;
        let mut spent = totals_by_scope(&paths);
        if paths.len() == MOST_PATHS {
            spent.extend(totals_by_scope(&recent.top("tenant", MOST_PATHS).await?));
        }
        Ok(Self { from_ms, now_ms, spent })
    }

    /// Adds `per_hour` and, if it is being spent, `lasts_ms`.
    pub fn annotate(&self, ledger: &mut Value) {
        let created_ms = ledger.ms("created_at").unwrap_or_default();
        let lately = self.spent.get(ledger.text("scope")).copied().unwrap_or_default();
        let (spent, since_ms) = match Ledger(ledger).allowance() {
            // Usage does not say which allowances a call matched, but the period's own spend does.
            Some(_) => {
                (ledger.int("spent"), created_ms.max(ledger.ms("period_start").unwrap_or(0)))
            }
            None if created_ms > self.from_ms => (lately.min(ledger.int("spent")), created_ms),
            None => (lately, self.from_ms),
        };
        let rate = per_hour(spent, self.now_ms - since_ms);
        ledger["per_hour"] = rate.into();
        if rate > 0 {
            let hours = ledger.int("remaining").max(0) as f64 / rate as f64;
            ledger["lasts_ms"] = ((hours * HOUR_MS as f64) as i64).into();
        }
    }
}

fn totals_by_scope(rows: &[Value]) -> BTreeMap<String, i64> {
    let mut totals = BTreeMap::<String, i64>::new();
    for row in rows {
        let named =
            Level::ALL.iter().filter_map(|it| Some(format!("{it}:{}", row[it.as_str()].as_str()?)));
        for scope in ScopePath::from_stored(&named.collect::<Vec<_>>().join("/")).lineage() {
            let total = totals.entry(scope.into()).or_default();
            *total = total.saturating_add(row.int("charged"));
        }
    }
    totals
}

/// Only an allowance refills at the end of its period.
fn renewal_ms(ledger: &Value) -> Option<i64> {
    Ledger(ledger).allowance().and(ledger.ms("period_end"))
}

/// How long until it is empty, unless it is idle or renews first.
pub(super) fn runs_out_in_ms(ledger: &Value, now_ms: i64) -> Option<i64> {
    let lasts_ms = ledger["lasts_ms"].as_i64()?;
    renewal_ms(ledger).is_none_or(|at| lasts_ms < at - now_ms).then_some(lasts_ms)
}

/// The fullest ledgers, in every unit.
pub(super) async fn fullest(session: &Session) -> Result<Vec<Value>> {
    if !session.may(Permission::BudgetsRead) && !session.may(Permission::BalancesRead) {
        return Ok(Vec::new());
    }
    session.api.items(&budgets::source(session), &[("status", "ACTIVE"), ("limit", "100")]).await
}

/// Those that run out first, among `ledgers` and the ledgers of the busiest scopes.
pub(super) async fn next_to_run_out(
    session: &Session,
    unit: Unit,
    mut ledgers: Vec<Value>,
) -> Result<Vec<Value>> {
    let tenant =
        Some(session.tenant()).filter(|it| !it.is_empty()).map(|it| format!("tenant:{it}"));
    let pace = Pace::recent(session, &tenant.unwrap_or_default(), unit).await?;
    ledgers.retain(|ledger| ledger.unit() == Some(unit));
    let mut busiest: Vec<_> = pace.spent.iter().collect();
    busiest.sort_by_key(|(_, spent)| -**spent);
    for (scope, _) in busiest.into_iter().take(30) {
        if ledgers.iter().all(|ledger| ledger["scope"] != *scope) {
            let found = budgets::find(session, scope, unit.as_str()).await?;
            ledgers.extend(found.filter(|ledger| ledger["status"] == "ACTIVE"));
        }
    }
    ledgers.iter_mut().for_each(|ledger| pace.annotate(ledger));
    ledgers.sort_by_key(|it| {
        (runs_out_in_ms(it, session.now_ms).unwrap_or(i64::MAX), -it.int("per_hour"))
    });
    // Those that are empty already must not crowd out those that can still be saved.
    let (empty, others): (Vec<_>, Vec<_>) =
        ledgers.into_iter().partition(|it| it.int("remaining") <= 0);
    let shown_empty = if others.len() < 4 { 6 - others.len() } else { 2 };
    Ok(empty.into_iter().take(shown_empty).chain(others).take(6).collect())
}

pub(super) fn rate(cell: Cell<'_>) -> Markup {
    html! {
        @if cell.row.int("per_hour") > 0 { (show::amount(cell.member("per_hour"))) " an hour" }
    }
}

pub(super) fn outlook(Cell { session, row, .. }: Cell<'_>) -> Markup {
    html! {
        @if row["status"] != "ACTIVE" { span.muted { (show::in_words(row.text("status"))) } }
        @else if row.int("remaining") <= 0 { span.urgent { "Empty" } }
        @else if let Some(ms) = runs_out_in_ms(row, session.now_ms) {
            span.urgent[ms < 6 * HOUR_MS] { "in " (time::duration(ms)) }
        }
        @else if row.int("per_hour") > 0 { span.muted { "Renews first" } }
        @else { span.muted { "Idle" } }
    }
}

fn outlook_and_renewal(cell: Cell<'_>) -> Markup {
    html! {
        (outlook(cell))
        @if let Some(at) = renewal_ms(cell.row) {
            small { "renews " (time::relative(at, cell.session.now_ms)) }
        }
    }
}

pub(super) const COLUMNS: &[Column] = &[
    column("Budget", "scope", budgets::scope_link).wide(),
    column("Utilization", "spent", budgets::utilization),
    column("Remaining", "remaining", |it| html! { (show::amount(it)) small { (rate(it)) } })
        .numeric(),
    column("Runs out", "", outlook_and_renewal),
    Column::buttons(budgets::fund_button),
];
