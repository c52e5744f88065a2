//! Storing what a batch of commands changed.

use cyclesd_ledger::{Changes, DirectEvent};

use crate::record::record;
use crate::{Result, Tx, answers, budgets, holds, reservations};

record!(DirectEvent in "direct_events" {
    event_id, tenant_id, created_at_ms, idempotency_key, unit, actual, charged, scope_path,
    charged_scopes, client_time_ms, subject, action, metrics, metadata,
});

pub fn write(tx: &Tx, changes: &Changes) -> Result<()> {
    budgets::update_spend(tx, &changes.budgets)?;
    reservations::update_lifecycle(tx, &changes.changed_reservations)?;
    tx.insert_many(&changes.new_reservations)?;
    holds::delete(tx, &changes.ended_holds)?;
    tx.insert_many(&changes.new_holds)?;
    tx.insert_many(&changes.direct_events)?;
    tx.insert_many(&changes.attachments)?;
    tx.insert_many(&changes.envelopes)?;
    answers::insert(tx, &changes.answers)
}
