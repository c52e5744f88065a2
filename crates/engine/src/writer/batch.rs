//! One transaction: load, decide, write.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cyclesd_ledger::{Changes, EventThrottle, Spend, Tally};
use cyclesd_protocol::admin::TenantId;
use cyclesd_store::{Lock, Result, Tx, allowances, changes};
use futures_util::future::try_join_all;

use super::Writer;
use super::books::Books;
use super::queue::Turn;
use super::task::{Task, Verdict};
use crate::events::{Outbox, Published};
use crate::{Context, log};

/// A batch that takes longer counts towards `system.high_latency`.
const SLOW: Duration = Duration::from_secs(1);

pub(super) struct Batch {
    pub writer: Arc<Writer>,
    pub tenants: Vec<TenantTasks>,
    pub lock: Lock,
}

pub(super) struct TenantTasks {
    pub tenant_id: TenantId,
    pub tasks: Vec<Arc<Task>>,
    pub may_load_setup: bool,
}

/// What became of one tenant's tasks.
pub(super) enum Served {
    /// A task without a verdict did not fit, or awaits more of the sweep than one batch does.
    Decided {
        verdicts: Vec<Option<Verdict>>,
        heft: usize,
    },
    Stale,
    NotLocked,
}

/// What may be counted and remembered once the batch has committed.
struct Committed {
    published: Published,
    tenants: Vec<(TenantId, Tally, EventThrottle)>,
    spend: Vec<Spend>,
    decided_at: Instant,
}

impl Batch {
    pub fn of(writer: Arc<Writer>, turns: &[Turn], lock: Lock) -> Self {
        let tasks_of = |turn: &Turn| TenantTasks {
            tenant_id: turn.tenant_id.clone(),
            tasks: turn.jobs.iter().map(|job| job.task.clone()).collect(),
            // A turn that waits for its lock is already out of the others' way.
            may_load_setup: turn.pace.reloaded || lock == Lock::Wait,
        };
        Self { writer, tenants: turns.iter().map(tasks_of).collect(), lock }
    }

    pub async fn commit(self) -> Result<Vec<Served>> {
        let (writer, started) = (self.writer.clone(), Instant::now());
        let Context { store, activity, metrics, .. } = &*writer.context;
        let written = store.write_batch(|tx| self.run(tx)).await;
        let now_ms = store.clock().now_ms();
        activity.note_batch(started.elapsed() > SLOW, now_ms);
        let (served, committed) = written?;
        let decided = |it: &Served| match it {
            Served::Decided { verdicts, .. } => verdicts.iter().flatten().count(),
            _ => 0,
        };
        if let size @ 1.. = served.iter().map(decided).sum::<usize>() {
            metrics.runtime.batch_size.observe(size as f64);
            metrics.runtime.commit_seconds.observe(committed.decided_at.elapsed().as_secs_f64());
        }
        committed.announce(&writer, now_ms);
        Ok(served)
    }

    async fn run(self, tx: Tx) -> Result<(Vec<Served>, Committed)> {
        let Books { mut open, stale, fresh_keys } = Books::load(&tx, &self).await?;
        let short = open.values_mut().filter_map(|it| it.decide(&fresh_keys).then_some(it));
        let short: Vec<_> = short.collect();
        let sharing = short.len();
        for swept in try_join_all(short.into_iter().map(|it| it.sweep(&tx, sharing))).await? {
            swept.decide(&fresh_keys);
        }

        let (mut changed, mut outbox) = (Changes::default(), Outbox::default());
        let (mut served, mut tenants, mut with_chores) = (Vec::new(), Vec::new(), Vec::new());
        for TenantTasks { tenant_id, .. } in &self.tenants {
            let Some(mut open) = open.remove(tenant_id) else {
                served.push(if stale.contains(tenant_id) {
                    Served::Stale
                } else {
                    Served::NotLocked
                });
                continue;
            };
            if let Some(progress) = open.chore(&tx).await? {
                Box::pin(open.advance(&tx, progress)).await?;
                with_chores.push(tenant_id);
            }
            served.push(Served::Decided { heft: open.heft(), verdicts: open.verdicts });
            tenants.push((tenant_id.clone(), open.book.tally, open.book.throttle.clone()));
            open.book.close_into(&mut changed);
            outbox.absorb(open.outbox);
        }
        changes::write(&tx, &changed)?;
        with_chores.into_iter().try_for_each(|tenant_id| allowances::purge(&tx, tenant_id))?;
        let published = outbox.write(&tx).await?;
        Ok((
            served,
            Committed { published, tenants, spend: changed.spend, decided_at: Instant::now() },
        ))
    }
}

impl Committed {
    fn announce(self, writer: &Writer, now_ms: i64) {
        let Context { activity, metrics, .. } = &*writer.context;
        writer.dispatcher.announce(self.published);
        for (tenant_id, tally, throttle) in self.tenants {
            writer.setups.keep_throttle(&tenant_id, throttle);
            activity.note_tally(&tenant_id, &tally, now_ms);
            metrics.runtime.count_tally(metrics.tenant(&tenant_id), &tally);
            if tally.over_storage > 0 && log::is_due(&tenant_id, now_ms) {
                tracing::warn!(tenant = %tenant_id, "requests are refused or stored in part, to bound storage");
            }
        }
        self.spend.into_iter().for_each(|spend| activity.note_spend(spend, now_ms));
    }
}
