//! The rows from which a ledger's `reserved` can be worked out again.

use cyclesd_ledger::Budget;
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{ScopePath, Unit};
use uuid::Uuid;

use crate::record::Record;
use crate::reservations::HELD_SCOPES;
use crate::{FromRow, Result, Row, Tx};

const HOLD_OF_RESERVATION: &str =
    "h.tenant_id = r.tenant_id AND h.reservation_id = r.reservation_id
     AND h.lapses_at_ms = r.expires_at_ms + r.grace_period_ms AND r.status = 'ACTIVE'";

/// What an active reservation holds.
pub struct Claim {
    pub tenant_id: TenantId,
    pub unit: Unit,
    pub estimate: i64,
    pub held_scopes: Vec<ScopePath>,
    /// Whether a sweep will find it when it lapses.
    pub can_expire: bool,
}

impl FromRow for Claim {
    fn from_row(row: &mut Row<'_>) -> Result<Self> {
        Ok(Self {
            tenant_id: row.read("reservations.tenant_id")?,
            unit: row.read("reservations.unit")?,
            estimate: row.read("reservations.estimate")?,
            held_scopes: row.read("reservations.held_scopes")?,
            can_expire: row.read::<Option<bool>>("holds.set_aside")? == Some(false),
        })
    }
}

pub async fn each_claim(tx: &Tx, visit: impl FnMut((Uuid, Result<Claim>))) -> Result<()> {
    let sql = format!(
        "SELECT r.reservation_id, r.tenant_id, r.unit, r.estimate, {HELD_SCOPES}, h.set_aside
         FROM reservations r LEFT JOIN holds h ON {HOLD_OF_RESERVATION} WHERE r.status = 'ACTIVE'"
    );
    each(tx, &sql, visit).await
}

/// The reservation ids of the holds that no active reservation accounts for.
pub async fn each_stray_hold(tx: &Tx, visit: impl FnMut(Uuid)) -> Result<()> {
    let sql = format!(
        "SELECT reservation_id FROM holds h
         WHERE NOT EXISTS (SELECT 1 FROM reservations r WHERE {HOLD_OF_RESERVATION})"
    );
    each(tx, &sql, visit).await
}

/// Each with its scope, which names it if it is unreadable.
pub async fn each_ledger(tx: &Tx, visit: impl FnMut((String, Result<Budget>))) -> Result<()> {
    each(tx, &format!("SELECT scope, {} FROM budgets", Budget::COLUMNS.join(", ")), visit).await
}

async fn each<T: FromRow>(tx: &Tx, sql: &str, mut visit: impl FnMut(T)) -> Result<()> {
    tx.stream(sql, |cells| Row::parse(cells).map(&mut visit)).await
}
