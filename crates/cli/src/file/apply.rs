//! `cyclesd apply`.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::io::Read;
use std::path::PathBuf;

use anyhow::Result;
use cyclesd_client::Error;
use cyclesd_protocol::admin::{TenantStatus, same_value};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::item::{Key, Kind};
use super::plan::{Action, Change, Difference, Plan};
use super::send::Partly;
use super::source::{Problem, Problems, assignment, inline};
use super::wanted::Wanted;
use super::{existing, removal, source, wanted, wire};
use crate::failure::Exit;
use crate::session::{AT_ONCE, Session};
use crate::view::counted;
use crate::{input, terminal};

/// Notes past this many are only counted, so that they do not bury the diff.
const MOST_NOTES: usize = 20;

#[derive(clap::Args)]
pub struct Options {
    /// A TOML file, or - for standard input
    file: PathBuf,
    /// Show the changes, and make none
    #[arg(long)]
    dry_run: bool,
    /// As --dry-run, and exit with 9 if there are changes
    #[arg(long)]
    check: bool,
    /// Also delete the allowances and webhooks, and disable the policies, that the file's tenants
    /// have and the file does not
    #[arg(long)]
    prune: bool,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<()> {
        let bytes = self.read()?;
        let refusal = |problems| self.refusal(&bytes, problems);
        let document = source::parse(&bytes).map_err(|problem| refusal([problem].into()))?;
        let wanted = wanted::read(&document).map_err(refusal)?;
        let in_file: BTreeSet<_> = wanted.keys().map(|key| (&*key.tenant, key.kind)).collect();
        // A tenant's budgets can be very many, and none is ever removed.
        let is_wanted = |tenant: &str, kind| {
            in_file.contains(&(tenant, kind))
                || kind.is_rule() && in_file.contains(&(tenant, Kind::Tenant))
        };
        let existing = existing::load(session, is_wanted).await?;
        let mut plan = Plan::new(&wanted, &existing, self.prune);
        rehearse(session, &wanted, &mut plan).await?;
        if !plan.problems.is_empty() {
            return Err(refusal(plan.problems));
        }
        removal::look_up_losses(session, &mut plan.changes).await?;
        self.carry_out(session, plan).await
    }

    async fn carry_out(&self, session: &Session, plan: Plan<'_>) -> Result<()> {
        let Plan { changes, notes, skipped, .. } = plan;
        let show: fn(String) = if session.json { terminal::note } else { terminal::say };
        changes.iter().flat_map(diff).for_each(show);
        let skips = skipped.iter().map(|(key, status)| {
            format!("{key} is skipped, because the tenant is {}.", status.as_str().to_lowercase())
        });
        let notes: Vec<_> = skips.chain(notes).collect();
        notes.iter().take(MOST_NOTES).for_each(|note| terminal::note(format!("note: {note}")));
        if notes.len() > MOST_NOTES {
            terminal::note(format!(
                "note: and {} more, which --json lists.",
                notes.len() - MOST_NOTES
            ));
        }
        let report = |applied: bool| json!({"applied": applied, "changes": changes.iter().map(as_json).collect::<Value>(), "notes": notes});
        let count = |action| changes.iter().filter(|change| change.action == action).count();
        let [new, changed, removed] = [Action::Create, Action::Update, Action::Remove].map(count);
        let summary = format!("{new} to create, {changed} to change, {removed} to remove.");
        if changes.is_empty() && skipped.is_empty() {
            session.done(&report(false), "The server already matches the file.");
        } else if changes.is_empty() {
            session.done(&report(false), "The server matches the rest of the file.");
        } else if self.dry_run || self.check {
            session.done(&report(false), format!("{summary} Nothing was changed."));
        } else {
            let losses = changes
                .iter()
                .filter_map(|it| Some(format!("With {}: {}", it.key, it.loss.warning()?)));
            session.confirm(&Vec::from_iter([summary].into_iter().chain(losses)))?;
            execute(session, &changes).await?;
            session.done(&report(true), format!("Made {}.", counted(changes.len(), "change")));
        }
        // A closed tenant can never match again, so it fails no check.
        let is_due = skipped.iter().any(|(_, status)| *status != TenantStatus::Closed);
        if self.check && (is_due || !changes.is_empty()) {
            return Err(Exit::Differs.because("the server differs from the file"));
        }
        Ok(())
    }

    fn read(&self) -> Result<Vec<u8>> {
        let mut piped = Vec::new();
        let bytes = match self.file.to_str() {
            Some("-") => std::io::stdin().read_to_end(&mut piped).map(|_| piped),
            _ => std::fs::read(&self.file),
        };
        bytes.map_err(|error| {
            Exit::Invalid.because(format!("cannot read {}: {error}", self.file.display()))
        })
    }

    fn refusal(&self, bytes: &[u8], problems: Problems) -> anyhow::Error {
        let lines: Vec<_> = str::from_utf8(bytes).unwrap_or_default().lines().collect();
        for Problem { line, cause } in &problems {
            let code = lines.get(line - 1).and_then(|text| text.split('#').next());
            let hint = input::lookalike(code.unwrap_or_default());
            terminal::note(format!("{}:{line}: {cause}{hint}", self.file.display()));
        }
        Exit::Invalid
            .because(format!("found {}, and changed nothing", counted(problems.len(), "problem")))
    }
}

async fn rehearse(session: &Session, wanted: &Wanted, plan: &mut Plan<'_>) -> Result<()> {
    let rehearsals =
        stream::iter(&plan.changes).map(async |it| (it.key, it.rehearse(&session.api).await));
    for (key, outcome) in rehearsals.buffer_unordered(AT_ONCE).collect::<Vec<_>>().await {
        let Err(error) = outcome else { continue };
        let Some(Error::Refused { status: 400, refusal }) = error.downcast_ref() else {
            return Err(error);
        };
        plan.problems.insert(wire::blame(&wanted[key].node, refusal.reason.as_ref(), refusal));
    }
    Ok(())
}

/// Tenants come before what they own. Removals come last, so a renamed limit is never absent.
async fn execute(session: &Session, changes: &[Change<'_>]) -> Result<()> {
    let phase = |change: &Change<'_>| match change.action {
        Action::Remove => 2,
        _ => usize::from(change.key.kind != Kind::Tenant),
    };
    let (made, failures) = (Cell::new(0), RefCell::new(Vec::new()));
    for current in 0..=2 {
        // After a failure nothing new is sent, and what is under way is counted.
        let goes_on = || failures.borrow().is_empty();
        if current == 2
            && goes_on()
            && let Err(error) = removal::require_as_shown(session, changes).await
        {
            failures.borrow_mut().push(error);
        }
        let due = changes.iter().filter(|it| phase(it) == current).take_while(|_| goes_on());
        let send = async |change: &Change<'_>| match change.send(&session.api).await {
            Ok(()) => made.set(made.get() + 1),
            Err(error) => failures.borrow_mut().push(error.context(change.key.to_string())),
        };
        stream::iter(due).for_each_concurrent(AT_ONCE, send).await;
    }
    let mut failures = failures.into_inner();
    if failures.is_empty() {
        return Ok(());
    }
    let in_part = match failures.iter().filter(|it| it.is::<Partly>()).count() {
        0 => String::new(),
        count => format!(", and {count} in part"),
    };
    let first = failures.remove(0);
    failures.iter().filter(|it| it.is::<Partly>()).for_each(|it| terminal::note(format!("{it:#}")));
    let (made, all) = (made.get(), counted(changes.len(), "change"));
    terminal::note(format!("Made {made} of {all}{in_part}. Apply the file again to see the rest."));
    Err(first)
}

fn diff(change: &Change<'_>) -> Vec<String> {
    let sign = match change.action {
        Action::Create => '+',
        Action::Update => '~',
        Action::Remove => '-',
    };
    let defaults = change.key.kind.defaults();
    let shown = |field: &str, value: &Option<Value>| match (value, defaults.get(field)) {
        (Some(value), _) => inline(value),
        (_, Some(default)) if !same_value(default, &Value::Null) => {
            format!("{} (default)", inline(default))
        }
        _ => "(none)".into(),
    };
    let fields = change.differences.iter().map(|Difference { field, from, to }| match to {
        Some(to) if change.action == Action::Create => format!("    {}", assignment(field, to)),
        _ => format!("    {field}: {} -> {}", shown(field, from), shown(field, to)),
    });
    let warning = change.loss.warning().map(|it| format!("    {it}"));
    [format!("{sign} {}", change.key)].into_iter().chain(fields).chain(warning).collect()
}

fn as_json(change: &Change<'_>) -> Value {
    let Key { kind, name, unit, .. } = change.key;
    let mut json = json!({
        "action": change.action, "kind": kind, "tenant_id": change.key.owner(), "name": name,
        "unit": unit, "fields": change.differences,
    });
    if let Some(warning) = change.loss.warning() {
        json["warning"] = warning.into();
    }
    json
}
