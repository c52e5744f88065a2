//! One slice of an edit or a closure. The first is in the transaction of its command, so a small one
//! is all or nothing. A large one goes on from its stored cursor, on any replica and after any crash.

use cyclesd_ledger::{Chore, Closure, Operation, Upkeep};
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{ALLOWANCE_SEGMENT, RawJson};
use cyclesd_store::budgets::{self, Cursor};
use cyclesd_store::chores::{self, Progress};
use cyclesd_store::{Error, Result, Tx, holds, keys, subscriptions};
use serde::{Deserialize, Serialize};

use super::open_book::OpenBook;
use crate::Origin;

#[derive(Serialize, Deserialize)]
struct State {
    chore: Chore,
    origin: Origin,
}

pub(crate) fn begin_chore(tenant_id: &TenantId, chore: Chore, origin: &Origin) -> Progress {
    let name = if let Chore::Revise(name) = &chore { name.clone() } else { String::new() };
    let state = RawJson::of(&State { chore, origin: origin.clone() });
    Progress { tenant_id: tenant_id.clone(), name, state, cursor: Cursor::default() }
}

impl OpenBook {
    /// The one that the book's command has begun, or asks to continue.
    pub async fn chore(&mut self, tx: &Tx) -> Result<Option<Progress>> {
        let Some((task, _)) = self.planned.first() else { return Ok(None) };
        let (begun, tenant_id) = (self.book.chore.take(), &self.book.tenant().tenant_id);
        match task.command.operation {
            Operation::Upkeep(Upkeep::Continue) => chores::first_of(tx, tenant_id).await,
            _ => Ok(begun.map(|chore| begin_chore(tenant_id, chore, &task.caller.origin))),
        }
    }

    pub async fn advance(&mut self, tx: &Tx, mut progress: Progress) -> Result<()> {
        let unreadable = |_| Error::Fault("a stored chore is unreadable".into());
        let mut state: State = progress.state.parse().map_err(unreadable)?;
        let Progress { tenant_id, cursor, .. } = &mut progress;
        let is_done = match &mut state.chore {
            Chore::Revise(name) => self.revise(tx, tenant_id, name, cursor).await?,
            Chore::Close(closure) => self.close(tx, tenant_id, closure, cursor).await?,
        };
        self.record(&state.origin);
        match is_done {
            true => chores::delete(tx, &progress.tenant_id, &progress.name),
            false => chores::put(tx, Progress { state: RawJson::of(&state), ..progress }),
        }
    }

    async fn revise(&mut self, tx: &Tx, id: &str, name: &str, cursor: &mut Cursor) -> Result<bool> {
        // Few of these ledgers have an event, so more of them fit.
        let (root, room) =
            (format!("tenant:{id}{ALLOWANCE_SEGMENT}{name}"), 4 * self.setup.slice());
        let ledgers = budgets::walk(tx, id, &root, cursor, room).await?;
        let is_done = ledgers.len() < room;
        ledgers.into_iter().for_each(|ledger| self.book.load_budget(ledger));
        Ok(is_done)
    }

    /// Each kind begins once the one before it is done.
    async fn close(
        &mut self,
        tx: &Tx,
        id: &str,
        closure: &mut Closure,
        cursor: &mut Cursor,
    ) -> Result<bool> {
        let room = self.setup.slice();
        let ledgers = budgets::walk(tx, id, &format!("tenant:{id}"), cursor, room).await?;
        let has_more = ledgers.len() >= room;
        ledgers.into_iter().for_each(|ledger| closure.close_budget(&mut self.book, ledger));
        if has_more {
            return Ok(false);
        }

        let held = holds::some_of(tx, id, self.holds_at_once()).await?;
        let fitting = self.load_holds(tx, &held).await?;
        fitting.iter().for_each(|hold| closure.release_hold(&mut self.book, hold.clone()));
        if fitting.len() < held.len() || held.len() == self.holds_at_once() {
            return Ok(false);
        }

        let mut webhooks = subscriptions::undisabled_of(tx, id, room).await?;
        for webhook in &mut webhooks {
            closure.disable_webhook(&mut self.book, webhook);
            subscriptions::update(tx, webhook)?;
        }
        if webhooks.len() == room {
            return Ok(false);
        }

        let mut api_keys = keys::unrevoked_of(tx, id, room).await?;
        for key in &mut api_keys {
            closure.revoke_key(&mut self.book, key);
            keys::update(tx, key)?;
        }
        let is_done = api_keys.len() < room;
        if is_done {
            closure.finish(&mut self.book);
        }
        Ok(is_done)
    }
}
