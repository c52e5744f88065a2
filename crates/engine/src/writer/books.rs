//! Loading a batch's state. Each step issues all its queries before it awaits one, so it costs
//! PostgreSQL one round trip.

use std::sync::Arc;

use cyclesd_ledger::{Book, Budget, Credential, Idempotency, Namespace, Reservation};
use cyclesd_protocol::admin::TenantId;
use cyclesd_store::{
    Result, Tx, allowances, answers, budgets, keys, line_items, rate_windows, reservations, system,
    tenants,
};
use foldhash::{HashMap, HashSet};

use super::batch::{Batch, TenantTasks};
use super::open_book::OpenBook;

/// The present state of the keys whose tenants have changed since they were last seen.
pub(super) type FreshKeys = HashMap<[u8; 32], Arc<Credential>>;

/// The books of the tenants that a batch has locked.
#[derive(Default)]
pub(super) struct Books {
    pub open: HashMap<TenantId, OpenBook>,
    /// Those whose setup has to be read first.
    pub stale: Vec<TenantId>,
    pub fresh_keys: FreshKeys,
}

impl Books {
    /// Begins with what the commands name themselves.
    pub async fn load(tx: &Tx, batch: &Batch) -> Result<Self> {
        let commands = || batch.tenants.iter().flat_map(|it| &it.tasks).map(|task| &task.command);
        let key_hashes = |wanted: fn(&Idempotency) -> bool| {
            commands().map(|it| &it.idempotency).filter(move |it| wanted(it)).map(|it| &it.key_hash)
        };
        let mut scopes = HashSet::default();
        for TenantTasks { tenant_id, tasks, .. } in &batch.tenants {
            let named = tasks.iter().flat_map(|task| task.command.operation.scopes());
            scopes.extend(named.map(|scope| (&**tenant_id, scope)));
        }
        let target_ids: HashSet<_> =
            commands().filter_map(|it| it.operation.reservation()).collect();
        let refunded: HashSet<_> =
            commands().filter_map(|it| it.operation.refunded_call()).collect();

        let locked = tenants::lock(tx, batch.tenants.iter().map(|it| &*it.tenant_id), batch.lock);
        let (now_ms, system_version) = (tx.now_ms(), system::version(tx));
        let budgets = budgets::at_scopes(tx, scopes);
        let reserves = key_hashes(|it| it.namespace == Namespace::Reserve);
        let reserved = reservations::by_key_hashes(tx, reserves);
        let answered = answers::by_key_hashes(tx, key_hashes(Idempotency::may_have_answer));
        let targets = reservations::by_ids::<Reservation>(tx, &target_ids);
        let charges = line_items::of_calls(tx, &refunded);

        let (mut books, writer) = (Self::default(), &batch.writer);
        let mut locked: HashMap<_, _> =
            locked.await?.into_iter().map(|it| (it.tenant_id.clone(), it)).collect();
        let room = writer.context.store.room();
        let (now_ms, system_version) = (now_ms.await?, system_version.await?[0]);
        for TenantTasks { tenant_id, may_load_setup, .. } in &batch.tenants {
            let Some(tenant) = locked.remove(tenant_id) else { continue };
            let setup = match writer.setups.current(&tenant, system_version) {
                Some(setup) => setup,
                None if *may_load_setup => writer.setups.load(tx, &tenant, system_version).await?,
                None => {
                    books.stale.push(tenant.tenant_id);
                    continue;
                }
            };
            let mut open = OpenBook::new(writer.context.clone(), tenant, now_ms, setup);
            open.book.room = room;
            books.open.insert(tenant_id.clone(), open);
        }
        books.file_budgets(budgets.await?);
        for answer in answered.await? {
            books.with(&answer.tenant_id.clone(), |book| book.load_answer(answer));
        }
        for item in charges.await? {
            books.with(&item.tenant_id.clone(), |book| book.load_line_item(item));
        }
        let targets = targets.await?;
        books.show_foreign_targets(batch, &targets);
        for reservation in targets.into_iter().chain(reserved.await?) {
            books.with(&reservation.tenant_id.clone(), |book| book.load_reservation(reservation));
        }
        for TenantTasks { tenant_id, tasks, .. } in &batch.tenants {
            books.open.get_mut(tenant_id).into_iter().for_each(|open| open.plan(tasks));
        }
        books.load_needs(tx, batch).await?;
        Ok(books)
    }

    /// Adds what follows from the tenants' terms and from the reservations.
    async fn load_needs(&mut self, tx: &Tx, batch: &Batch) -> Result<()> {
        let budgets = budgets::at_scopes(tx, self.missing_ledgers().collect::<HashSet<_>>());
        let mut limited = HashSet::default();
        for (tenant_id, open) in &self.open {
            let scopes = open.planned.iter().flat_map(|(_, needs)| &needs.windows);
            limited.extend(scopes.map(|scope| (&**tenant_id, &**scope)));
        }
        let windows = rate_windows::at_scopes(tx, limited);
        let stale_keys: HashSet<_> = self.open.values().flat_map(OpenBook::stale_keys).collect();
        for key in keys::credentials(tx, stale_keys).await? {
            self.fresh_keys.insert(key.secret_hash, batch.writer.context.credentials.remember(key));
        }
        self.file_budgets(budgets.await?);
        for window in windows.await? {
            self.with(&window.tenant_id.clone(), |book| book.load_window(window));
        }

        // An allowance that is about to get another ledger must know whether it has room.
        let mut counted: HashSet<_> =
            self.missing_ledgers().map(|(tenant_id, _)| tenant_id).collect();
        let edited = self.open.iter().filter(|(_, open)| open.changes_terms());
        let edited: Vec<_> = edited.map(|(tenant_id, _)| tenant_id.clone()).collect();
        counted.extend(edited.iter().map(|tenant_id| &**tenant_id));
        for (tenant_id, (name, count)) in allowances::ledger_counts(tx, counted).await? {
            self.with(&tenant_id, |book| book.load_ledger_count(name, count));
        }
        for tenant_id in edited {
            let row = tenants::get(tx, &tenant_id).await?;
            self.with(&tenant_id, |book| book.tenant_row = row);
        }
        Ok(())
    }

    fn missing_ledgers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.open.iter().flat_map(|(tenant_id, OpenBook { planned, book, .. })| {
            let needed = planned.iter().flat_map(|(_, needs)| &needs.ledgers);
            needed.filter(|scope| !book.has_scope(scope)).map(|scope| (&**tenant_id, &**scope))
        })
    }

    /// Rows of tenants without a book were read in vain.
    fn with(&mut self, tenant_id: &str, file: impl FnOnce(&mut Book)) {
        self.open.get_mut(tenant_id).map(|open| &mut open.book).map(file);
    }

    fn file_budgets(&mut self, budgets: Vec<Budget>) {
        for budget in budgets {
            self.with(&budget.tenant_id.clone(), |book| book.load_budget(budget));
        }
    }

    /// A key that names another tenant's reservation is told 403, so its book must know the row.
    fn show_foreign_targets(&mut self, batch: &Batch, targets: &[Reservation]) {
        let by_id: HashMap<_, _> = targets.iter().map(|it| (it.reservation_id, it)).collect();
        for TenantTasks { tenant_id, tasks, .. } in &batch.tenants {
            let named = tasks.iter().filter_map(|it| by_id.get(&it.command.operation.target()?));
            for &foreign in named.filter(|it| it.tenant_id != *tenant_id) {
                self.with(tenant_id, |book| book.load_reservation(foreign.clone()));
            }
        }
    }
}
