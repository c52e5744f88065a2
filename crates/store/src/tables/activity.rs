//! Per-minute counts, from which spikes and anomalies are found.

use cyclesd_protocol::admin::{EventType, TenantId};
use cyclesd_protocol::{ScopePath, Unit};

use crate::record::record;
use crate::{FromRow, Result, Row, Rows, Tx, params};

/// One thing that is watched, named by the event that it can set off.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Series {
    pub tenant_id: TenantId,
    pub event_type: EventType,
    pub scope: Option<ScopePath>,
    pub unit: Option<Unit>,
}

#[derive(Clone, Debug)]
pub struct Count {
    pub minute: i64,
    /// For a rate, `hits` of `total` went wrong. For a ledger, `hits` is what was spent.
    pub hits: f64,
    pub total: f64,
    pub series: Series,
}

record!(Count in "activity" { minute, hits, total; series: Series { tenant_id, event_type, scope, unit } });

pub fn insert(tx: &Tx, counts: &[Count]) -> Result<()> {
    tx.insert_many(counts)
}

/// A series over one window, and over the baseline just before it.
#[derive(Clone, Debug)]
pub struct Sums {
    pub series: Series,
    pub hits: f64,
    pub total: f64,
    pub baseline_hits: f64,
    /// The minutes from the baseline's first count to the window's start.
    pub baseline_minutes: i64,
}

impl FromRow for Sums {
    fn from_row(row: &mut Row<'_>) -> Result<Self> {
        Ok(Self {
            series: Series {
                tenant_id: row.read("activity.tenant_id")?,
                event_type: row.read("activity.event_type")?,
                scope: row.read("activity.scope")?,
                unit: row.read("activity.unit")?,
            },
            hits: row.read("activity.hits")?,
            total: row.read("activity.total")?,
            baseline_hits: row.read::<Option<_>>("activity.hits")?.unwrap_or(0.0),
            baseline_minutes: row.read("activity.minute")?,
        })
    }
}

/// The series that had hits in `window`, of one tenant or of all.
pub fn sums(
    tx: &Tx,
    tenant_id: Option<&TenantId>,
    baseline_start: i64,
    window: std::ops::RangeInclusive<i64>,
) -> Rows<Sums> {
    let sql = "SELECT tenant_id, event_type, scope, unit,
                      sum(hits) FILTER (WHERE minute >= ?2), sum(total) FILTER (WHERE minute >= ?2),
                      sum(hits) FILTER (WHERE minute < ?2), ?2 - min(minute)
               FROM activity WHERE minute >= ?1 AND minute <= ?3 AND tenant_id = coalesce(?4, tenant_id)
               GROUP BY tenant_id, event_type, scope, unit
               HAVING sum(hits) FILTER (WHERE minute >= ?2) > 0";
    tx.query(sql, params![baseline_start, window.start(), window.end(), tenant_id])
}
