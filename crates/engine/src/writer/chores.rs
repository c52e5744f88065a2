//! One slice of a chore. An edit or a closure begins in the transaction of its command, so a small one
//! is all or nothing.
//! A large one goes on from its stored cursor, on any replica and after any crash.

use cyclesd_ledger::{Chore, Closure, Operation, Upkeep};
use cyclesd_protocol::admin::Event;
use cyclesd_protocol::{ALLOWANCE_SEGMENT, RawJson};
use cyclesd_store::budgets::{self, Cursor};
use cyclesd_store::chores::{self, Progress};
use cyclesd_store::{Error, Result, Tx, holds, keys, subscriptions};

use super::open_book::OpenBook;
use crate::chore::{State, begin_chore};

impl OpenBook {
    /// The one that the book's command has begun, or asks to continue.
    pub async fn chore(&mut self, tx: &Tx) -> Result<Option<Progress>> {
        let Some((task, _)) = self.planned.first() else { return Ok(None) };
        let (begun, tenant_id) = (self.book.chore.take(), &self.book.tenant().tenant_id);
        match task.command.operation {
            Operation::Upkeep(Upkeep::Continue) => chores::first_of(tx, tenant_id).await,
            _ => Ok(begun.map(|chore| begin_chore(tenant_id, chore, &task.caller.origin()))),
        }
    }

    pub async fn advance(&mut self, tx: &Tx, mut progress: Progress) -> Result<()> {
        let unreadable = |_| Error::Fault("a stored chore is unreadable".into());
        let mut state: State = progress.state.parse().map_err(unreadable)?;
        let Progress { tenant_id, cursor, .. } = &mut progress;
        let is_done = match &mut state.chore {
            Chore::Revise(name) => self.revise(tx, tenant_id, name, cursor).await?,
            Chore::Close(closure) => self.close(tx, tenant_id, closure, cursor).await?,
            Chore::Publish(events) => {
                while !self.is_full() && !events.is_empty() {
                    let (event, trigger, trace_flags) = events.remove(0);
                    self.publish(Event { trigger, trace_flags, ..event });
                }
                events.is_empty()
            }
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

    /// Keys and subscriptions end with the first slice, however long the ledgers take.
    async fn close(
        &mut self,
        tx: &Tx,
        id: &str,
        closure: &mut Closure,
        cursor: &mut Cursor,
    ) -> Result<bool> {
        let room = self.setup.slice();
        let ledgers = budgets::walk(tx, id, &format!("tenant:{id}"), cursor, room).await?;
        let mut has_more = ledgers.len() >= room;
        ledgers.into_iter().for_each(|ledger| closure.close_budget(&mut self.book, ledger));
        if !has_more {
            let held = holds::some_of(tx, id, self.holds_at_once()).await?;
            let fitting = self.load_holds(tx, &held).await?;
            fitting.iter().for_each(|hold| closure.release_hold(&mut self.book, hold.clone()));
            has_more = fitting.len() < held.len() || held.len() == self.holds_at_once();
        }

        let (webhooks, api_keys) =
            (subscriptions::undisabled_of(tx, id, room), keys::unrevoked_of(tx, id, room));
        let (mut webhooks, mut api_keys) = (webhooks.await?, api_keys.await?);
        for webhook in &mut webhooks {
            closure.disable_webhook(&mut self.book, webhook);
            subscriptions::update(tx, webhook)?;
        }
        for key in &mut api_keys {
            closure.revoke_key(&mut self.book, key);
            keys::update(tx, key)?;
        }
        let is_done = !has_more && webhooks.len() < room && api_keys.len() < room;
        if is_done {
            closure.finish(&mut self.book);
        }
        Ok(is_done)
    }

    fn publish(&mut self, event: Event) {
        let (all, at) = (self.setup.receivers(self.book.tenant().status), event.timestamp);
        self.outbox.route(event, all.filter(|it| it.created_at <= at));
    }
}
