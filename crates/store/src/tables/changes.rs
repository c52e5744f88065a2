//! Storing what a batch of commands changed.

use cyclesd_ledger::{Changes, DirectEvent, Tokens};

use crate::record::record;
use crate::{Result, Tx, allowances, answers, budgets, holds, rate_windows, reservations, usage};

record!(DirectEvent in "direct_events" {
    event_id, tenant_id, created_at_ms, idempotency_key, unit, actual, charged, scope_path,
    charged_scopes, client_time_ms, subject, action, metrics, metadata;
    tokens: Tokens { tokens_input, tokens_output }
});

pub fn write(tx: &Tx, changes: &Changes) -> Result<()> {
    budgets::update_spend(tx, &changes.budgets)?;
    budgets::update(tx, &changes.restated_budgets)?;
    tx.insert_many(&changes.new_budgets)?;
    budgets::delete(tx, &changes.dropped_budgets)?;
    allowances::count_ledgers(tx, &changes.new_budgets, 1)?;
    allowances::count_ledgers(tx, &changes.dropped_budgets, -1)?;
    rate_windows::put(tx, &changes.windows)?;
    usage::add(tx, &changes.usage)?;
    reservations::update_lifecycle(tx, &changes.changed_reservations)?;
    tx.insert_many(&changes.new_reservations)?;
    holds::delete(tx, &changes.ended_holds)?;
    tx.insert_many(&changes.new_holds)?;
    tx.insert_many(&changes.direct_events)?;
    tx.insert_many(&changes.attachments)?;
    answers::insert(tx, &changes.answers)
}
