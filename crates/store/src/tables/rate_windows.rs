use cyclesd_ledger::RateWindow;

use crate::record::{Record, record};
use crate::{Result, Rows, ToValue, Tx};

record!(RateWindow in "rate_windows" { tenant_id, scope, ends_at_ms, reserves, commits });

/// The windows of each `(tenant, scope)`.
pub fn at_scopes<'a>(
    tx: &Tx,
    scopes: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Rows<RateWindow> {
    let keys = scopes.into_iter().map(|(tenant, scope)| [tenant.to_value(), scope.to_value()]);
    tx.query_each(&RateWindow::select("WHERE tenant_id = ?1 AND scope = ?2"), keys)
}

pub(crate) fn put(tx: &Tx, windows: &[RateWindow]) -> Result<()> {
    let clause = "ON CONFLICT (tenant_id, scope) DO UPDATE SET ends_at_ms = excluded.ends_at_ms,
                  reserves = excluded.reserves, commits = excluded.commits";
    tx.upsert_many(clause, windows)
}
