//! The budgets in a book, and which of them a request meets.

use cyclesd_protocol::admin::{Allowance, EventType};
use cyclesd_protocol::{ApiError, Denial, Obstacle, ScopePath, Timestamp, Unit};
use foldhash::HashMap;
use serde_json::json;
use uuid::Uuid;

use crate::allowance::scope_for;
use crate::{Book, Budget, Changes, Figures, Intent, Spend};

/// A position in [`Ledgers::pages`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ledger(usize);

#[derive(Debug)]
struct Page {
    budget: Budget,
    /// `None` for an allowance's ledger that the store lacks.
    stored: Option<Budget>,
    /// An allowance's ledger comes to exist when money first moves on it.
    exists: bool,
    /// Only the sweep deletes an idle ledger, since only it waits for a steady clock.
    may_forget: bool,
    /// Spend and debt before the book's commands.
    cost_before: i64,
}

#[derive(Debug, Default)]
pub(crate) struct Ledgers {
    pages: Vec<Page>,
    by_scope: HashMap<ScopePath, [Option<Ledger>; Unit::ALL.len()]>,
    /// How many ledgers the allowances have, for those that may get another.
    counts: HashMap<String, i64>,
}

fn cost(budget: &Budget) -> i64 {
    budget.figures.spent.saturating_add(budget.figures.debt)
}

impl Ledgers {
    fn add(&mut self, budget: Budget, stored: Option<Budget>) -> Ledger {
        let ledger = Ledger(self.pages.len());
        self.by_scope.entry(budget.scope.clone()).or_default()[budget.unit as usize] = Some(ledger);
        let (exists, cost_before) = (stored.is_some(), cost(&budget));
        self.pages.push(Page { budget, stored, exists, may_forget: false, cost_before });
        ledger
    }

    pub fn close_into(self, allowances: &[Allowance], now_ms: i64, changes: &mut Changes) {
        for Page { budget, stored, exists, may_forget, cost_before } in self.pages {
            let amount = cost(&budget) - cost_before;
            if amount > 0 {
                let (tenant_id, scope) = (budget.tenant_id.clone(), budget.scope.clone());
                changes.spend.push(Spend { tenant_id, scope, unit: budget.unit, amount });
            }
            let orphaned = budget.scope.allowance().is_some()
                && budget.grant.holds == 0
                && !allowances.iter().any(|allowance| budget.belongs_to(allowance));
            let idle = may_forget && budget.forgettable_at().is_some_and(|at| at <= now_ms);
            let dates = |it: &Budget| {
                (it.period_end, it.grant.used_at_ms, it.grant.parked, it.tend_at_ms())
            };
            match stored {
                None if exists => changes.new_budgets.push(budget),
                None => {}
                Some(_) if orphaned || idle => changes.dropped_budgets.push(budget),
                Some(old) if dates(&old) != dates(&budget) => changes.restated_budgets.push(budget),
                Some(old) if old != budget => changes.budgets.push(budget),
                Some(_) => {}
            }
        }
    }
}

impl Book {
    /// Renews the budget if that is due. Loading a row again keeps the book's copy, which may have
    /// changed since.
    pub fn load_budget(&mut self, stored: Budget) {
        if self.ledger(&stored.scope, stored.unit).is_some() {
            return;
        }
        let mut budget = stored.clone();
        if let Some(allowance) = self.terms.allowances.iter().find(|it| stored.belongs_to(it)) {
            self.occurrences.extend(budget.renew(&allowance.rule, Timestamp(self.now_ms)));
        }
        self.ledgers.add(budget, Some(stored));
    }

    pub fn load_ledger_count(&mut self, allowance: String, count: i64) {
        self.ledgers.counts.insert(allowance, count);
    }

    pub fn has_scope(&self, scope: &str) -> bool {
        self.ledgers.by_scope.contains_key(scope)
    }

    /// The scopes that allowances add to the request, in its unit.
    pub fn allowance_scopes(&self, intent: &Intent) -> impl Iterator<Item = ScopePath> {
        let in_unit = self.terms.allowances.iter().filter(|it| it.rule.unit == intent.unit);
        in_unit.filter_map(|allowance| scope_for(allowance, intent))
    }

    /// Marks the loaded ledgers of a scope as seen in their present period.
    pub fn note_read(&mut self, scope: &str) {
        for ledger in self.ledgers_at(scope) {
            self.note_use(ledger);
        }
    }

    /// Lets the loaded ledgers of a scope be deleted, if they have long been idle.
    pub fn forget_if_idle(&mut self, scope: &str) {
        for ledger in self.ledgers_at(scope) {
            self.ledgers.pages[ledger.0].may_forget = true;
        }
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

    pub(crate) fn figures_mut(&mut self, ledger: Ledger) -> &mut Figures {
        let Page { budget, exists, .. } = &mut self.ledgers.pages[ledger.0];
        if !std::mem::replace(exists, true) {
            budget.ledger_id = ledger_id(budget);
            let allowance = budget.scope.allowance().unwrap_or_default();
            *self.ledgers.counts.entry(allowance.into()).or_default() += 1;
            let data = json!({"operation": "CREATE"});
            self.occurrences.push(budget.report_change(EventType::BudgetCreated, None, data));
        }
        self.touched.push((ledger, budget.figures));
        &mut budget.figures
    }

    /// Counts a hold that begins (1) or ends (-1).
    pub(crate) fn count_hold(&mut self, ledger: Ledger, change: i64) {
        let budget = &mut self.ledgers.pages[ledger.0].budget;
        if budget.scope.allowance().is_some() {
            budget.grant.holds += change;
        }
    }

    pub(crate) fn note_use(&mut self, ledger: Ledger) {
        let budget = &mut self.ledgers.pages[ledger.0].budget;
        if budget.scope.allowance().is_some() {
            budget.note_use(Timestamp(self.now_ms));
        }
    }

    /// The budgets along the intent's path in its unit, root first, and then its allowances'.
    pub(crate) fn ledgers_of(&mut self, intent: &Intent) -> Vec<Ledger> {
        let Intent { scope_path, unit, .. } = intent;
        let mut ledgers: Vec<_> =
            scope_path.lineage().filter_map(|it| self.ledger(it, *unit)).collect();
        let terms = self.terms.clone();
        for allowance in terms.allowances.iter().filter(|it| it.rule.unit == *unit) {
            let Some(scope) = scope_for(allowance, intent) else { continue };
            let ledger = self.ledger(&scope, *unit).unwrap_or_else(|| {
                let unseen = Budget::of_allowance(allowance, scope, Timestamp(self.now_ms));
                self.ledgers.add(unseen, None)
            });
            self.note_use(ledger);
            ledgers.push(ledger);
        }
        ledgers
    }

    /// As [`Self::ledgers_of`], for a tenant that may spend and a request that has a budget.
    pub(crate) fn open_ledgers(&mut self, intent: &Intent) -> Result<Vec<Ledger>, ApiError> {
        self.tenant.require_open()?;
        let ledgers = self.ledgers_of(intent);
        if ledgers.is_empty() { Err(self.unbudgeted(intent).into()) } else { Ok(ledgers) }
    }

    /// Refuses a ledger that its allowance has no room for.
    pub(crate) fn require_room(&self, ledger: Ledger, requested: i64) -> Result<(), Denial> {
        let budget = self.budget(ledger);
        let mut allowances = self.terms.allowances.iter().filter(|_| !self.exists(ledger));
        if let Some(Allowance { name, rule, .. }) = allowances.find(|it| budget.belongs_to(it))
            && self.ledgers.counts.get(name).is_some_and(|&count| count >= rule.most_ledgers())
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
        let mut allowances = self.terms.allowances.iter();
        let found = on_path.or_else(|| {
            allowances.find_map(|it| Some((scope_for(it, intent)?, vec![it.rule.unit])))
        });
        match found {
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
