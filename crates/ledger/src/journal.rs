//! Line items. Each tenant has a journal of them, which only grows: a later item corrects an earlier.

use cyclesd_protocol::admin::{Charge, ChargeKind, TenantId};
use cyclesd_protocol::{Count, Metrics, ScopePath, Timestamp, Unit};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::ledgers::Ledger;
use crate::{Book, DirectEvent, Labels, Reservation};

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

/// A reservation or a direct event, as its line items describe it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub id: Uuid,
    pub unit: Unit,
    pub scope_path: ScopePath,
    pub labels: Labels,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub charged: i64,
    pub uncharged: i64,
    pub unsettled: i64,
}

impl Cost {
    pub(crate) fn of(real: i64, charged: i64) -> Self {
        Self { charged, uncharged: real - charged, unsettled: 0 }
    }
}

#[derive(Clone, Debug)]
pub struct LineItem {
    pub tenant_id: TenantId,
    pub seq: i64,
    pub at_ms: i64,
    pub kind: ChargeKind,
    pub call: Call,
    pub cost: Cost,
    pub tokens: Tokens,
    /// Those that booked it: a digit for the depth of each budget on its path, and then `/name` for
    /// each allowance. `None` for an item from before the journal.
    pub ledgers: Option<String>,
}

impl From<LineItem> for Charge {
    fn from(LineItem { tenant_id, seq, at_ms, kind, call, cost, tokens, .. }: LineItem) -> Self {
        let Labels { action_kind, action_name, dimensions } = call.labels;
        Self {
            timestamp: Timestamp(at_ms),
            id: call.id,
            kind,
            tenant: tenant_id.to_string(),
            scope_path: call.scope_path,
            action_kind,
            action_name,
            unit: call.unit,
            charged: cost.charged,
            uncharged: cost.uncharged,
            tokens_input: tokens.tokens_input,
            tokens_output: tokens.tokens_output,
            unsettled: cost.unsettled,
            seq,
            dimensions,
        }
    }
}

impl Reservation {
    pub(crate) fn call(&self) -> Call {
        Call {
            id: self.reservation_id,
            unit: self.unit,
            scope_path: self.scope_path.clone(),
            labels: Labels::of_stored(&self.subject, &self.action),
        }
    }

    /// For one that was committed elsewhere. The caller numbers it.
    pub fn imported_item(&self) -> Option<LineItem> {
        Some(LineItem {
            tenant_id: self.tenant_id.clone(),
            seq: 0,
            at_ms: self.finished_at_ms?,
            kind: ChargeKind::Commit,
            call: self.call(),
            cost: Cost::of(self.actual?, self.charged?),
            tokens: self.tokens,
            ledgers: None,
        })
    }
}

impl DirectEvent {
    /// As [`Reservation::imported_item`].
    pub fn imported_item(&self) -> LineItem {
        let labels = Labels::of_stored(&self.subject, &self.action);
        let scope_path = self.scope_path.clone();
        LineItem {
            tenant_id: self.tenant_id.clone(),
            seq: 0,
            at_ms: self.created_at_ms,
            kind: ChargeKind::Event,
            call: Call { id: self.event_id, unit: self.unit, scope_path, labels },
            cost: Cost::of(self.actual, self.charged),
            tokens: self.tokens,
            ledgers: None,
        }
    }
}

impl Book {
    pub(crate) fn append(&mut self, kind: ChargeKind, call: Call, cost: Cost) -> &mut LineItem {
        self.tenant.journal_length += 1;
        self.changes.line_items.push_mut(LineItem {
            tenant_id: self.tenant.tenant_id.clone(),
            seq: self.tenant.journal_length,
            at_ms: self.now_ms,
            kind,
            call,
            cost,
            tokens: Tokens::default(),
            ledgers: None,
        })
    }

    /// For a commit or a direct event that the `ledgers` have just booked.
    pub(crate) fn append_charge(
        &mut self,
        kind: ChargeKind,
        call: Call,
        (cost, tokens): (Cost, Tokens),
        ledgers: &[Ledger],
    ) {
        let mut names = String::new();
        for &ledger in ledgers {
            let scope = &self.budget(ledger).scope;
            match scope.allowance() {
                Some(name) => names.extend(["/", name]),
                None => names.push(depth_digit(scope)),
            }
        }
        let item = self.append(kind, call, cost);
        (item.tokens, item.ledgers) = (tokens, Some(names));
        let seq = item.seq;
        ledgers.iter().for_each(|&ledger| self.note_item(ledger, seq));
    }

    /// Takes back what earlier items of the call showed as uncharged or unsettled.
    pub(crate) fn reverse(&mut self, call: &Call, uncharged: i64, unsettled: i64) {
        if uncharged != 0 || unsettled != 0 {
            let cost = Cost { charged: 0, uncharged: -uncharged, unsettled: -unsettled };
            self.append(ChargeKind::Reversal, call.clone(), cost);
        }
    }

    /// The scopes of the ledgers that booked the item. Where it does not say, those that could have.
    pub(crate) fn booked_scopes(
        &self,
        LineItem { call, ledgers, .. }: &LineItem,
    ) -> Vec<ScopePath> {
        let mut names = ledgers.as_ref().map(|it| it.split('/'));
        let depths = names.as_mut().and_then(Iterator::next);
        let on_path = call.scope_path.lineage();
        let on_path = on_path.filter(|it| depths.is_none_or(|all| all.contains(depth_digit(it))));
        let of_allowances = self.allowances.scopes_of(call, names.map(Iterator::collect));
        on_path.map(ScopePath::from_stored).chain(of_allowances).collect()
    }
}

fn depth_digit(scope: &str) -> char {
    char::from(b'0' + scope.matches('/').count() as u8)
}
