//! Loading a batch's state. Each step issues all its queries before it awaits one, so it costs
//! PostgreSQL one round trip.

use std::sync::Arc;

use cyclesd_ledger::{Book, Budget, Credential, Hold, Namespace, Reservation};
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{ApiError, ScopePath, Timestamp};
use cyclesd_store::{
    Result, Rows, Tx, allowances, answers, budgets, holds, keys, rate_windows, reservations,
    system, tenants,
};
use foldhash::{HashMap, HashSet};

use super::batch::Batch;
use super::setup::Setup;
use super::task::{Share, Task};

/// The books of the tenants that a batch has locked.
pub(super) struct Books {
    pub desks: HashMap<TenantId, Desk>,
    /// The present state of the keys whose tenants have changed since they were last seen.
    pub fresh_keys: HashMap<[u8; 32], Arc<Credential>>,
    pub now: Timestamp,
}

pub(super) struct Desk {
    pub book: Book,
    pub setup: Arc<Setup>,
}

type Scopes = HashSet<(TenantId, ScopePath)>;

fn pairs(scopes: &Scopes) -> impl Iterator<Item = (&str, &str)> {
    scopes.iter().map(|(tenant_id, scope)| (&**tenant_id, &**scope))
}

impl Books {
    pub async fn load(tx: &Tx, batch: &Batch) -> Result<Self> {
        let shares = &batch.shares;
        let commands = || shares.iter().flat_map(Share::commands);
        let key_hashes = |wanted: fn(Namespace) -> bool| {
            let keys = commands().map(|command| &command.idempotency);
            keys.filter(move |it| wanted(it.namespace)).map(|it| &it.key_hash)
        };
        let scopes = shares.iter().flat_map(|share| {
            let paths = share.commands().filter_map(|it| Some(&it.operation.intent()?.scope_path));
            let paths: HashSet<_> = paths.collect();
            paths.into_iter().flat_map(ScopePath::lineage).map(|scope| (&*share.tenant_id, scope))
        });
        let scopes: HashSet<_> = scopes.collect();
        let target_ids: HashSet<_> = shares.iter().flat_map(Share::targets).collect();

        let locked = tenants::lock(tx, shares.iter().map(|share| &*share.tenant_id), batch.lock);
        let (now_ms, system_version) = (tx.now_ms(), system::version(tx));
        let budgets = budgets::at_scopes(tx, scopes);
        let reserved = reservations::by_key_hashes(tx, key_hashes(|it| it == Namespace::Reserve));
        let answered = answers::by_key_hashes(tx, key_hashes(|it| it != Namespace::Settle));
        let targets = reservations::by_ids::<Reservation>(tx, &target_ids);

        let (locked, now_ms) = (locked.await?, now_ms.await?);
        let (app, room) = (&batch.app, batch.app.store.room());
        let setups = app.writer.memory.recall(app, tx, &locked, system_version.await?[0]).await?;
        let desks = locked.into_iter().zip(setups).map(|(tenant, (setup, repeats))| {
            let tenant_id = tenant.tenant_id.clone();
            let mut book = Book::new(tenant, now_ms, setup.terms.clone());
            (book.repeats, book.room) = (repeats, room);
            (tenant_id, Desk { book, setup })
        });
        let mut books =
            Self { desks: desks.collect(), fresh_keys: HashMap::default(), now: Timestamp(now_ms) };
        books.file_budgets(budgets).await?;
        for answer in answered.await? {
            books.with(&answer.tenant_id.clone(), |book| book.load_answer(answer));
        }
        let targets = targets.await?;
        books.show_foreign_targets(shares, &targets);
        let mut wanted = books.file_reservations(targets);
        books.file_reservations(reserved.await?);

        let limited = books.limits_of(shares, &mut wanted);
        let (found, windows) =
            (budgets::at_scopes(tx, pairs(&wanted)), rate_windows::at_scopes(tx, pairs(&limited)));
        for key in keys::credentials(tx, books.stale_keys(shares)).await? {
            books.fresh_keys.insert(key.secret_hash, app.credentials.remember(key));
        }
        books.file_budgets(found).await?;
        for window in windows.await? {
            books.with(&window.tenant_id.clone(), |book| book.load_window(window));
        }
        books.count_ledgers(tx, &wanted).await?;
        Ok(books)
    }

    /// Adds the scopes of the allowances that the tasks meet to `ledgers`, and returns those of their
    /// rate limits.
    fn limits_of(&mut self, shares: &[Share], ledgers: &mut Scopes) -> Scopes {
        let mut limited = Scopes::default();
        for share in shares {
            let owned = |scope| (share.tenant_id.clone(), scope);
            self.with(&share.tenant_id, |book| {
                ledgers.extend(share.tended_scopes().cloned().map(owned));
                for command in share.commands() {
                    let intent = command.operation.intent().into_iter();
                    ledgers.extend(intent.flat_map(|it| book.allowance_scopes(it)).map(owned));
                    limited.extend(book.windows_of(command).into_iter().map(owned));
                }
            });
        }
        limited
    }

    /// An allowance that is about to get another ledger must know whether it has room.
    async fn count_ledgers(&mut self, tx: &Tx, wanted: &Scopes) -> Result<()> {
        let missing = pairs(wanted).filter(|&(tenant_id, scope)| {
            self.desks.get(tenant_id).is_some_and(|desk| !desk.book.has_scope(scope))
        });
        let tenant_ids: HashSet<_> = missing.map(|(tenant_id, _)| tenant_id).collect();
        for (tenant_id, (name, count)) in allowances::ledger_counts(tx, tenant_ids).await? {
            self.with(&tenant_id, |book| book.load_ledger_count(name, count));
        }
        Ok(())
    }

    /// Expires a slice of each tenant's lapsed holds. Returns the owner of each that it set aside.
    pub async fn sweep(&mut self, tx: &Tx, tenant_ids: &[&TenantId]) -> Result<Vec<TenantId>> {
        let lapsed = holds::lapsed(tx, tenant_ids.iter().map(|id| &***id), self.now.0).await?;
        let ids = lapsed.iter().map(|hold| &hold.reservation_id);
        let found = reservations::by_ids::<Result<Reservation>>(tx, ids).await?;
        let held = self.file_reservations(found.into_iter().flatten());
        self.file_budgets(budgets::at_scopes(tx, pairs(&held))).await?;

        let mut owners = Vec::new();
        for &tenant_id in tenant_ids {
            let book = &mut self.desks.get_mut(tenant_id).expect("a locked tenant").book;
            let slice: Vec<_> = lapsed.iter().filter(|hold| hold.tenant_id == *tenant_id).collect();
            if slice.len() < holds::SLICE {
                book.mark_swept();
            }
            for hold in slice {
                if let Err(cause) = book.expire(hold) {
                    set_aside(tx, hold, &cause)?;
                    owners.push(tenant_id.clone());
                }
            }
        }
        Ok(owners)
    }

    /// Rows of tenants that are locked elsewhere were read in vain.
    fn with(&mut self, tenant_id: &str, file: impl FnOnce(&mut Book)) {
        self.desks.get_mut(tenant_id).map(|desk| &mut desk.book).map(file);
    }

    async fn file_budgets(&mut self, budgets: Rows<Budget>) -> Result<()> {
        for budget in budgets.await? {
            self.with(&budget.tenant_id.clone(), |book| book.load_budget(budget));
        }
        Ok(())
    }

    /// Returns the ledgers that are still to be loaded for them.
    fn file_reservations(&mut self, reservations: impl IntoIterator<Item = Reservation>) -> Scopes {
        let mut held = Scopes::default();
        for reservation in reservations {
            let tenant_id = reservation.tenant_id.clone();
            self.with(&tenant_id, |book| {
                let missing = reservation.held_scopes.iter().filter(|scope| !book.has_scope(scope));
                held.extend(missing.map(|scope| (tenant_id.clone(), scope.clone())));
                book.load_reservation(reservation);
            });
        }
        held
    }

    /// A key that names another tenant's reservation is told 403, so its book must know the row.
    fn show_foreign_targets(&mut self, shares: &[Share], targets: &[Reservation]) {
        let by_id: HashMap<_, _> = targets.iter().map(|it| (it.reservation_id, it)).collect();
        for share in shares {
            let named = share.commands().filter_map(|it| by_id.get(&it.operation.target()?));
            for &foreign in named.filter(|it| it.tenant_id != share.tenant_id) {
                self.with(&share.tenant_id, |book| book.load_reservation(foreign.clone()));
            }
        }
    }

    fn stale_keys<'a>(&self, shares: &'a [Share]) -> HashSet<&'a [u8; 32]> {
        let mut stale = HashSet::default();
        for share in shares {
            let Some(Desk { book, .. }) = self.desks.get(&share.tenant_id) else { continue };
            for task in &share.tasks {
                if let Task::Command { call, .. } = &**task
                    && let Some(key) = call.key()
                    && key.tenant_version != book.tenant().version
                {
                    stale.insert(&key.secret_hash);
                }
            }
        }
        stale
    }
}

fn set_aside(tx: &Tx, hold: &Hold, cause: &ApiError) -> Result<()> {
    tracing::error!(
        tenant = %hold.tenant_id,
        reservation_id = %hold.reservation_id,
        cause = ?cause.message,
        "a lapsed hold cannot be expired, and is set aside with its funds still reserved"
    );
    holds::set_aside(tx, hold)
}
