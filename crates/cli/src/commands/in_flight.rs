//! The calls that have reserved and not yet settled, for commands that would affect them.

use cyclesd_protocol::admin::BudgetLedger;
use cyclesd_protocol::{ReservationQuery, ReservationStatus, SubjectQuery};

use crate::input::term;
use crate::session::Session;
use crate::view::totals;

const MOST_COUNTED: usize = 1_000;
const NONE: &str = "No calls are in flight.";

/// A sentence about the holds on some ledgers.
pub fn held_at(ledgers: &[BudgetLedger], fate: &str) -> String {
    if ledgers.iter().all(|ledger| ledger.reserved.amount == 0) {
        return NONE.into();
    }
    format!("Calls in flight hold {}. {fate}", totals(ledgers.iter().map(|it| it.reserved)))
}

/// A sentence. An emergency stop must not fail because only the admin port is in reach.
pub async fn of(session: &Session, tenant: &str, agent: Option<&str>, fate: &str) -> String {
    let subject =
        SubjectQuery { tenant: term(tenant), agent: agent.and_then(term), ..Default::default() };
    let active = ReservationQuery { status: Some(ReservationStatus::Active), ..Default::default() };
    match session.api.reservations(&subject, &active).first(MOST_COUNTED).await {
        Ok(calls) if calls.is_empty() => NONE.into(),
        Ok(calls) => {
            let (count, held) = (calls.len(), totals(calls.iter().map(|it| it.reserved)));
            let or_more = if count == MOST_COUNTED { " or more" } else { "" };
            format!("Calls in flight: {count}{or_more}, holding {held}. {fate}")
        }
        Err(error) => format!("Calls in flight could not be counted: {error}."),
    }
}
