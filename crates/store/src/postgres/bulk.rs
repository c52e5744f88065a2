//! Writing many rows in one statement, whose parameters are an array for each column.
//!
//! An update or a delete looks up each row's `ctid`, because a join that was planned for a small
//! table would go on reading all of it. A row that another transaction updates meanwhile gets a new
//! `ctid` and is missed, so the rows are locked first, and counted afterwards.

use crate::tx::{Bulk, Verb, equations, numbered};

/// Whoever changes a row of these holds its tenant's lock, so batches are spared a statement.
const UNDER_TENANT_LOCK: [&str; 4] = ["budgets", "holds", "reservations", "tenants"];

/// What must run before [`write`], with the key's parameters. It cannot be part of that statement,
/// which would go on seeing the rows as they were before it waited.
pub(super) fn lock(bulk: &Bulk<'_>) -> Option<String> {
    let Bulk { verb, table, key, .. } = bulk;
    let needed = !matches!(verb, Verb::Insert(_)) && !UNDER_TENANT_LOCK.contains(table);
    needed.then(|| format!("SELECT count(*) FROM {}", found(bulk, key.len(), "FOR NO KEY UPDATE")))
}

pub(super) fn write(bulk: &Bulk<'_>) -> String {
    let Bulk { verb, table, key, columns } = bulk;
    let targets = || {
        let found = found(bulk, bulk.width(), "");
        format!("(SELECT * FROM {found}) given WHERE {table}.ctid = given.place")
    };
    let sql = match verb {
        Verb::Insert(on_conflict) => {
            let (columns, given) = (columns.join(", "), given(bulk.width()));
            format!("INSERT INTO {table} ({columns}) SELECT * FROM {given} {on_conflict}")
        }
        Verb::Update | Verb::UpdateRemaining => {
            let assignments = equations(columns, "given.p", key.len() + 1, ", ");
            format!("UPDATE {table} SET {assignments} FROM {}", targets())
        }
        Verb::Delete => format!("DELETE FROM {table} USING {}", targets()),
    };
    if !verb.needs_every_row() {
        return sql;
    }
    // COMMIT is already on its way, so the server must raise the error. Plain SQL does that with a
    // cast that cannot succeed, and the error quotes its text.
    format!(
        "WITH written AS ({sql} RETURNING 1)
         SELECT CAST('{}: ' || count(*) || ' of ' || cardinality($1) AS BIGINT)
         FROM written HAVING count(*) <> cardinality($1)",
        bulk.miscount()
    )
}

/// The first `width` parameters, and the `place` of the row that each key finds.
fn found(bulk: &Bulk<'_>, width: usize, locking: &str) -> String {
    let (table, matching) = (bulk.table, equations(bulk.key, "given.p", 1, " AND "));
    let lookup = format!("SELECT ctid AS place FROM {table} WHERE {matching} OFFSET 0 {locking}");
    format!("{}, LATERAL ({lookup}) found", given(width))
}

/// A table of `columns` array parameters side by side, named `given(p1, p2, …)`.
pub(super) fn given(columns: usize) -> String {
    format!("unnest({}) AS given({})", numbered("$", columns), numbered("p", columns))
}
