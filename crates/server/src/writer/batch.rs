//! One transaction: load, decide, write.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cyclesd_ledger::{Changes, Outcome, Repeats, Spend, Tally};
use cyclesd_protocol::admin::{AuditEntry, TenantId};
use cyclesd_protocol::{ApiError, Timestamp};
use cyclesd_store::{Lock, Result, Tx, audit, changes, evidence};

use super::books::{Books, Desk};
use super::task::{Share, Task, Verdict, Visit};
use crate::app::App;
use crate::auth::unknown_key;
use crate::events::{Origin, Outbox, Published};
use crate::log;

/// A batch that takes longer counts towards `system.high_latency`.
const SLOW: Duration = Duration::from_secs(1);

pub(super) struct Batch {
    pub app: Arc<App>,
    pub shares: Vec<Share>,
    pub lock: Lock,
}

/// For each share, unless its tenant is locked elsewhere, a verdict for each task, unless the task
/// awaits more of the sweep than one batch does.
pub(super) type Verdicts = Vec<Option<Vec<Option<Verdict>>>>;

/// The rows that a batch writes besides the ledger's.
#[derive(Default)]
struct Records {
    entries: Vec<AuditEntry>,
    outbox: Outbox,
}

/// What may be counted and remembered once the batch has committed.
struct Aftermath {
    published: Published,
    tenants: Vec<(TenantId, Tally, Repeats)>,
    spend: Vec<Spend>,
    set_aside: Vec<TenantId>,
    decided_at: Instant,
}

impl Batch {
    pub async fn commit(self) -> Result<Verdicts> {
        let (app, started) = (self.app.clone(), Instant::now());
        let size: usize = self.shares.iter().map(|share| share.tasks.len()).sum();
        let written = app.store.write_batch(|tx| self.run(tx)).await;
        let now_ms = app.store.clock().now_ms();
        app.activity.note_batch(started.elapsed() > SLOW, now_ms);
        let (verdicts, aftermath) = written?;
        app.metrics.runtime.batch_size.observe(size as f64);
        aftermath.settle(&app, now_ms);
        Ok(verdicts)
    }

    async fn run(self, tx: Tx) -> Result<(Verdicts, Aftermath)> {
        let mut books = Books::load(&tx, &self).await?;
        let undecided = |share: &Share| {
            books.desks.contains_key(&share.tenant_id).then(|| vec![None; share.tasks.len()])
        };
        let mut verdicts: Verdicts = self.shares.iter().map(undecided).collect();
        let mut records = Records::default();
        for desk in books.desks.values_mut() {
            records.take_events(desk, books.now, || Origin::background("allowance-renewal"));
        }

        self.decide(&mut books, &mut verdicts, &mut records);
        let awaiting_sweep = self.shares.iter().zip(&verdicts).filter_map(|(share, verdicts)| {
            verdicts.as_ref()?.iter().any(Option::is_none).then_some(&share.tenant_id)
        });
        let awaiting_sweep: Vec<_> = awaiting_sweep.collect();
        let mut set_aside = Vec::new();
        if !awaiting_sweep.is_empty() {
            set_aside = books.sweep(&tx, &awaiting_sweep).await?;
            for desk in books.desks.values_mut() {
                records.take_events(desk, books.now, || Origin::background("expiry-sweeper"));
            }
            self.decide(&mut books, &mut verdicts, &mut records);
        }

        let (mut changed, mut tenants) = (Changes::default(), Vec::new());
        for (tenant_id, Desk { book, .. }) in books.desks {
            tenants.push((tenant_id, book.tally, book.repeats.clone()));
            book.close_into(&mut changed);
        }
        let drafts = std::mem::take(&mut changed.drafts);
        let write = || changes::write(&tx, &changed);
        let (envelopes, written) = match &self.app.notary {
            Some(notary) => notary.sign_during(drafts, write),
            None => (Vec::new(), write()),
        };
        written?;
        evidence::insert(&tx, &envelopes)?;
        audit::insert(&tx, &records.entries)?;
        let published = records.outbox.write(&tx)?;
        let spend = std::mem::take(&mut changed.spend);
        Ok((
            verdicts,
            Aftermath { published, tenants, spend, set_aside, decided_at: Instant::now() },
        ))
    }

    /// Applies each tenant's undecided tasks in order, up to the first that needs the sweep.
    fn decide(&self, books: &mut Books, verdicts: &mut Verdicts, records: &mut Records) {
        for (share, verdicts) in self.shares.iter().zip(verdicts) {
            let slots = share.tasks.iter().zip(verdicts.iter_mut().flatten());
            for (task, slot) in slots.filter(|(_, slot)| slot.is_none()) {
                *slot = apply(books, share, task, records);
                if slot.is_none() && task.command().is_some() {
                    break;
                }
            }
        }
    }
}

fn apply(books: &mut Books, share: &Share, task: &Task, records: &mut Records) -> Option<Verdict> {
    let desk = books.desks.get_mut(&share.tenant_id)?;
    let (call, command, audit) = match task {
        Task::Command { call, command, audit, .. } => (call, command, audit),
        Task::Sweep => return (!desk.book.awaits_sweep()).then_some(Ok(None)),
        Task::Redate(id) => {
            desk.book.redate(*id);
            return Some(Ok(None));
        }
        Task::Tend(scopes, visit) => {
            for scope in scopes {
                match visit {
                    Visit::Read => desk.book.note_read(scope),
                    Visit::Sweep => desk.book.forget_if_idle(scope),
                }
            }
            return Some(Ok(None));
        }
    };
    let key = match call.key() {
        Some(stale) if stale.tenant_version != desk.book.tenant().version => {
            let Some(fresh) = books.fresh_keys.get(&stale.secret_hash) else {
                return Some(Err(unknown_key()));
            };
            Some(fresh)
        }
        key => key,
    };
    if command.witness.is_some() && !desk.setup.may_sign() {
        let message =
            "This replica's evidence key has been retired; retry on one that has the new key";
        return Some(Err(ApiError::unavailable(message)));
    }
    let Outcome::Done(result) = desk.book.apply(key.map(|key| &**key), command) else {
        return None;
    };
    records.take_events(desk, books.now, || Origin::of(call));
    if let (Some(entry), Ok(success)) = (audit, &result)
        && !success.replayed
    {
        records.entries.push(AuditEntry::clone(entry));
    }
    Some(result.map(Some))
}

impl Records {
    fn take_events(&mut self, desk: &mut Desk, now: Timestamp, origin: impl Fn() -> Origin) {
        for occurrence in desk.book.take_occurrences() {
            let event = origin().event(&desk.book.tenant().tenant_id, now, occurrence);
            self.outbox.add(event, desk.setup.subscriptions());
        }
    }
}

impl Aftermath {
    fn settle(self, app: &Arc<App>, now_ms: i64) {
        let metrics = &app.metrics.runtime;
        metrics.commit_seconds.observe(self.decided_at.elapsed().as_secs_f64());
        self.published.announce(app);
        for (tenant_id, tally, repeats) in self.tenants {
            app.writer.memory.keep_repeats(&tenant_id, repeats);
            app.activity.note_tally(&tenant_id, &tally, now_ms);
            if tally.over_storage > 0 && log::is_due(&tenant_id, now_ms) {
                tracing::warn!(tenant = %tenant_id, "requests are refused or stored in part, to bound storage");
            }
            let counts = [
                (&metrics.expired, tally.expiries),
                (&metrics.overdrafts, tally.overdrafts),
                (&metrics.denials, tally.denials),
                (&metrics.over_storage, tally.over_storage),
            ];
            for (counters, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
                counters.get_or_create(&[app.metrics.tenant(&tenant_id)]).inc_by(count);
            }
        }
        for tenant_id in self.set_aside {
            metrics
                .quarantined
                .get_or_create(&[app.metrics.tenant(&tenant_id), ("reason", "INCONSISTENT_ROWS")])
                .inc();
        }
        self.spend.into_iter().for_each(|spend| app.activity.note_spend(spend, now_ms));
    }
}
