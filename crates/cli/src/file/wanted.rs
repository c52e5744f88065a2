//! The layout of a file: plans, tenants, and the entries that each tenant ends up with.

use std::collections::{BTreeMap, BTreeSet};

use cyclesd_protocol::admin::TenantId;

use super::item::{Key, Kind};
use super::source::{Content, Node, Problem, Problems, Table};
use super::wire::{self, Item};

const OWNED: [Kind; 4] = [Kind::Budget, Kind::Allowance, Kind::Policy, Kind::Webhook];

pub type Wanted = BTreeMap<Key, Item>;

/// Collects every problem, so that one run shows them all.
#[derive(Default)]
struct Reader {
    wanted: Wanted,
    problems: Problems,
    /// Entries that lack a misspelled part, and would seem to have other mistakes for it.
    partial: BTreeSet<Key>,
}

/// The entries of one tenant, before they are checked.
type Entries = BTreeMap<Key, Node>;

pub fn read(document: &Node) -> Result<Wanted, Problems> {
    let mut reader = Reader::default();
    reader.known_keys(document, "the file", &["plans", "tenants", "webhooks"]);
    let plans = reader.section(document, "plans");
    for plan in plans.values() {
        // Whether or not a tenant has it yet.
        let mut unused = Reader::default();
        let entries = unused.tenant("any-tenant", &[plan]);
        unused.check(entries);
        reader.problems.append(&mut unused.problems);
        reader
            .problems
            .extend(plan.get("plan").map(|it| it.problem("plan: a plan cannot have a plan")));
    }
    for (id, tenant) in reader.section(document, "tenants") {
        let plan = tenant.get("plan").map(|name| {
            let plan = name.json().as_str().and_then(|name| plans.get(name));
            plan.ok_or_else(|| name.problem(format!("plan: the file has no plan {}", name.json())))
        });
        let plan = reader.note(plan.transpose());
        if let Err(cause) = id.parse::<TenantId>() {
            reader.problems.insert(tenant.problem(format!("a tenant's id {cause}")));
            continue;
        }
        let layers: Vec<_> = plan.flatten().into_iter().chain([&tenant]).collect();
        let entries = reader.tenant(&id, &layers);
        // Without its plan, a tenant's entries may be only parts.
        if plan.is_some() {
            reader.check(entries);
        }
    }
    let webhooks = reader.entries(&TenantId::SYSTEM, document, Kind::Webhook);
    reader.check(webhooks);
    // A failed `cyclesd export > file` leaves one, and it must not pass for a match.
    if reader.wanted.is_empty() && reader.problems.is_empty() {
        reader.problems.insert(document.problem("the file has no tenant and no webhook"));
    }
    if reader.problems.is_empty() { Ok(reader.wanted) } else { Err(reader.problems) }
}

impl Reader {
    fn note<T>(&mut self, outcome: Result<T, Problem>) -> Option<T> {
        outcome.map_err(|problem| self.problems.insert(problem)).ok()
    }

    fn section(&mut self, parent: &Node, name: &str) -> Table {
        let table = parent.get(name).and_then(|section| self.note(section.table(name)));
        table.cloned().unwrap_or_default()
    }

    /// Returns whether the node is a table that has no others.
    fn known_keys(&mut self, node: &Node, name: &str, known: &[&str]) -> bool {
        let Some(table) = self.note(node.table(name)) else { return false };
        let unknown: Vec<_> =
            table.iter().filter(|(key, _)| !known.contains(&key.as_str())).collect();
        self.problems.extend(unknown.iter().map(|(key, value)| {
            value.problem(format!("{key}: unknown key; {name} takes {}", known.join(", ")))
        }));
        unknown.is_empty()
    }

    /// Each layer overrides the one before it, field by field.
    fn tenant(&mut self, id: &str, layers: &[&Node]) -> Entries {
        let fields = Kind::Tenant.fields();
        let known = [&["plan"], &fields[..], &OWNED.map(Kind::plural)].concat();
        let mut merged = Entries::new();
        for &layer in layers {
            self.known_keys(layer, "a tenant or a plan", &known);
            let settings =
                fields.iter().filter_map(|&field| Some((field.into(), layer.get(field)?.clone())));
            let settings = Node { line: layer.line, content: Content::Table(settings.collect()) };
            let owned = OWNED.into_iter().flat_map(|kind| self.entries(id, layer, kind));
            for (key, entry) in owned.chain([(Key::new(id, Kind::Tenant, ""), settings)]) {
                let entry = entry.over(merged.remove(&key));
                merged.insert(key, entry);
            }
        }
        merged
    }

    fn entries(&mut self, tenant: &str, layer: &Node, kind: Kind) -> Entries {
        let (noun, known) = (format!("each {kind}"), wire::keys_in_file(kind));
        if kind != Kind::Budget {
            let named = self.section(layer, kind.plural()).into_iter();
            let named = named.map(|(name, entry)| (Key::new(tenant, kind, &name), entry));
            let entries: Entries = named.collect();
            for (key, entry) in &entries {
                if !self.known_keys(entry, &noun, &known) {
                    self.partial.insert(key.clone());
                }
            }
            return entries;
        }
        let listed = layer.get(kind.plural()).and_then(|node| match &node.content {
            Content::List(budgets) => Some(&budgets[..]),
            _ => self.note(Err(
                node.problem("budgets: must be a list, as [[tenants.acme.budgets]] makes")
            )),
        });
        let mut entries = Entries::new();
        for budget in listed.unwrap_or_default() {
            if self.known_keys(budget, &noun, &known)
                && let Some(key) = self.note(wire::budget_key(tenant, budget))
                && let Some(twin) = entries.insert(key, budget.clone())
            {
                let cause = format!("line {} has a budget with the same scope and unit", twin.line);
                self.problems.insert(budget.problem(cause));
            }
        }
        entries
    }

    fn check(&mut self, entries: Entries) {
        for (key, entry) in entries {
            if !self.partial.contains(&key)
                && let Some(item) = self.note(wire::item(&key, entry))
            {
                self.wanted.insert(key, item);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::{Config, RngSeed};

    use super::super::source;

    const EXAMPLE: &str = include_str!("../../../../examples/budgets.toml");

    #[rustfmt::skip]
    const VALUES: &[&str] = &[
        "1", "-1", "1.5", "nan", "true", "''", "'$1'", "'é'", "2027-01-01", "[]", "[1]", "[[]]", "[{}]",
        "[{ amount = {} }]", "{}", "{ every = 1 }", "{ amount = '$1' }", "99999999999999999999",
    ];

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn any_edit_is_read_or_refused_at_a_line_of_the_file(
            edits in vec((any::<Index>(), prop::option::of(select(VALUES))), 1..4),
        ) {
            let settings = EXAMPLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
            let mut lines: Vec<_> = settings.map(String::from).collect();
            for (at, value) in edits {
                let line = at.get_mut(&mut lines);
                let key = line.split('=').next().unwrap().trim_matches(['[', ']']);
                *line = value.map_or(String::new(), |value| format!("{key} = {value}"));
            }
            let problems = match source::parse(lines.join("\n").as_bytes()) {
                Ok(document) => super::read(&document).err().unwrap_or_default(),
                Err(problem) => [problem].into(),
            };
            for problem in problems {
                prop_assert!(!lines[problem.line - 1].is_empty(), "{problem:?}");
            }
        }
    }
}
