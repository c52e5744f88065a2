//! The line items behind the usage totals, read from the reservations and direct events themselves.

use std::ops::Range;

use cyclesd_protocol::admin::{Charge, ChargeKind};
use cyclesd_protocol::{Page, PageRequest, RawJson, SortDirection};
use uuid::Uuid;

use crate::list::{List, SortKey};
use crate::record::{Field, Record};
use crate::reports::{self, Selection};
use crate::usage::ActionNames;
use crate::{FromRow, Result, Row, Tx};

impl Record for Charge {
    /// Without the cast the halves' types differ, and SQLite sorts them instead of merging indexes.
    const TABLE: &str = "(
        SELECT tenant_id, created_at_ms, reservation_id AS id, 0 AS direct, unit, scope_path, action,
               CAST(CASE WHEN charged IS NULL THEN refused_at_ms ELSE finished_at_ms END AS BIGINT)
                   AS at_ms,
               actual, refused_cost, charged, tokens_input, tokens_output
        FROM reservations
        UNION ALL
        SELECT tenant_id, created_at_ms, event_id, 1, unit, scope_path, action, created_at_ms,
               actual, actual, charged, tokens_input, tokens_output
        FROM direct_events) charges";
    const FIELDS: &[Field<Self>] = &[];
    #[rustfmt::skip]
    const COLUMNS: &[&str] = &[
        "action", "CAST(direct AS BIGINT)", "actual", "refused_cost", "charged", "at_ms", "id",
        "tenant_id", "scope_path", "unit", "tokens_input", "tokens_output",
    ];
}

impl FromRow for Charge {
    fn from_row(row: &mut Row<'_>) -> Result<Self> {
        const NAME: &str = "charge";
        let (action, direct): (RawJson, bool) = (row.read(NAME)?, row.read(NAME)?);
        let [actual, refused, charged]: [Option<i64>; 3] =
            [row.read(NAME)?, row.read(NAME)?, row.read(NAME)?];
        let ActionNames { kind, name } = ActionNames::of(&action)?;
        Ok(Self {
            timestamp: row.read(NAME)?,
            id: row.read(NAME)?,
            kind: match charged {
                _ if direct => ChargeKind::Event,
                Some(_) => ChargeKind::Commit,
                None => ChargeKind::RefusedCommit,
            },
            tenant: row.read(NAME)?,
            scope_path: row.read(NAME)?,
            action_kind: kind.into(),
            action_name: name.into(),
            unit: row.read(NAME)?,
            charged: charged.unwrap_or(0),
            uncharged: actual.max(refused).unwrap_or(0) - charged.unwrap_or(0),
            tokens_input: row.read(NAME)?,
            tokens_output: row.read(NAME)?,
        })
    }
}

/// For each tenant, the latest reservation or event first.
pub async fn list(
    tx: &Tx,
    selection: &Selection,
    hours: &Range<i64>,
    page: &PageRequest,
) -> Result<Page<Charge>> {
    // History is indexed by when a reservation was made, and the totals know how early that can be.
    let Some(earliest_ms) = reports::earliest_ms(tx, selection, hours).await? else {
        return Ok(Page { items: Vec::new(), next_cursor: None });
    };
    let mut list = List::as_of(cyclesd_protocol::Timestamp(earliest_ms));
    list.require("created_at_ms >= ?1")
        .filter("at_ms >= ?", hours.start)
        .filter("at_ms < ? AND created_at_ms < ?", hours.end)
        .filter_if("tenant_id = ?", selection.tenant_id.as_ref())
        .filter_if("unit = ?", selection.unit)
        .within("scope_path", &selection.filters[0])
        .within("scope_path", &selection.filters[1]);
    let tenant = selection.tenant_id.is_none().then_some(SortKey::of::<str>("tenant_id"));
    let order = [SortKey::of::<i64>("created_at_ms"), SortKey::of::<Uuid>("id")];
    list.page(tx, tenant.into_iter().chain(order), SortDirection::Descending, page).await
}
