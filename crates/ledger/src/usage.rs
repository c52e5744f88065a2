//! What commits and direct events add to the usage totals.

use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{Count, Metrics, RawJson, ScopePath, Unit};

use crate::book::Entry;
use crate::{Book, DirectEvent, Reservation};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    pub tokens_input: i64,
    pub tokens_output: i64,
}

impl Tokens {
    pub fn of(metrics: Option<&Metrics>) -> Self {
        let count = |field: fn(&Metrics) -> Option<Count>| metrics.and_then(field).map(Count::get);
        Self {
            tokens_input: count(|it| it.tokens_input).unwrap_or(0),
            tokens_output: count(|it| it.tokens_output).unwrap_or(0),
        }
    }
}

/// The largest cost that a commit reported and was refused for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Refusal {
    pub refused_cost: Option<i64>,
    pub refused_at_ms: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct Usage {
    pub tenant_id: TenantId,
    pub unit: Unit,
    pub at_ms: i64,
    /// When the reservation or the event was made.
    pub created_at_ms: i64,
    pub scope_path: ScopePath,
    pub action: RawJson,
    pub charged: i64,
    /// Negative where it takes an earlier entry back.
    pub uncharged: i64,
    pub count: i64,
    pub tokens: Tokens,
}

impl Reservation {
    /// All that the reservation counts for, as it stands.
    pub fn usage(&self) -> Option<Usage> {
        let cost = self.actual.max(self.refusal.refused_cost)?;
        let charged = self.charged.unwrap_or(0);
        Some(Usage {
            tenant_id: self.tenant_id.clone(),
            unit: self.unit,
            at_ms: self.charged.and(self.finished_at_ms).or(self.refusal.refused_at_ms)?,
            created_at_ms: self.created_at_ms,
            scope_path: self.scope_path.clone(),
            action: self.action.clone(),
            charged,
            uncharged: cost - charged,
            count: self.charged.is_some().into(),
            tokens: self.tokens,
        })
    }
}

impl DirectEvent {
    pub fn usage(&self) -> Usage {
        Usage {
            tenant_id: self.tenant_id.clone(),
            unit: self.unit,
            at_ms: self.created_at_ms,
            created_at_ms: self.created_at_ms,
            scope_path: self.scope_path.clone(),
            action: self.action.clone(),
            charged: self.charged,
            uncharged: self.actual - self.charged,
            count: 1,
            tokens: self.tokens,
        }
    }
}

impl Book {
    /// Makes a change to what a reservation cost, and replaces its entry in the totals.
    pub(crate) fn recount<T>(&mut self, entry: Entry, change: impl FnOnce(&mut Self) -> T) -> T {
        let refused = self.reservation(entry).usage();
        self.changes.usage.extend(refused.map(|it| Usage { uncharged: -it.uncharged, ..it }));
        let result = change(self);
        self.changes.usage.extend(self.reservation(entry).usage());
        result
    }

    /// A retry of the refused commit adds nothing.
    pub(crate) fn note_refused_cost(&mut self, entry: Entry, cost: i64) {
        if self.reservation(entry).refusal.refused_cost < Some(cost) {
            let refusal = Refusal { refused_cost: Some(cost), refused_at_ms: Some(self.now_ms) };
            self.recount(entry, |book| book.reservation_mut(entry).refusal = refusal);
        }
    }
}
