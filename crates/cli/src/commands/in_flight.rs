//! The calls that have reserved and not yet settled, for commands that would affect them.

use anyhow::Result;
use serde_json::{Value, json};

use super::reservation;
use crate::session::Session;
use crate::view::totals;

const MOST_COUNTED: usize = 1_000;
const NONE: &str = "No calls are in flight.";

/// A sentence about the holds on some ledgers.
pub fn held_at(ledgers: &[Value], fate: &str) -> String {
    if ledgers.iter().all(|ledger| ledger["reserved"]["amount"] == 0) {
        return NONE.into();
    }
    format!("Calls in flight hold {}. {fate}", total_reserved(ledgers))
}

fn total_reserved(holders: &[Value]) -> String {
    totals(holders.iter().map(|holder| holder["reserved"].clone()))
}

pub struct InFlight(Result<Vec<Value>>);

impl InFlight {
    /// `subject` names a tenant, and any levels below it.
    pub async fn of(session: &Session, subject: Value) -> Self {
        let active = session.runtime.get(reservation::PATH).query(json!({"status": "ACTIVE"}));
        Self(active.query(subject).first(MOST_COUNTED, "reservations").await)
    }

    /// A sentence. An emergency stop must not fail because only the admin port is in reach.
    pub fn facing(self, fate: &str) -> String {
        match self.0 {
            Ok(calls) if calls.is_empty() => NONE.into(),
            Ok(calls) => {
                let (count, held) = (calls.len(), total_reserved(&calls));
                let or_more = if count == MOST_COUNTED { " or more" } else { "" };
                format!("Calls in flight: {count}{or_more}, holding {held}. {fate}")
            }
            Err(error) => format!("Calls in flight could not be counted: {error}."),
        }
    }
}
