//! The budgets in a book, and which of them a request meets.

use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{ApiError, Denial, Obstacle, ScopePath, Timestamp, Unit};
use foldhash::HashMap;
use uuid::Uuid;

use crate::allowance::Standing;
use crate::{Allowances, Book, Budget, Changes, Figures, Grant, Intent, Spend};

/// A position in [`Ledgers::pages`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ledger(usize);

#[derive(Debug)]
struct Page {
    budget: Budget,
    /// `None` for a ledger that the store lacks.
    stored: Option<Budget>,
    /// An allowance's ledger comes to exist when money first moves on it.
    exists: bool,
    /// Only the sweep deletes an idle ledger, since only it waits for a steady clock.
    may_forget: bool,
    /// What the book's commands have charged.
    charged: i64,
}

#[derive(Debug, Default)]
pub(crate) struct Ledgers {
    pages: Vec<Page>,
    by_scope: HashMap<ScopePath, [Option<Ledger>; Unit::ALL.len()]>,
    /// How many ledgers the allowances have, for those that may get another.
    counts: HashMap<String, i64>,
    /// What the book's commands have added to each count.
    added: HashMap<String, i64>,
}

impl Ledgers {
    pub fn add(&mut self, budget: Budget, stored: Option<Budget>, exists: bool) -> Ledger {
        let ledger = Ledger(self.pages.len());
        self.by_scope.entry(budget.scope.clone()).or_default()[budget.unit as usize] = Some(ledger);
        self.pages.push(Page { budget, stored, exists, may_forget: false, charged: 0 });
        ledger
    }

    pub fn count_of(&self, allowance: &str) -> i64 {
        [&self.counts, &self.added].into_iter().filter_map(|it| it.get(allowance)).sum()
    }

    pub fn close_into(
        mut self,
        tenant_id: &TenantId,
        allowances: &Allowances,
        now_ms: i64,
        changes: &mut Changes,
    ) {
        for Page { mut budget, stored, exists, may_forget, charged } in self.pages {
            if charged > 0 {
                let (tenant_id, scope) = (tenant_id.clone(), budget.scope.clone());
                changes.spend.push(Spend { tenant_id, scope, unit: budget.unit, amount: charged });
            }
            let owner = allowances.owner_of(&budget);
            let is_idle = |rule| budget.forgettable_at(rule).is_some_and(|at_ms| at_ms <= now_ms);
            let is_forgotten = match (budget.scope.allowance(), owner) {
                (Some(_), None) => budget.grant.holds == 0,
                (_, Some(owner)) if exists && may_forget && is_idle(&owner.rule) => {
                    *self.added.entry(owner.name.clone()).or_default() -= 1;
                    true
                }
                _ => false,
            };
            budget.plan_visit(owner.map(|it| &it.rule), now_ms);
            match stored {
                None if exists => changes.new_budgets.push(budget),
                None => {}
                Some(_) if is_forgotten || !exists => changes.dropped_budgets.push(budget),
                Some(old) => file_change(old, budget, changes),
            }
        }
        let added = self.added.into_iter().filter(|(_, added)| *added != 0);
        changes.ledger_counts.extend(added.map(|(name, added)| (tenant_id.clone(), name, added)));
    }
}

/// An edit that changed nothing else can be followed again, so a new revision alone is not written.
fn file_change(mut old: Budget, budget: Budget, changes: &mut Changes) {
    old.grant.revision = budget.grant.revision;
    if old == budget {
        return;
    }
    let Figures { allocated, overdraft_limit, .. } = old.figures;
    old.figures = Figures { allocated, overdraft_limit, ..budget.figures };
    old.grant =
        Grant { holds: budget.grant.holds, used_at_ms: budget.grant.used_at_ms, ..old.grant };
    match old == budget {
        true => changes.budgets.push(budget),
        false => changes.restated_budgets.push(budget),
    }
}

impl Book {
    /// An allowance's ledger catches up with its rule and the clock. Loading a row again keeps the
    /// book's copy, which may have changed since.
    pub fn load_budget(&mut self, stored: Budget) {
        if self.ledger(&stored.scope, stored.unit).is_some() {
            return;
        }
        let (mut budget, now) = (stored.clone(), self.tenant.ledger_time(self.now_ms));
        let thresholds = &self.terms.thresholds;
        let standing =
            self.allowances.catch_up(&mut budget, now, thresholds, &mut self.occurrences);
        match standing {
            Standing::Kept => {}
            Standing::Restarted => self.count_ledger(&stored.scope),
            Standing::Gone => {
                budget = self.allowances.fresh(&stored.scope, stored.unit, now).unwrap_or(budget);
            }
        }
        self.ledgers.add(budget, Some(stored), standing != Standing::Gone);
    }

    pub fn load_ledger_count(&mut self, allowance: String, count: i64) {
        self.ledgers.counts.insert(allowance, count);
    }

    fn count_ledger(&mut self, scope: &ScopePath) {
        *self.ledgers.added.entry(scope.allowance().unwrap_or_default().into()).or_default() += 1;
    }

    pub fn has_scope(&self, scope: &str) -> bool {
        self.ledgers_at(scope).any(|ledger| self.exists(ledger))
    }

    /// Lets the loaded ledgers of a scope be deleted, if they have long been idle.
    pub(crate) fn forget_if_idle(&mut self, scope: &str) {
        self.ledgers_at(scope).for_each(|ledger| self.ledgers.pages[ledger.0].may_forget = true);
    }

    fn ledgers_at(&self, scope: &str) -> impl Iterator<Item = Ledger> + use<> {
        self.ledgers.by_scope.get(scope).copied().into_iter().flatten().flatten()
    }

    pub(crate) fn ledger(&self, scope: &str, unit: Unit) -> Option<Ledger> {
        self.ledgers.by_scope.get(scope)?[unit as usize]
    }

    pub(crate) fn budget(&self, ledger: Ledger) -> &Budget {
        &self.ledgers.pages[ledger.0].budget
    }

    pub(crate) fn exists(&self, ledger: Ledger) -> bool {
        self.ledgers.pages[ledger.0].exists
    }

    pub(crate) fn figures(&self, ledgers: &[Ledger]) -> Vec<Figures> {
        ledgers.iter().map(|&ledger| self.budget(ledger).figures).collect()
    }

    /// What the change crosses is reported after the command.
    pub(crate) fn budget_mut(&mut self, ledger: Ledger) -> &mut Budget {
        let Page { budget, exists, .. } = &mut self.ledgers.pages[ledger.0];
        self.touched.push((ledger, budget.figures));
        if !std::mem::replace(exists, true) {
            budget.ledger_id = ledger_id(budget);
            self.occurrences.push(budget.report_creation());
            self.count_ledger(&self.budget(ledger).scope.clone());
        }
        &mut self.ledgers.pages[ledger.0].budget
    }

    pub(crate) fn figures_mut(&mut self, ledger: Ledger) -> &mut Figures {
        &mut self.budget_mut(ledger).figures
    }

    pub(crate) fn note_charge(&mut self, ledger: Ledger, amount: i64) {
        let charged = &mut self.ledgers.pages[ledger.0].charged;
        *charged = charged.saturating_add(amount);
        self.note_use(ledger);
    }

    pub(crate) fn note_item(&mut self, ledger: Ledger, seq: i64) {
        self.ledgers.pages[ledger.0].budget.grant.counts_from.get_or_insert(seq);
    }

    /// Counts a hold that begins (1) or ends (-1).
    pub(crate) fn count_hold(&mut self, ledger: Ledger, change: i64) {
        let budget = &mut self.ledgers.pages[ledger.0].budget;
        if budget.scope.allowance().is_some() {
            budget.grant.holds += change;
        }
        self.note_use(ledger);
    }

    pub(crate) fn note_use(&mut self, ledger: Ledger) {
        let budget = &mut self.ledgers.pages[ledger.0].budget;
        if budget.scope.allowance().is_some() {
            budget.grant.used_at_ms = budget.grant.used_at_ms.max(self.now_ms);
        }
    }

    /// A run that is being denied is not idle, and must not get a new ledger for that.
    pub(crate) fn note_request(&mut self, intent: &Intent, met: &[ScopePath]) {
        for scope in met {
            if let Some(ledger) = self.ledger(scope, intent.unit)
                && let Some(owner) = self.allowances.owner_of(self.budget(ledger))
                && owner.rule.forget_after.is_some()
            {
                self.note_use(ledger);
            }
        }
    }

    /// The allowance's ledger at the scope, which need not exist yet.
    fn meet(&mut self, scope: &ScopePath, unit: Unit) -> Ledger {
        self.ledger(scope, unit).unwrap_or_else(|| {
            let unseen = self.allowances.fresh(scope, unit, Timestamp(self.now_ms));
            self.ledgers.add(unseen.expect("the allowance that gave the scope"), None, false)
        })
    }

    /// As [`Self::meet`], with the id that the ledger will have.
    pub(crate) fn name_unborn(&mut self, scope: &ScopePath, unit: Unit) -> Ledger {
        let ledger = self.meet(scope, unit);
        let budget = &mut self.ledgers.pages[ledger.0].budget;
        budget.ledger_id = ledger_id(budget);
        ledger
    }

    /// The budgets along the intent's path in its unit, root first, and then those that it has `met`.
    pub(crate) fn ledgers_of(&mut self, intent: &Intent, met: &[ScopePath]) -> Vec<Ledger> {
        let Intent { scope_path, unit, .. } = intent;
        let mut ledgers: Vec<_> =
            scope_path.lineage().filter_map(|it| self.ledger(it, *unit)).collect();
        ledgers.extend(met.iter().map(|scope| self.meet(scope, *unit)));
        ledgers
    }

    /// As [`Self::ledgers_of`], for a tenant that may spend and a request that has a budget.
    pub(crate) fn open_ledgers(
        &mut self,
        intent: &Intent,
        met: &[ScopePath],
    ) -> Result<Vec<Ledger>, ApiError> {
        self.tenant.require_open()?;
        let ledgers = self.ledgers_of(intent, met);
        if ledgers.is_empty() { Err(self.unbudgeted(intent).into()) } else { Ok(ledgers) }
    }

    /// Refuses a ledger that its allowance has no room for.
    pub(crate) fn require_room(&self, ledger: Ledger, requested: i64) -> Result<(), Denial> {
        let budget = self.budget(ledger);
        if !self.exists(ledger)
            && let Some(allowance) = self.allowances.owner_of(budget)
            && self.ledgers.count_of(&allowance.name) >= allowance.rule.most_ledgers()
        {
            return Err(budget.denial(Obstacle::MaxLedgers, requested));
        }
        Ok(())
    }

    fn unbudgeted(&self, intent: &Intent) -> Denial {
        let Intent { scope_path, unit, .. } = intent;
        let on_path = scope_path.lineage().find(|scope| self.has_scope(scope)).map(|scope| {
            let units = self.ledgers_at(scope).map(|ledger| self.budget(ledger).unit);
            (ScopePath::from_stored(scope), units.collect())
        });
        match on_path.or_else(|| self.allowances.any_for(intent).map(|(it, unit)| (it, vec![unit])))
        {
            Some((scope, expected_units)) => {
                Denial::WrongUnit { scope, requested_unit: *unit, expected_units }
            }
            None => Denial::NoBudget { scope: scope_path.clone() },
        }
    }
}

/// Unique to the ledger and its birth, with no need for a source of randomness.
fn ledger_id(budget: &Budget) -> Uuid {
    let digest = crate::hash_secret(format!("{}:{}", budget.scope, budget.unit).as_bytes());
    let tail = digest.first_chunk().expect("a digest of 32 bytes");
    uuid::Builder::from_unix_timestamp_millis(budget.created_at.0 as u64, tail).into_uuid()
}
