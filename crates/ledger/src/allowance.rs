//! Allowances: which ledger a request gets, and how a stored ledger catches up with its rule.

use std::collections::BTreeMap;
use std::sync::Arc;

use cyclesd_protocol::admin::{Allowance, BudgetStatus, Field, RolloverPolicy};
use cyclesd_protocol::{
    ALLOWANCE_SEGMENT, ApiError, Count, ErrorCode, Name, Schedule, ScopePath, Timestamp, Unit,
    fold_case,
};
use foldhash::HashMap;
use uuid::Uuid;

use crate::period::Renewal;
use crate::{Budget, Call, Figures, Grant, Intent, Labels, Occurrence};

/// An allowance as it is stored. An edit touches no ledger: each catches up when it is loaded.
#[derive(Clone, Debug)]
pub struct Edition {
    pub allowance: Allowance,
    /// The tenant's version at the last edit, so it rises even across a deletion.
    pub revision: i64,
    /// A ledger from before this is left over from a deleted allowance of the same name.
    pub first_revision: i64,
    /// The periods that ended before the last edit count as they did then.
    pub former_renew: Option<Schedule>,
    pub former_carry_over: i64,
    /// The row stays until every ledger has been visited.
    pub is_deleted: bool,
}

#[derive(Debug)]
struct Rule {
    edition: Edition,
    /// For each set of `per` fields that exceptions name, as positions: by their segments, the
    /// number of the first such exception.
    exceptions: HashMap<Vec<usize>, HashMap<String, usize>>,
}

impl Rule {
    fn new(edition: Edition) -> Self {
        let rule = &edition.allowance.rule;
        let mut exceptions = HashMap::<_, HashMap<_, _>>::default();
        for (number, exception) in rule.exceptions.iter().enumerate() {
            let (mut positions, mut segments) = (Vec::new(), String::new());
            for (position, field) in rule.per.iter().enumerate() {
                if let Some(value) = exception.conditions.get(field) {
                    field.push_segment(&mut segments, value);
                    positions.push(position);
                }
            }
            exceptions.entry(positions).or_default().entry(segments).or_insert(number);
        }
        Self { edition, exceptions }
    }

    fn amount_at(&self, scope: &str) -> i64 {
        let rule = &self.edition.allowance.rule;
        let segments: Vec<_> = scope.split('/').skip(2).collect();
        let numbers = self.exceptions.iter().filter_map(|(positions, numbers)| {
            let own = positions.iter().flat_map(|&at| ["/", segments.get(at).unwrap_or(&"")]);
            numbers.get(&own.collect::<String>())
        });
        numbers.min().map_or(rule.amount, |&number| rule.exceptions[number].amount).get()
    }

    fn renewal(&self) -> Renewal<'_> {
        let rule = &self.edition.allowance.rule;
        let carry_over_up_to = rule.carry_over_up_to.map_or(0, Count::get);
        Renewal { schedule: rule.renew.as_ref(), carry_over_up_to }
    }

    /// The scope that it adds to the request, if it matches.
    fn scope_for(&self, intent: &Intent) -> Option<ScopePath> {
        let Intent { tenant, scope_path, labels, .. } = intent;
        (tenant.is_some() && self.matches(scope_path, labels))
            .then(|| self.scope(scope_path, labels))
    }

    fn matches(&self, path: &ScopePath, labels: &Labels) -> bool {
        let mut conditions = self.edition.allowance.rule.conditions.iter();
        !self.edition.is_deleted
            && conditions.all(|(field, it)| fold_case(labels.value(path, field)).eq(fold_case(it)))
    }

    fn scope(&self, path: &ScopePath, labels: &Labels) -> ScopePath {
        let Allowance { tenant_id, name, rule, .. } = &self.edition.allowance;
        let mut scope = String::with_capacity(128);
        scope.extend(["tenant:", tenant_id, ALLOWANCE_SEGMENT, name]);
        rule.per.iter().for_each(|field| field.push_segment(&mut scope, labels.value(path, field)));
        ScopePath::from_stored(&scope)
    }

    /// Whether some request would get the ledger at this scope.
    fn can_reach(&self, scope: &str) -> bool {
        let rule = &self.edition.allowance.rule;
        let mut segments = scope.split('/').skip(2);
        let is_next = |field: &Field| {
            let (mut start, mut matched) = (String::new(), String::new());
            field.push_segment(&mut start, "");
            rule.conditions.get(field).iter().for_each(|it| field.push_segment(&mut matched, it));
            segments.next().and_then(|it| it.strip_prefix(&start[1..])).is_some_and(|value| {
                let is_name = value.is_empty() || value.parse::<Name>().is_ok();
                (is_name || !matches!(field, Field::Level(_)))
                    && (matched.is_empty() || matched == start + value)
            })
        };
        rule.per.iter().all(is_next) && segments.next().is_none()
    }
}

/// One tenant's, in the order of their names.
#[derive(Clone, Debug, Default)]
pub struct Allowances(BTreeMap<String, Arc<Rule>>);

/// What has become of a stored ledger.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Kept,
    /// Its holds keep it alive, and a new allowance of the old name has taken it over.
    Restarted,
    Gone,
}

impl FromIterator<Edition> for Allowances {
    fn from_iter<I: IntoIterator<Item = Edition>>(editions: I) -> Self {
        let mut allowances = Self::default();
        editions.into_iter().for_each(|edition| allowances.put(edition));
        allowances
    }
}

impl Allowances {
    pub fn put(&mut self, edition: Edition) {
        self.0.insert(edition.allowance.name.clone(), Rule::new(edition).into());
    }

    pub fn retain(&mut self, is_stored: impl Fn(&str) -> bool) {
        self.0.retain(|name, _| is_stored(name));
    }

    /// How many are not deleted.
    pub fn count(&self) -> usize {
        self.0.values().filter(|it| !it.edition.is_deleted).count()
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Edition> {
        self.0.get(name).map(|it| &it.edition).filter(|it| !it.is_deleted)
    }

    /// A deleted allowance's ledger, kept for its holds, may meet a namesake in another unit.
    fn rule_of(&self, scope: &ScopePath, unit: Unit) -> Option<&Rule> {
        let rule = self.0.get(scope.allowance()?)?;
        (rule.edition.allowance.rule.unit == unit).then_some(rule)
    }

    pub(crate) fn owner_of(&self, budget: &Budget) -> Option<&Allowance> {
        let edition = &self.rule_of(&budget.scope, budget.unit)?.edition;
        (!edition.is_deleted).then_some(&edition.allowance)
    }

    /// The scopes that they add to the request, in its unit.
    pub(crate) fn scopes_for(&self, intent: &Intent) -> Vec<ScopePath> {
        let in_unit = self.0.values().filter(|it| it.edition.allowance.rule.unit == intent.unit);
        in_unit.filter_map(|rule| rule.scope_for(intent)).collect()
    }

    /// The scopes that the `named` ones give the call, or else those that match it.
    pub(crate) fn scopes_of(&self, call: &Call, named: Option<Vec<&str>>) -> Vec<ScopePath> {
        let Call { unit, scope_path, labels, .. } = call;
        let rules: Vec<_> = match named {
            Some(names) => names.into_iter().filter_map(|name| self.0.get(name)).collect(),
            None => self.0.values().filter(|it| it.matches(scope_path, labels)).collect(),
        };
        let in_unit = rules.into_iter().filter(|it| it.edition.allowance.rule.unit == *unit);
        in_unit.map(|rule| rule.scope(scope_path, labels)).collect()
    }

    pub(crate) fn divide_by(&self, dimension: &str) -> bool {
        let mut fields = self.0.values().flat_map(|it| it.edition.allowance.rule.per.iter());
        fields.any(|it| matches!(it, Field::Dimension(key) if **key == *dimension))
    }

    /// `None` if there is no such allowance.
    pub(crate) fn require_reachable(
        &self,
        scope: &ScopePath,
        unit: Unit,
    ) -> Option<Result<(), ApiError>> {
        let rule = self.rule_of(scope, unit).filter(|it| !it.edition.is_deleted)?;
        if rule.can_reach(scope) {
            return Some(Ok(()));
        }
        let Allowance { tenant_id, name, rule, .. } = &rule.edition.allowance;
        let segments: String = rule.per.iter().map(|field| format!("/{field}:<value>")).collect();
        let message = format!(
            "No request can get the ledger {scope}. Those of its allowance are \
             tenant:{tenant_id}{ALLOWANCE_SEGMENT}{name}{segments}, with values that it matches"
        );
        Some(Err(ApiError::new(ErrorCode::BudgetNotFound, message)))
    }

    /// The first ledger that the request would have in any unit.
    pub(crate) fn any_for(&self, intent: &Intent) -> Option<(ScopePath, Unit)> {
        self.0.values().find_map(|it| Some((it.scope_for(intent)?, it.edition.allowance.rule.unit)))
    }

    /// The ledger that a newcomer would get.
    pub(crate) fn fresh(&self, scope: &ScopePath, unit: Unit, now: Timestamp) -> Option<Budget> {
        let rule = self.rule_of(scope, unit).filter(|it| !it.edition.is_deleted)?;
        let (amount, revision) = (rule.amount_at(scope), rule.edition.revision);
        let mut budget = Budget {
            ledger_id: Uuid::nil(),
            tenant_id: rule.edition.allowance.tenant_id.clone(),
            scope: scope.clone(),
            unit,
            status: BudgetStatus::Active,
            commit_overage_policy: None,
            rollover_policy: RolloverPolicy::None,
            period_start: None,
            period_end: None,
            created_at: now,
            updated_at: now,
            figures: Figures { allocated: amount, ..Figures::default() },
            grant: Grant { amount, used_at_ms: now.0, revision, ..Grant::default() },
        };
        budget.enter_period(rule.renewal(), now);
        Some(budget)
    }

    /// The stored ledger as it is now, unless it has been deleted.
    pub fn current(&self, mut budget: Budget, now: Timestamp) -> Option<Budget> {
        (self.catch_up(&mut budget, now, &[], &mut Vec::new()) != Standing::Gone).then_some(budget)
    }

    /// Follows the last edit, as of when it was made, and then the clock.
    pub(crate) fn catch_up(
        &self,
        budget: &mut Budget,
        now: Timestamp,
        thresholds: &[f64],
        occurrences: &mut Vec<Occurrence>,
    ) -> Standing {
        if budget.scope.allowance().is_none() || budget.status == BudgetStatus::Closed {
            return Standing::Kept;
        }
        let unless_held = if budget.grant.holds > 0 { Standing::Kept } else { Standing::Gone };
        let Some(rule) = self.rule_of(&budget.scope, budget.unit) else { return unless_held };
        let Edition { revision, first_revision, former_carry_over, is_deleted, .. } = rule.edition;
        let is_left_over = budget.grant.revision < first_revision;
        if unless_held == Standing::Gone && (is_deleted || is_left_over) {
            return Standing::Gone;
        }
        if is_left_over && let Some(mut fresh) = self.fresh(&budget.scope, budget.unit, now) {
            (fresh.figures.reserved, fresh.grant.holds) =
                (budget.figures.reserved, budget.grant.holds);
            *budget = Budget { ledger_id: budget.ledger_id, ..fresh };
            return Standing::Restarted;
        }
        if budget.grant.revision < revision {
            let edited_at = rule.edition.allowance.updated_at.min(now);
            let schedule = rule.edition.former_renew.as_ref();
            let former = Renewal { schedule, carry_over_up_to: former_carry_over };
            occurrences.extend(budget.renew(former, edited_at));
            let before = budget.clone();
            match is_deleted {
                true => (budget.period_start, budget.period_end) = (None, None),
                false => occurrences.extend(budget.revise(rule, edited_at)),
            }
            if *budget != before {
                budget.updated_at = edited_at;
                occurrences.extend(budget.crossings(&before.figures, thresholds));
            }
            budget.grant.revision = revision;
        }
        occurrences.extend(budget.renew(rule.renewal(), now));
        Standing::Kept
    }
}

impl Budget {
    /// Follows an edit of the allowance. Holds and credit stay, and so do spend and funding unless
    /// they all came before the period that the ledger is now in.
    fn revise(&mut self, rule: &Rule, now: Timestamp) -> Vec<Occurrence> {
        let (before, renewal) = (self.clone(), rule.renewal());
        let period = renewal.schedule.map(|it| it.period_at(now));
        let has_new_period = self.period_end != period.as_ref().map(|it| it.end)
            || rule.edition.former_renew.as_ref() != renewal.schedule;
        let starts_afresh =
            has_new_period && period.is_some_and(|it| self.grant.used_at_ms < it.start.0);
        if has_new_period {
            self.grant.parked = None;
            self.enter_period(renewal, now);
        }
        if starts_afresh {
            self.start_afresh();
        }
        let (mut funded, amount) = (self.funded(), rule.amount_at(&self.scope));
        // An edit to nothing stops even those whose allocation was set by hand.
        if self.grant.is_reset && amount == 0 && self.grant.amount > 0 {
            (self.grant.is_reset, funded) = (false, 0);
        }
        self.grant.amount = amount;
        self.grant.carried = self.grant.carried.min(renewal.most_carried(amount));
        if !self.grant.is_reset {
            let own_funds = self.grant.total().saturating_add(funded).max(0);
            self.figures.allocated = own_funds.saturating_add(self.grant.credit);
        }
        let was_renewed = starts_afresh && before.figures.spent > 0;
        if was_renewed { self.report_renewal(&before) } else { Vec::new() }
    }
}
