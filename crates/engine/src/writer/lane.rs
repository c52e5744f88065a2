//! Taking batches from the queue, and what happens when one cannot be written as it is.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cyclesd_ledger::{Operation, no_tenant};
use cyclesd_store::{Error, Lock};

use super::Writer;
use super::batch::{Batch, Served};
use super::queue::{Pace, Turn};

/// A heavy turn that takes longer is followed by a rest.
const LONG: Duration = Duration::from_millis(25);

#[derive(Clone)]
pub(super) struct Lane(pub Arc<Writer>);

impl Lane {
    pub async fn run(self) {
        while let Some(turns) = self.0.queue.take().await {
            for locked_elsewhere in self.serve(turns, Lock::Skip).await {
                self.0.tasks.spawn(self.clone().wait_aside(locked_elsewhere));
            }
        }
    }

    async fn wait_aside(self, mut turn: Turn) {
        let _connection = self.0.aside.acquire().await;
        self.0.queue.top_up(&mut turn);
        self.serve(vec![turn], Lock::Wait).await;
    }

    /// A tenant's rules can be large, and no other tenant should wait while they are read.
    async fn reload(self, mut turn: Turn) {
        match self.0.setups.reload(&turn.tenant_id).await {
            Ok(()) => turn.pace.reloaded = true,
            Err(error) => turn.fail(&error.into()),
        }
        self.0.queue.give_back(turn);
    }

    /// Lets SQLite copy a heavy turn's pages out of its log, which everyone would otherwise wait for.
    async fn rest(self, turn: Turn, time: Duration) {
        tokio::time::sleep(time).await;
        self.0.queue.give_back(turn);
    }

    /// Answers the turns' jobs, and returns the turns whose tenant another replica has locked.
    async fn serve(&self, turns: Vec<Turn>, lock: Lock) -> Vec<Turn> {
        let (started, is_shared) = (Instant::now(), self.0.context.store.is_shared());
        let served = match Batch::of(self.0.clone(), &turns, lock).commit().await {
            Ok(served) => served,
            Err(error) => {
                let was_shared = turns.len() > 1;
                turns.into_iter().for_each(|turn| self.recover(turn, &error, was_shared));
                return Vec::new();
            }
        };
        let mut skipped = Vec::new();
        for (mut turn, served) in turns.into_iter().zip(served) {
            match served {
                Served::Decided { verdicts, heft } => {
                    let singly = turn.pace.singly.saturating_sub(1);
                    turn.pace = Pace { heft, singly, ..Pace::default() };
                    let is_heavy = turn.pace.is_heavy(turn.jobs.first());
                    turn.answer(verdicts);
                    if is_heavy && !is_shared && started.elapsed() > LONG {
                        self.0.tasks.spawn(self.clone().rest(turn, 2 * started.elapsed()));
                        continue;
                    }
                }
                Served::Stale => {
                    self.0.tasks.spawn(self.clone().reload(turn));
                    continue;
                }
                Served::NotLocked if lock == Lock::Skip && is_shared => {
                    skipped.push(turn);
                    continue;
                }
                Served::NotLocked => refuse_without_tenant(&mut turn),
            }
            self.0.queue.give_back(turn);
        }
        skipped
    }

    /// A fault is narrowed down to a tenant, and then to a job, before anyone hears of it.
    fn recover(&self, mut turn: Turn, error: &Error, was_shared: bool) {
        let is_fault = matches!(error, Error::Fault(_));
        if is_fault && !was_shared {
            self.0.queue.suspect(&turn.tenant_id);
        }
        match (is_fault, was_shared, turn.jobs.len()) {
            (true, true, _) => turn.pace.apart = true,
            (true, false, jobs @ 2..) => turn.pace.singly = jobs,
            _ => {
                turn.pace.singly = turn.pace.singly.saturating_sub(1);
                turn.fail(&error.clone().into());
            }
        }
        self.0.queue.give_back(turn);
    }
}

fn refuse_without_tenant(turn: &mut Turn) {
    for job in turn.jobs.drain(..) {
        let refusal = match &job.task.command.operation {
            Operation::Admin(admin) => admin.without_tenant(&turn.tenant_id),
            _ => no_tenant(&turn.tenant_id),
        };
        job.answer(Err(refusal));
    }
}
