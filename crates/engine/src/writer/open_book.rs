//! One tenant's part of a batch.

use std::sync::Arc;

use cyclesd_ledger::{
    Actor, Book, EventThrottle, Hold, Needs, Operation, Outcome, Reservation, TenantRules,
};
use cyclesd_protocol::{ApiError, Timestamp};
use cyclesd_store::{Result, Tx, budgets, holds, reservations};
use foldhash::{HashMap, HashSet};

use super::books::FreshKeys;
use super::setups::Setup;
use super::task::{Task, Verdict};
use super::{BATCH_WORK, ROWS_TO_WORK};
use crate::events::Outbox;
use crate::keys::unknown_key;
use crate::{Context, Request};

/// A command with more leaves them all to chores, since each event dirties a page of its own.
const MOST_EVENTS: usize = 640;

pub(super) struct OpenBook {
    pub book: Book,
    pub setup: Arc<Setup>,
    /// The tasks that fit into the batch.
    pub planned: Vec<(Arc<Task>, Needs)>,
    pub verdicts: Vec<Option<Verdict>>,
    pub outbox: Outbox,
    context: Arc<Context>,
    now: Timestamp,
    /// That of the planned tasks, without what they write to the outbox.
    work: usize,
}

impl OpenBook {
    pub fn new(
        context: Arc<Context>,
        tenant: TenantRules,
        now_ms: i64,
        (setup, throttle): (Arc<Setup>, EventThrottle),
    ) -> Self {
        let mut book = Book::new(tenant, now_ms, setup.terms.clone());
        book.throttle = throttle;
        let (planned, verdicts, outbox) = Default::default();
        Self { book, setup, planned, verdicts, outbox, context, now: Timestamp(now_ms), work: 0 }
    }

    /// Takes tasks until their ledgers fill the batch.
    pub fn plan(&mut self, tasks: &[Arc<Task>]) {
        for task in tasks {
            let needs = self.book.needs(&task.command);
            let work = task.weight + (needs.ledgers.len() + needs.windows.len()) / ROWS_TO_WORK;
            // The queue has filled the batch by weight, which a few allowances need not undo.
            if self.work > 0 && self.work + work > BATCH_WORK + BATCH_WORK / 2 {
                break;
            }
            self.work += work;
            self.planned.push((task.clone(), needs));
            self.verdicts.push(None);
        }
    }

    pub fn changes_terms(&self) -> bool {
        let operation = self.planned.first().map(|(task, _)| &task.command.operation);
        matches!(operation, Some(Operation::Admin(admin)) if admin.changes_terms())
    }

    pub fn stale_keys(&self) -> impl Iterator<Item = &[u8; 32]> {
        let keys = self.planned.iter().filter_map(|(task, _)| task.caller.key());
        keys.filter(|it| it.tenant_version != self.book.tenant().version).map(|it| &it.secret_hash)
    }

    /// The work that each unit of its tasks' weight has been.
    pub fn heft(&self) -> usize {
        let tasks = self.planned.iter().map(|(task, _)| task.weight).zip(&self.verdicts);
        let decided: usize = tasks.clone().filter(|(_, it)| it.is_some()).map(|it| it.0).sum();
        let planned: usize = tasks.map(|(weight, _)| weight).sum();
        self.work / planned.max(1) + self.outbox.rows() / ROWS_TO_WORK / decided.max(1)
    }

    pub fn is_full(&self) -> bool {
        self.outbox.rows() >= BATCH_WORK * ROWS_TO_WORK
    }

    /// Applies the undecided tasks in order. Returns whether one of them needs the sweep first.
    pub fn decide(&mut self, fresh_keys: &FreshKeys) -> bool {
        self.record(&"allowance-renewal");
        let (planned, mut needs_sweep) = (std::mem::take(&mut self.planned), false);
        for (index, (task, needs)) in planned.iter().enumerate() {
            if self.verdicts[index].is_some() {
                continue;
            }
            self.verdicts[index] = self.apply(task, needs, fresh_keys);
            let waits = self.verdicts[index].is_none();
            needs_sweep |= waits;
            if waits && !task.may_be_overtaken() || self.is_full() {
                break;
            }
        }
        self.planned = planned;
        needs_sweep
    }

    fn apply(&mut self, task: &Task, needs: &Needs, fresh_keys: &FreshKeys) -> Option<Verdict> {
        let actor = match task.caller.key() {
            Some(stale) if stale.tenant_version != self.book.tenant().version => {
                let Some(fresh) = fresh_keys.get(&stale.secret_hash) else {
                    return Some(Err(unknown_key()));
                };
                &Actor::Key(fresh.clone())
            }
            _ => &task.caller.actor,
        };
        if task.command.witness.is_some() && self.setup.system.signing_since_ms.is_none() {
            let message =
                "This replica's evidence key has been retired; retry on one that has the new key";
            return Some(Err(ApiError::unavailable(message)));
        }
        let Outcome::Done(verdict) = self.book.apply(actor, &task.command, needs) else {
            return None;
        };
        // A chore's first slice is recorded together with its command.
        if self.book.chore.is_none() {
            self.record(&*task.caller.request);
        }
        Some(verdict)
    }

    /// Moves the book's occurrences and notes to the outbox.
    pub fn record(&mut self, cause: &dyn Request) {
        if self.book.occurrences.is_empty() && self.book.notes.is_empty() {
            return;
        }
        let origin = cause.origin();
        let TenantRules { tenant_id, status, .. } = self.book.tenant().clone();
        let is_flood = self.book.occurrences.len() > MOST_EVENTS;
        for occurrence in self.book.occurrences.drain(..) {
            let event = origin.event(&tenant_id, self.now, occurrence);
            match is_flood {
                true => self.outbox.defer(event),
                false => self.outbox.route(event, self.setup.receivers(status)),
            }
        }
        let entry = |note| origin.entry(note, self.now, &self.context.settings.audit);
        self.outbox.entries.extend(self.book.notes.drain(..).map(entry));
    }

    /// Expires a slice of the lapsed holds. `sharing` is how many tenants of the batch do.
    pub async fn sweep(&mut self, tx: &Tx, sharing: usize) -> Result<&mut Self> {
        let limit = (self.holds_at_once() / sharing).max(1);
        let lapsed = holds::lapsed(tx, &self.book.tenant().tenant_id, self.now.0, limit).await?;
        let mut done = 0;
        for hold in self.load_holds(tx, &lapsed).await? {
            if let Err(cause) = self.book.expire(hold) {
                tracing::error!(
                    tenant = %hold.tenant_id,
                    reservation_id = %hold.reservation_id,
                    cause = ?cause.message,
                    "a lapsed hold cannot be expired, and is set aside with its funds still reserved"
                );
                holds::set_aside(tx, hold)?;
                self.book.tally.set_aside += 1;
            }
            self.record(&"expiry-sweeper");
            done += 1;
            if self.is_full() {
                break;
            }
        }
        if done == lapsed.len() && done < limit {
            self.book.mark_swept();
        }
        Ok(self)
    }

    /// A reservation names each ledger that it holds, so allowances make it slow to read.
    pub fn holds_at_once(&self) -> usize {
        BATCH_WORK / (1 + self.setup.terms.allowances.count() / 64)
    }

    /// Loads the reservations and the ledgers of the first holds, and returns those that fit.
    pub async fn load_holds<'a>(&mut self, tx: &Tx, holds: &'a [Hold]) -> Result<&'a [Hold]> {
        let ids = holds.iter().map(|hold| &hold.reservation_id);
        let found = reservations::by_ids::<Result<Reservation>>(tx, ids).await?;
        let mut found: HashMap<_, _> =
            found.into_iter().flatten().map(|it| (it.reservation_id, it)).collect();
        let (mut scopes, mut fitting) = (HashSet::default(), 0);
        while fitting < holds.len() && scopes.len() < BATCH_WORK {
            if let Some(reservation) = found.remove(&holds[fitting].reservation_id) {
                scopes.extend(reservation.held_scopes.iter().cloned());
                self.book.load_reservation(reservation);
            }
            fitting += 1;
        }
        let tenant_id = &*self.book.tenant().tenant_id;
        let held = budgets::at_scopes(tx, scopes.iter().map(|scope| (tenant_id, &**scope)));
        held.await?.into_iter().for_each(|budget| self.book.load_budget(budget));
        Ok(&holds[..fitting])
    }
}
