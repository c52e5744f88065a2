//! How fast budgets are being spent, and when each runs out at that rate.

use std::collections::BTreeMap;

use cyclesd_protocol::admin::*;
use cyclesd_protocol::{
    ALLOWANCE_SEGMENT, HOUR_MS, Level, MINUTE_MS, ScopePath, SubjectQuery, Timestamp, Unit,
    parse_query,
};
use maud::{Markup, html};

use super::budgets::{self, Ledger};
use super::spend::{self, Spend, capped};
use crate::api::Result;
use crate::session::Session;
use crate::ui::{Columns, Show, columns, show, time};

const MOST_PATHS: usize = 1_000;

/// Totals are hourly, so "recent" is this hour and the one before.
pub(super) fn recent_from_ms(session: &Session) -> i64 {
    spend::hours_ago(session, 1)
}

pub(super) fn per_hour(spent: i64, elapsed_ms: i64) -> i64 {
    (spent as f64 * HOUR_MS as f64 / elapsed_ms.max(MINUTE_MS) as f64) as i64
}

/// What has been spent lately at and below each scope.
struct Pace {
    from_ms: i64,
    now_ms: i64,
    spent: BTreeMap<String, i64>,
}

impl Pace {
    /// Of the calls that `subject` admits.
    async fn recent(session: &Session, subject: SubjectQuery, unit: Unit) -> Result<Self> {
        let (from_ms, now_ms) = (recent_from_ms(session), session.now_ms);
        let recent = Spend { session, subject, unit, from_ms, to_ms: now_ms + 1 };
        let levels = &Grouping::ALL[..Level::ALL.len()];
        let paths = recent.top(levels, MOST_PATHS).await?;
        let mut spent = totals_by_scope(&paths);
        if paths.len() == MOST_PATHS {
            spent.extend(totals_by_scope(&recent.top(&[Grouping::Tenant], MOST_PATHS).await?));
        }
        Ok(Self { from_ms, now_ms, spent })
    }

    fn forecast(&self, ledger: BudgetLedger) -> Forecast {
        let (created_ms, spent) = (ledger.created_at.0, ledger.spent.amount);
        let lately = self.spent.get(&*ledger.scope).copied().unwrap_or_default();
        let (spent, since_ms) = match ledger.scope.allowance() {
            // Usage does not say which allowances a call matched, but the period's own spend does.
            Some(_) => (spent, created_ms.max(ledger.period_start.map_or(0, |at| at.0))),
            None if created_ms > self.from_ms => (lately.min(spent), created_ms),
            None => (lately, self.from_ms),
        };
        let per_hour = per_hour(spent, self.now_ms - since_ms);
        let hours = ledger.remaining.amount.max(0) as f64 / per_hour as f64;
        let lasts_ms = (hours * HOUR_MS as f64) as i64;
        let renews_first = renewal(&ledger).is_some_and(|at| at.0 - self.now_ms <= lasts_ms);
        Forecast { ledger, per_hour, lasts_ms: (per_hour > 0 && !renews_first).then_some(lasts_ms) }
    }
}

fn totals_by_scope(rows: &[UsageTotal]) -> BTreeMap<String, i64> {
    let mut totals = BTreeMap::<String, i64>::new();
    for row in rows {
        let named = row.groups.iter().filter_map(|(by, it)| Some(format!("{by}:{}", it.as_ref()?)));
        for scope in ScopePath::from_stored(&named.collect::<Vec<_>>().join("/")).lineage() {
            let total = totals.entry(scope.into()).or_default();
            *total = total.saturating_add(capped(row.charged));
        }
    }
    totals
}

/// Only an allowance refills at the end of its period.
fn renewal(ledger: &BudgetLedger) -> Option<Timestamp> {
    ledger.scope.allowance().and(ledger.period_end)
}

pub(super) struct Forecast {
    pub ledger: BudgetLedger,
    per_hour: i64,
    /// How long until it is empty, unless it is idle or renews first.
    pub lasts_ms: Option<i64>,
}

impl Forecast {
    pub async fn of(session: &Session, ledger: BudgetLedger) -> Result<Self> {
        if !session.may(Permission::BalancesRead) {
            return Ok(Self { ledger, per_hour: 0, lasts_ms: None });
        }
        // The levels of a scope are named as the query's parameters are.
        let levels = ledger.scope.split(ALLOWANCE_SEGMENT).next().unwrap_or_default();
        let subject = parse_query(&levels.replace(':', "=").replace('/', "&"))?;
        Ok(Pace::recent(session, subject, ledger.unit).await?.forecast(ledger))
    }

    pub fn rate(&self) -> Markup {
        html! { @if self.per_hour > 0 { (show::sum(self.ledger.unit, self.per_hour)) " an hour" } }
    }

    pub fn outlook(&self) -> Markup {
        let BudgetLedger { status, remaining, .. } = self.ledger;
        html! {
            @if status != BudgetStatus::Active { span.muted { (show::in_words(status.as_str())) } }
            @else if remaining.amount <= 0 { span.urgent { "Empty" } }
            @else if let Some(ms) = self.lasts_ms {
                span.urgent[ms < 6 * HOUR_MS] { "in " (time::duration(ms)) }
            }
            @else if self.per_hour > 0 { span.muted { "Renews first" } }
            @else { span.muted { "Idle" } }
        }
    }
}

/// The fullest ledgers, in every unit.
pub(super) async fn fullest(session: &Session) -> Result<Vec<BudgetLedger>> {
    if !session.may(Permission::BudgetsRead) && !session.may(Permission::BalancesRead) {
        return Ok(Vec::new());
    }
    let active = BudgetFilter { status: Some(BudgetStatus::Active), ..session.in_view()? };
    Ok(budgets::source(session, &active, &Sort::default()).first(100).await?)
}

/// Those that run out first, among `ledgers` and the ledgers of the busiest scopes.
pub(super) async fn next_to_run_out(
    session: &Session,
    unit: Unit,
    mut ledgers: Vec<BudgetLedger>,
) -> Result<Vec<Forecast>> {
    let pace = Pace::recent(session, session.in_view()?, unit).await?;
    ledgers.retain(|ledger| ledger.unit == unit);
    let mut busiest: Vec<_> = pace.spent.iter().collect();
    busiest.sort_by_key(|(_, spent)| -**spent);
    for (scope, _) in busiest.into_iter().take(30) {
        if ledgers.iter().all(|ledger| *ledger.scope != **scope) {
            let found = budgets::find(session, scope, unit.as_str()).await?;
            ledgers.extend(found.filter(|ledger| ledger.status == BudgetStatus::Active));
        }
    }
    let mut forecasts: Vec<_> = ledgers.into_iter().map(|it| pace.forecast(it)).collect();
    forecasts.sort_by_key(|it| (it.lasts_ms.unwrap_or(i64::MAX), -it.per_hour));
    // Those that are empty already must not crowd out those that can still be saved.
    let (empty, others): (Vec<_>, Vec<_>) =
        forecasts.into_iter().partition(|it| it.ledger.remaining.amount <= 0);
    let shown_empty = if others.len() < 4 { 6 - others.len() } else { 2 };
    Ok(empty.into_iter().take(shown_empty).chain(others).take(6).collect())
}

pub(super) const COLUMNS: Columns<Forecast> = columns! { |session, it: Forecast|
    "Budget".wide() => Ledger::of(&it.ledger).link();
    "Utilization" => budgets::utilization(&it.ledger);
    "Remaining".numeric() => show::noted(it.ledger.remaining.show(session), it.rate());
    "Runs out" => html! {
        (it.outlook())
        @if let Some(at) = renewal(&it.ledger) { small { "renews " (at.show(session)) } }
    };
    "Actions".buttons() => budgets::fund_button(session, &it.ledger);
};
