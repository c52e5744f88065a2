//! The loaded part of one tenant's state, and what commands have changed in it.

use std::sync::Arc;

use cyclesd_evidence::{Envelope, Notary};
use cyclesd_protocol::admin::{Tenant, TenantId};
use cyclesd_protocol::{ApiError, ErrorCode, RawJson, ScopePath, Unit};
use foldhash::HashMap;
use uuid::Uuid;

use crate::ledgers::{Ledger, Ledgers};
use crate::policy::Ruling;
use crate::{
    Allowances, Answer, Attached, Attachment, AuditNote, Budget, Chore, DirectEvent, Edition,
    EventThrottle, Figures, Hold, Idempotency, LineItem, Occurrence, Policies, Reservation, Room,
    Tally, TenantRules, Window,
};

/// The rows to write. Each appears once, however many commands touched it.
#[derive(Debug, Default)]
pub struct Changes {
    /// Those on which only holds and charges have moved.
    pub budgets: Vec<Budget>,
    pub new_budgets: Vec<Budget>,
    pub restated_budgets: Vec<Budget>,
    pub dropped_budgets: Vec<Budget>,
    pub budget_metadata: Vec<(Budget, RawJson)>,
    pub allowances: Vec<Edition>,
    /// How many more ledgers each `(tenant, allowance)` has.
    pub ledger_counts: Vec<(TenantId, String, i64)>,
    pub tenants: Vec<Tenant>,
    pub windows: Vec<Window>,
    pub line_items: Vec<LineItem>,
    pub new_reservations: Vec<Reservation>,
    pub changed_reservations: Vec<Reservation>,
    pub new_holds: Vec<Hold>,
    pub ended_holds: Vec<Hold>,
    pub answers: Vec<Answer>,
    pub direct_events: Vec<DirectEvent>,
    pub attachments: Vec<Attachment>,
    pub evidence: Vec<Envelope>,
    /// Not rows: what was charged to each ledger, for watching burn rates.
    pub spend: Vec<Spend>,
}

#[derive(Debug)]
pub struct Spend {
    pub tenant_id: TenantId,
    pub scope: ScopePath,
    pub unit: Unit,
    pub amount: i64,
}

/// What the rules need to know besides the tenant's own row. It changes seldom.
#[derive(Debug, Default)]
pub struct Terms {
    /// How long a finished reservation is kept.
    pub retention_ms: i64,
    /// `None` sets no bound.
    pub stored_bytes_per_hour: Option<i64>,
    /// The utilizations that are reported when a ledger crosses them.
    pub thresholds: Vec<f64>,
    pub notary: Option<Arc<Notary>>,
    /// When the notary's key became valid.
    pub signing_since_ms: i64,
    pub allowances: Arc<Allowances>,
    pub policies: Policies,
}

/// A position in [`Book::reservations`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry(usize);

#[derive(Debug)]
enum Stored {
    No,
    AsIs,
    /// It has changed, and this is the hold that the store has for it.
    Stale(Option<Hold>),
}

#[derive(Debug)]
pub struct Book {
    pub(crate) tenant: TenantRules,
    pub(crate) now_ms: i64,
    pub(crate) terms: Arc<Terms>,
    /// Those of the terms, unless a command has edited one.
    pub(crate) allowances: Arc<Allowances>,
    /// To be carried over to the tenant's next book, once this one is stored.
    pub throttle: EventThrottle,
    pub tally: Tally,
    pub room: Room,
    /// The tenant's whole row, which only an update of it needs.
    pub tenant_row: Option<Tenant>,
    /// What the last command has left to be done in slices.
    pub chore: Option<Chore>,
    /// Both are for the caller to take after each command, since it knows who caused them.
    pub occurrences: Vec<Occurrence>,
    pub notes: Vec<AuditNote>,
    /// The rows that are written as they are added.
    pub(crate) changes: Changes,
    /// Whether the current command is stored without its large parts.
    pub(crate) abridging: bool,
    /// The ledgers that the current command has changed, with their figures before it.
    pub(crate) touched: Vec<(Ledger, Figures)>,
    /// Whether every lapsed hold is known to have been refunded.
    pub(crate) swept: bool,
    pub(crate) ledgers: Ledgers,
    pub(crate) rulings: HashMap<ScopePath, Arc<Ruling>>,
    /// Each with whether it has changed.
    pub(crate) windows: HashMap<ScopePath, (Window, bool)>,
    pub(crate) answers: Vec<Answer>,
    /// The stored items of the calls that are to be refunded.
    pub(crate) line_items: Vec<LineItem>,
    reservations: Vec<(Reservation, Stored)>,
    entries: HashMap<Uuid, Entry>,
}

impl Book {
    pub fn new(tenant: TenantRules, now_ms: i64, terms: Arc<Terms>) -> Self {
        Self {
            swept: !tenant.reclaims_lapsed_holds(),
            allowances: terms.allowances.clone(),
            tenant,
            now_ms,
            terms,
            throttle: EventThrottle::default(),
            tally: Tally::default(),
            room: Room::Enough,
            tenant_row: None,
            chore: None,
            occurrences: Vec::new(),
            notes: Vec::new(),
            changes: Changes::default(),
            abridging: false,
            touched: Vec::new(),
            ledgers: Ledgers::default(),
            rulings: HashMap::default(),
            windows: HashMap::default(),
            answers: Vec::new(),
            line_items: Vec::new(),
            reservations: Vec::new(),
            entries: HashMap::default(),
        }
    }

    pub fn tenant(&self) -> &TenantRules {
        &self.tenant
    }

    pub fn load_reservation(&mut self, reservation: Reservation) {
        self.insert(reservation, Stored::AsIs);
    }

    pub fn load_answer(&mut self, answer: Answer) {
        self.answers.push(answer);
    }

    pub fn load_line_item(&mut self, item: LineItem) {
        self.line_items.push(item);
    }

    pub fn close_into(self, changes: &mut Changes) {
        self.ledgers.close_into(&self.tenant.tenant_id, &self.allowances, self.now_ms, changes);
        changes.windows.extend(self.windows.into_values().filter(|it| it.1).map(|it| it.0));
        changes.budget_metadata.extend(self.changes.budget_metadata);
        changes.allowances.extend(self.changes.allowances);
        changes.tenants.extend(self.changes.tenants);
        changes.line_items.extend(self.changes.line_items);
        changes.ended_holds.extend(self.changes.ended_holds);
        changes.attachments.extend(self.changes.attachments);
        changes.evidence.extend(self.changes.evidence);
        changes.answers.extend(self.changes.answers);
        changes.direct_events.extend(self.changes.direct_events);
        for (reservation, stored) in self.reservations {
            match stored {
                Stored::AsIs => {}
                Stored::No => {
                    changes.new_holds.extend(reservation.hold());
                    changes.new_reservations.push(reservation);
                }
                Stored::Stale(hold) => {
                    changes.ended_holds.extend(hold);
                    changes.new_holds.extend(reservation.hold());
                    changes.changed_reservations.push(reservation);
                }
            }
        }
    }

    /// The ledgers on which an active reservation holds its estimate.
    pub(crate) fn held_ledgers(&self, entry: Entry) -> Result<Vec<Ledger>, ApiError> {
        let Reservation { held_scopes, unit, estimate, .. } = self.reservation(entry);
        let holding = |scope: &ScopePath| {
            let ledger = self.ledger(scope, *unit);
            ledger.filter(|&it| self.budget(it).figures.reserved >= *estimate).ok_or_else(|| {
                let message = format!("The stored ledger of {scope} lacks this reservation's hold");
                ApiError::new(ErrorCode::InternalError, message)
            })
        };
        held_scopes.iter().map(holding).collect()
    }

    pub(crate) fn entry(&self, id: Uuid) -> Result<Entry, ApiError> {
        self.entries.get(&id).copied().ok_or_else(Reservation::not_found)
    }

    pub(crate) fn reservation(&self, entry: Entry) -> &Reservation {
        &self.reservations[entry.0].0
    }

    pub(crate) fn reservation_mut(&mut self, entry: Entry) -> &mut Reservation {
        let (reservation, stored) = &mut self.reservations[entry.0];
        if let Stored::AsIs = stored {
            *stored = Stored::Stale(reservation.hold());
        }
        reservation
    }

    pub(crate) fn has_changed(&self, entry: Entry) -> bool {
        !matches!(self.reservations[entry.0].1, Stored::AsIs)
    }

    pub(crate) fn add_reservation(&mut self, reservation: Reservation) {
        self.insert(reservation, Stored::No);
    }

    pub(crate) fn attach(&mut self, reservation_id: Uuid, field: Attached, json: &Option<RawJson>) {
        if let Some(json) = json.as_ref().map(|it| self.kept(it)) {
            let tenant_id = self.tenant.tenant_id.clone();
            self.changes.attachments.push(Attachment { reservation_id, field, tenant_id, json });
        }
    }

    fn insert(&mut self, reservation: Reservation, stored: Stored) {
        self.entries.entry(reservation.reservation_id).or_insert_with(|| {
            self.reservations.push((reservation, stored));
            Entry(self.reservations.len() - 1)
        });
    }

    /// The reservation that this key made, while the key is still taken.
    pub(crate) fn reserved_with(&self, idempotency: &Idempotency) -> Option<&Reservation> {
        self.reservations.iter().map(|(reservation, _)| reservation).find(|it| {
            it.key_hash == idempotency.key_hash
                && it.tenant_id == self.tenant.tenant_id
                && it.idempotency_key == idempotency.key
                && self.now_ms <= it.replays_until_ms()
        })
    }
}
