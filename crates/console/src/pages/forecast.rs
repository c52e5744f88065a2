//! When each budget runs out, at its recent rate.

use std::slice;

use cyclesd_protocol::admin::*;
use cyclesd_protocol::{ALLOWANCE_SEGMENT, HOUR_MS, MINUTE_MS, Timestamp, Unit, parse_query};
use maud::{Markup, html};

use super::budgets::{self, Ledger};
use super::rates::{self, Rates};
use crate::api::Result;
use crate::session::Session;
use crate::ui::{Columns, Show, columns, show, time};

const MOST_SHOWN: usize = 6;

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
    fn at(session: &Session, ledger: BudgetLedger, rates: &Rates) -> Self {
        let per_hour = rates::of_ledger(session, rates, &ledger);
        let hours = ledger.remaining.amount.max(0) as f64 / per_hour as f64;
        let lasts_ms = (hours * HOUR_MS as f64) as i64;
        let renews_first = renewal(&ledger).is_some_and(|at| at.0 - session.now_ms <= lasts_ms);
        Self { ledger, per_hour, lasts_ms: (per_hour > 0 && !renews_first).then_some(lasts_ms) }
    }

    pub async fn of(session: &Session, ledger: BudgetLedger) -> Result<Self> {
        if !session.may(Permission::BalancesRead) {
            return Ok(Self::at(session, ledger, &Rates::new()));
        }
        // The levels of a scope are named as the query's parameters are.
        let levels = ledger.scope.split(ALLOWANCE_SEGMENT).next().unwrap_or_default();
        let subject = parse_query(&levels.replace(':', "=").replace('/', "&"))?;
        let mut rates = rates::of_scopes(session, &subject, ledger.unit).await?;
        rates::add_allowances(session, &mut rates, slice::from_ref(&ledger)).await?;
        Ok(Self::at(session, ledger, &rates))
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
                span.urgent[ms < 6 * HOUR_MS] {
                    @if ms < 2 * MINUTE_MS { "in moments" } @else { "in " (time::duration(ms)) }
                }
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
    let mut rates = rates::of_scopes(session, &session.in_view()?, unit).await?;
    ledgers.retain(|ledger| ledger.unit == unit);
    let mut busiest: Vec<_> = rates.iter().collect();
    busiest.sort_by_key(|(_, spent)| -**spent);
    for (scope, _) in busiest.into_iter().take(30) {
        if ledgers.iter().all(|ledger| *ledger.scope != **scope) {
            let found = budgets::find(session, scope, unit.as_str()).await?;
            ledgers.extend(found.filter(|ledger| ledger.status == BudgetStatus::Active));
        }
    }
    rates::add_allowances(session, &mut rates, &ledgers).await?;
    let mut forecasts: Vec<_> =
        ledgers.into_iter().map(|it| Forecast::at(session, it, &rates)).collect();
    forecasts.sort_by_key(|it| (it.lasts_ms.unwrap_or(i64::MAX), -it.per_hour));
    // Those that are empty already must not crowd out those that can still be saved.
    let (empty, others): (Vec<_>, Vec<_>) =
        forecasts.into_iter().partition(|it| it.ledger.remaining.amount <= 0);
    let shown_empty = if others.len() < 4 { MOST_SHOWN - others.len() } else { 2 };
    Ok(empty.into_iter().take(shown_empty).chain(others).take(MOST_SHOWN).collect())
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
