//! Storing what a batch of commands changed.

use cyclesd_ledger::{Changes, DirectEvent, Tokens};

use crate::record::record;
use crate::{
    Result, Tx, allowances, answers, budgets, evidence, holds, line_items, rate_windows,
    reservations, tenants,
};

record!(DirectEvent in "direct_events" {
    event_id, tenant_id, created_at_ms, idempotency_key, unit, actual, charged, scope_path,
    charged_scopes, client_time_ms, subject, action, metrics, metadata;
    tokens: Tokens { tokens_input, tokens_output }
});

pub fn write(tx: &Tx, changes: &Changes) -> Result<()> {
    changes.tenants.iter().try_for_each(|tenant| tenants::update(tx, tenant))?;
    changes.allowances.iter().try_for_each(|edition| allowances::put(tx, edition))?;
    allowances::count_ledgers(tx, &changes.ledger_counts)?;
    budgets::write(tx, changes)?;
    rate_windows::put(tx, &changes.windows)?;
    line_items::append(tx, &changes.line_items)?;
    reservations::update_lifecycle(tx, &changes.changed_reservations)?;
    tx.insert_many(&changes.new_reservations)?;
    holds::delete(tx, &changes.ended_holds)?;
    tx.insert_many(&changes.new_holds)?;
    tx.insert_many(&changes.direct_events)?;
    tx.insert_many(&changes.attachments)?;
    evidence::insert(tx, &changes.evidence)?;
    answers::insert(tx, &changes.answers)
}
