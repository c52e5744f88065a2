//! One transaction: load, decide, write.

use std::sync::Arc;

use cyclesd_ledger::{Changes, Outcome};
use cyclesd_protocol::admin::AuditEntry;
use cyclesd_store::{Lock, Result, Tx, audit, changes};

use super::books::Books;
use super::task::{Actor, Share, Task, Verdict};
use crate::auth::{Credentials, unknown_key};

pub(super) struct Batch {
    pub shares: Vec<Share>,
    pub credentials: Arc<Credentials>,
    pub retention_ms: i64,
    pub lock: Lock,
}

/// For each share, unless its tenant is locked elsewhere, a verdict for each task, unless the task
/// awaits more of the sweep than one batch does.
pub(super) type Verdicts = Vec<Option<Vec<Option<Verdict>>>>;

impl Batch {
    pub async fn run(self, tx: Tx) -> Result<Verdicts> {
        let mut books = Books::load(&tx, &self).await?;
        let undecided = |share: &Share| {
            books.by_tenant.contains_key(&share.tenant_id).then(|| vec![None; share.tasks.len()])
        };
        let mut verdicts: Verdicts = self.shares.iter().map(undecided).collect();
        let mut entries = Vec::new();

        self.decide(&mut books, &mut verdicts, &mut entries);
        let awaiting_sweep = self.shares.iter().zip(&verdicts).filter_map(|(share, verdicts)| {
            verdicts.as_ref()?.iter().any(Option::is_none).then_some(&share.tenant_id)
        });
        let awaiting_sweep: Vec<_> = awaiting_sweep.collect();
        if !awaiting_sweep.is_empty() {
            books.sweep(&tx, &awaiting_sweep).await?;
            self.decide(&mut books, &mut verdicts, &mut entries);
        }

        let mut changed = Changes::default();
        books.by_tenant.into_values().for_each(|book| book.close_into(&mut changed));
        changes::write(&tx, &changed)?;
        audit::insert(&tx, &entries)?;
        Ok(verdicts)
    }

    /// Applies each tenant's undecided tasks in order, up to the first that needs the sweep.
    fn decide(&self, books: &mut Books, verdicts: &mut Verdicts, entries: &mut Vec<AuditEntry>) {
        for (share, verdicts) in self.shares.iter().zip(verdicts) {
            let slots = share.tasks.iter().zip(verdicts.iter_mut().flatten());
            for (task, slot) in slots.filter(|(_, slot)| slot.is_none()) {
                *slot = apply(books, share, task, entries);
                if slot.is_none() && task.command().is_some() {
                    break;
                }
            }
        }
    }
}

fn apply(
    books: &mut Books,
    share: &Share,
    task: &Task,
    entries: &mut Vec<AuditEntry>,
) -> Option<Verdict> {
    let book = books.by_tenant.get_mut(&share.tenant_id)?;
    let Task::Command { actor, command, .. } = task else {
        return (!book.awaits_sweep()).then_some(Ok(None));
    };
    let key = match actor {
        Actor::Admin(_) => None,
        Actor::Key(key) if key.tenant_version == book.tenant().version => Some(key),
        Actor::Key(stale) => match books.fresh_keys.get(&stale.secret_hash) {
            None => return Some(Err(unknown_key())),
            fresh => fresh,
        },
    };
    let Outcome::Done(result) = book.apply(key.map(|key| &**key), command) else { return None };
    if let (Actor::Admin(entry), Ok(success)) = (actor, &result)
        && !success.replayed
    {
        entries.push(AuditEntry::clone(entry));
    }
    Some(result.map(Some))
}
