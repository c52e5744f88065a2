//! The loaded part of one tenant's state, and what commands have changed in it.

use std::sync::Arc;

use cyclesd_evidence::{Draft, Notary};
use cyclesd_protocol::admin::{Allowance, TenantId};
use cyclesd_protocol::{ApiError, ErrorCode, RawJson, ScopePath, Unit};
use foldhash::HashMap;
use uuid::Uuid;

use crate::attest::is_attested;
use crate::command::Stop;
use crate::ledgers::{Ledger, Ledgers};
use crate::policy::Ruling;
use crate::{
    Answer, Attached, Attachment, Budget, Command, Credential, DirectEvent, Figures, Hold,
    Idempotency, Occurrence, Operation, Outcome, Policies, Repeats, Reply, Reservation, Room,
    Success, Tally, TenantRules, Usage, Window,
};

/// The rows to write. Each appears once, however many commands touched it.
#[derive(Debug, Default)]
pub struct Changes {
    /// Those on which only holds and charges have moved.
    pub budgets: Vec<Budget>,
    pub new_budgets: Vec<Budget>,
    pub restated_budgets: Vec<Budget>,
    pub dropped_budgets: Vec<Budget>,
    pub windows: Vec<Window>,
    pub usage: Vec<Usage>,
    pub new_reservations: Vec<Reservation>,
    pub changed_reservations: Vec<Reservation>,
    pub new_holds: Vec<Hold>,
    pub ended_holds: Vec<Hold>,
    pub answers: Vec<Answer>,
    pub direct_events: Vec<DirectEvent>,
    pub attachments: Vec<Attachment>,
    /// Evidence, which becomes rows once it is signed.
    pub drafts: Vec<Draft>,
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
    /// In the order of their names.
    pub allowances: Vec<Allowance>,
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
    pub terms: Arc<Terms>,
    /// To be carried over to the tenant's next book, once this one is stored.
    pub repeats: Repeats,
    pub tally: Tally,
    pub room: Room,
    /// Whether the current command is stored without its large parts.
    pub(crate) abridging: bool,
    pub(crate) occurrences: Vec<Occurrence>,
    attachments: Vec<Attachment>,
    pub(crate) drafts: Vec<Draft>,
    /// The ledgers that the current command has changed, with their figures before it.
    pub(crate) touched: Vec<(Ledger, Figures)>,
    /// Whether every lapsed hold is known to have been refunded.
    pub(crate) swept: bool,
    pub(crate) direct_events: Vec<DirectEvent>,
    pub(crate) usage: Vec<Usage>,
    pub(crate) ledgers: Ledgers,
    pub(crate) rulings: HashMap<ScopePath, Arc<Ruling>>,
    /// Each with whether it has changed.
    pub(crate) windows: HashMap<ScopePath, (Window, bool)>,
    reservations: Vec<(Reservation, Stored)>,
    entries: HashMap<Uuid, Entry>,
    answers: Vec<Answer>,
    new_answers: Vec<Answer>,
}

impl Book {
    pub fn new(tenant: TenantRules, now_ms: i64, terms: Arc<Terms>) -> Self {
        Self {
            swept: !tenant.reclaims_lapsed_holds(),
            tenant,
            now_ms,
            terms,
            repeats: Repeats::default(),
            tally: Tally::default(),
            room: Room::Enough,
            abridging: false,
            occurrences: Vec::new(),
            attachments: Vec::new(),
            drafts: Vec::new(),
            touched: Vec::new(),
            direct_events: Vec::new(),
            usage: Vec::new(),
            ledgers: Ledgers::default(),
            rulings: HashMap::default(),
            windows: HashMap::default(),
            reservations: Vec::new(),
            entries: HashMap::default(),
            answers: Vec::new(),
            new_answers: Vec::new(),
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

    /// Runs one command. `key` is `None` when the admin key acts on the tenant's behalf.
    pub fn apply(&mut self, key: Option<&Credential>, command: &Command) -> Outcome {
        self.abridging = self.must_abridge(command);
        let result = self.dispatch(key, command);
        self.report_crossings();
        match result {
            Ok(mut success) => {
                self.attest_success(command, &mut success);
                if !success.replayed {
                    self.count_free_form(command);
                }
                Outcome::Done(Ok(success))
            }
            Err(Stop::Refused(error)) => Outcome::Done(Err(self.refuse(command, error))),
            Err(Stop::NeedsSweep) => Outcome::NeedsSweep,
        }
    }

    fn refuse(&mut self, command: &Command, mut error: ApiError) -> ApiError {
        let recorded = match (&command.operation, error.denial_reason()) {
            (Operation::Reserve(reserve), Some(reason)) => {
                self.report_denial(&reserve.intent, reason, &error)
            }
            _ if command.witness.is_none() || !is_attested(error.code) => false,
            (operation, _) => self
                .scope_of(operation)
                .is_ok_and(|scope| self.may_repeat(&scope, error.code.as_str())),
        };
        if recorded && !self.abridging {
            self.count_free_form(command);
        }
        if recorded && is_attested(error.code) {
            error.evidence = self.attest_refusal(command, &error).map(Box::new);
        }
        error
    }

    pub(crate) fn scope_of(&self, operation: &Operation) -> Result<ScopePath, ApiError> {
        let of_target = || {
            Ok(self
                .reservation(self.entry(operation.target().unwrap_or_default())?)
                .scope_path
                .clone())
        };
        operation.intent().map_or_else(of_target, |intent| Ok(intent.scope_path.clone()))
    }

    fn dispatch(&mut self, key: Option<&Credential>, command: &Command) -> Result<Success, Stop> {
        let Command { idempotency, operation, .. } = command;
        if let Some(key) = key {
            self.authorize(key, operation)?;
        }
        match operation {
            Operation::Decide(intent) => self.decide(command, intent),
            Operation::DryRun(intent) => self.dry_run(command, intent),
            Operation::Explain(intent) => self.explain(intent),
            Operation::Reserve(reserve) => self.reserve(idempotency, reserve),
            Operation::DirectEvent(debit) => self.direct_event(idempotency, debit),
            Operation::Commit(id, commit) => self.commit(idempotency, self.entry(*id)?, commit),
            Operation::Release(id, reason) => self.release(idempotency, self.entry(*id)?, reason),
            Operation::Extend(id, by_ms) => self.extend(idempotency, self.entry(*id)?, *by_ms),
        }
    }

    fn authorize(&self, key: &Credential, operation: &Operation) -> Result<(), ApiError> {
        key.authorize(operation.need(), self.now_ms)?;
        if let Some(intent) = operation.intent() {
            intent.tenant.as_ref().map_or(Ok(()), |tenant| key.require_tenant(tenant))?;
            key.require_scope(&intent.scope_path)?;
        }
        if let Some(id) = operation.target() {
            let reservation = self.reservation(self.entry(id)?);
            key.require_tenant(&reservation.tenant_id)?;
            key.require_scope(&reservation.scope_path)?;
        }
        Ok(())
    }

    pub fn close_into(self, changes: &mut Changes) {
        self.ledgers.close_into(&self.terms.allowances, self.now_ms, changes);
        changes.windows.extend(self.windows.into_values().filter(|it| it.1).map(|it| it.0));
        changes.usage.extend(self.usage);
        changes.attachments.extend(self.attachments);
        changes.drafts.extend(self.drafts);
        changes.answers.extend(self.new_answers);
        changes.direct_events.extend(self.direct_events);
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
            self.attachments.push(Attachment { reservation_id, field, tenant_id, json });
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

    pub(crate) fn answered(&self, idempotency: &Idempotency) -> Result<Option<&RawJson>, ApiError> {
        let among = |answers| idempotency.replay(&self.tenant.tenant_id, answers, self.now_ms);
        among(&self.new_answers)?.map_or_else(|| among(&self.answers), |body| Ok(Some(body)))
    }

    pub(crate) fn remember(&mut self, idempotency: &Idempotency, body: RawJson, until_ms: i64) {
        self.new_answers.push(idempotency.answer(&self.tenant.tenant_id, body, until_ms));
    }

    /// Replays the stored answer to this request, or stores a fresh one for `window_ms`.
    pub(crate) fn answer_once(
        &mut self,
        idempotency: &Idempotency,
        window_ms: i64,
        fresh: impl FnOnce(&mut Self) -> Result<RawJson, Stop>,
    ) -> Result<Success, Stop> {
        if let Some(body) = self.answered(idempotency)? {
            return Ok(Success::replay(Reply::Verbatim(body.clone())));
        }
        let body = fresh(self)?;
        self.remember(idempotency, body.clone(), self.now_ms + window_ms);
        Ok(Success::fresh(Reply::Verbatim(body)))
    }
}
