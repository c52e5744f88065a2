use cyclesd_ledger::Window;

use crate::record::{Record, record};
use crate::{Result, Rows, ToValue, Tx};

record!(Window in "rate_windows" { tenant_id, scope, ends_at_ms, slices });

/// The windows of each `(tenant, scope)`.
pub fn at_scopes<'a>(
    tx: &Tx,
    scopes: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Rows<Window> {
    let keys = scopes.into_iter().map(|(tenant, scope)| [tenant.to_value(), scope.to_value()]);
    tx.query_each(&Window::select("WHERE tenant_id = ?1 AND scope = ?2"), keys)
}

pub(crate) fn put(tx: &Tx, windows: &[Window]) -> Result<()> {
    let clause = "ON CONFLICT (tenant_id, scope) DO UPDATE SET ends_at_ms = excluded.ends_at_ms,
                  slices = excluded.slices";
    tx.upsert_many(clause, windows)
}
