//! A line of jobs for each tenant. Tenants take turns, and each has one turn at a time.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use cyclesd_protocol::ApiError;
use cyclesd_protocol::admin::TenantId;
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use super::task::{Share, Task, Verdict};

/// The weight of a full batch, which bounds how long one tenant's flood delays the others.
const BATCH_WEIGHT: usize = 256;

/// The weight that may wait for one tenant. Settlements may fill twice that.
const LINE_WEIGHT: usize = 8_192;

pub(super) struct Job {
    task: Arc<Task>,
    deadline: Option<Instant>,
    reply: oneshot::Sender<Verdict>,
}

impl Job {
    pub fn new(task: Task, reply: oneshot::Sender<Verdict>) -> Self {
        let deadline = task.patience().map(|it| Instant::now() + it);
        Self { deadline, task: Arc::new(task), reply }
    }

    fn answer(self, verdict: Verdict) {
        // The client may have hung up.
        let _ = self.reply.send(verdict);
    }

    fn refuse(self) {
        self.answer(Err(ApiError::unavailable("The server is busy; retry with the same request")));
    }
}

/// Jobs taken from one tenant's line, which stands still until the turn is given back.
pub(super) struct Turn {
    pub tenant_id: TenantId,
    pub jobs: Vec<Job>,
}

impl Turn {
    pub fn share(&self) -> Share {
        let tasks = self.jobs.iter().map(|job| job.task.clone()).collect();
        Share { tenant_id: self.tenant_id.clone(), tasks }
    }

    /// A job without a verdict stays in the turn, to be run again.
    pub fn answer(&mut self, verdicts: Vec<Option<Verdict>>) {
        let mut verdicts = verdicts.into_iter();
        for job in std::mem::take(&mut self.jobs) {
            match verdicts.next().flatten() {
                Some(verdict) => job.answer(verdict),
                None => self.jobs.push(job),
            }
        }
    }

    pub fn fail(&mut self, error: &ApiError) {
        self.jobs.drain(..).for_each(|job| job.answer(Err(error.clone())));
    }
}

#[derive(Default)]
struct Line {
    jobs: VecDeque<Job>,
    weight: usize,
}

impl Line {
    /// Moves about `room` of weight into `taken`, and returns how much it moved.
    fn take(&mut self, room: usize, now: Instant, taken: &mut Vec<Job>) -> usize {
        let mut moved = 0;
        while moved < room
            && let Some(job) = self.jobs.pop_front()
        {
            self.weight -= job.task.weight();
            if job.deadline.is_some_and(|deadline| now > deadline) {
                job.refuse();
            } else {
                moved += job.task.weight();
                taken.push(job);
            }
        }
        moved
    }

    fn put_back(&mut self, jobs: Vec<Job>) {
        for job in jobs.into_iter().rev() {
            self.weight += job.task.weight();
            self.jobs.push_front(job);
        }
    }
}

/// A tenant has a line while it is in `ready` or having its turn, and it is never both.
#[derive(Default)]
struct Lines {
    by_tenant: HashMap<TenantId, Line>,
    ready: VecDeque<TenantId>,
    closed: bool,
}

impl Lines {
    fn take(&mut self, now: Instant) -> Vec<Turn> {
        let share = (BATCH_WEIGHT / self.ready.len().max(1)).max(8);
        let (mut turns, mut weight) = (Vec::new(), 0);
        while weight < BATCH_WEIGHT
            && let Some(tenant_id) = self.ready.pop_front()
        {
            let mut jobs = Vec::new();
            weight += self.line(&tenant_id).take(share, now, &mut jobs);
            if jobs.is_empty() {
                self.by_tenant.remove(&tenant_id);
            } else {
                turns.push(Turn { tenant_id, jobs });
            }
        }
        turns
    }

    fn line(&mut self, tenant_id: &TenantId) -> &mut Line {
        self.by_tenant.get_mut(tenant_id).expect("a tenant that is ready, or having its turn")
    }
}

#[derive(Default)]
pub(super) struct Queue {
    lines: Mutex<Lines>,
    changed: Notify,
}

impl Queue {
    pub fn push(&self, tenant_id: TenantId, job: Job) {
        let mut lines = self.lines.lock();
        let Lines { by_tenant, ready, closed } = &mut *lines;
        if *closed {
            return;
        }
        let line = by_tenant.entry(tenant_id).or_insert_with_key(|tenant_id| {
            ready.push_back(tenant_id.clone());
            self.changed.notify_one();
            Line::default()
        });
        if line.weight >= LINE_WEIGHT * if job.task.settles() { 2 } else { 1 } {
            return job.refuse();
        }
        line.weight += job.task.weight();
        line.jobs.push_back(job);
    }

    /// The next batch. `None` once the queue is closed and every line has been served.
    pub async fn take(&self) -> Option<Vec<Turn>> {
        loop {
            {
                let mut lines = self.lines.lock();
                let turns = lines.take(Instant::now());
                let finished = lines.closed && lines.by_tenant.is_empty();
                if finished || !lines.ready.is_empty() {
                    // The other lanes have something to learn too.
                    self.changed.notify_one();
                }
                if finished || !turns.is_empty() {
                    return (!finished).then_some(turns);
                }
            }
            self.changed.notified().await;
        }
    }

    /// Adds the jobs that came while the turn waited, and refuses those that waited too long.
    pub fn top_up(&self, turn: &mut Turn) {
        let mut lines = self.lines.lock();
        let line = lines.line(&turn.tenant_id);
        line.put_back(std::mem::take(&mut turn.jobs));
        line.take(BATCH_WEIGHT, Instant::now(), &mut turn.jobs);
    }

    /// Ends a turn. Its unanswered jobs go back to the head of the line.
    pub fn give_back(&self, Turn { tenant_id, jobs }: Turn) {
        let mut lines = self.lines.lock();
        let line = lines.line(&tenant_id);
        line.put_back(jobs);
        if line.jobs.is_empty() {
            lines.by_tenant.remove(&tenant_id);
        } else {
            lines.ready.push_back(tenant_id);
        }
        if lines.closed || !lines.ready.is_empty() {
            self.changed.notify_one();
        }
    }

    pub fn depth(&self) -> usize {
        self.lines.lock().by_tenant.values().map(|line| line.jobs.len()).sum()
    }

    pub fn close(&self) {
        self.lines.lock().closed = true;
        self.changed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn push(queue: &Queue, tenant: &str, count: usize) -> Vec<oneshot::Receiver<Verdict>> {
        let one = |_| {
            let (reply, verdict) = oneshot::channel();
            queue.push(tenant.parse().unwrap(), Job::new(Task::Sweep, reply));
            verdict
        };
        (0..count).map(one).collect()
    }

    fn sizes(turns: &[Turn]) -> Vec<(&str, usize)> {
        turns.iter().map(|turn| (&*turn.tenant_id, turn.jobs.len())).collect()
    }

    fn refusals(verdicts: &mut [oneshot::Receiver<Verdict>]) -> usize {
        let answered = verdicts.iter_mut().filter_map(|verdict| verdict.try_recv().ok());
        answered.filter(|verdict| verdict.as_ref().is_err_and(|error| error.status == 503)).count()
    }

    #[test]
    fn a_flood_gets_its_share_of_a_batch_and_one_turn_at_a_time() {
        let queue = Queue::default();
        push(&queue, "loud", 100);
        push(&queue, "quiet", 1);
        let take = || queue.lines.lock().take(Instant::now());

        let mut first = take();
        assert_eq!(sizes(&first), [("loud", 4), ("quiet", 1)]);
        assert_eq!(sizes(&take()), []);

        queue.give_back(first.remove(0));
        assert_eq!(sizes(&take()), [("loud", 8)]);
    }

    #[test]
    fn a_full_line_refuses_only_its_own_tenant() {
        let queue = Queue::default();
        let room = 2 * LINE_WEIGHT / Task::Sweep.weight();
        assert_eq!(refusals(&mut push(&queue, "loud", room + 3)), 3);
        assert_eq!(refusals(&mut push(&queue, "quiet", 1)), 0);
    }

    #[test]
    fn a_job_that_waited_too_long_is_refused_unrun() {
        let queue = Queue::default();
        let mut verdicts = push(&queue, "acme", 2);
        let acme = "acme".parse().unwrap();
        queue
            .lines
            .lock()
            .line(&acme)
            .jobs
            .iter_mut()
            .for_each(|it| it.deadline = Some(Instant::now()));
        assert_eq!(sizes(&queue.lines.lock().take(Instant::now() + Duration::from_secs(5))), []);
        assert_eq!(refusals(&mut verdicts), 2);
    }

    #[test]
    fn a_sweep_outlasts_any_backlog() {
        let queue = Queue::default();
        push(&queue, "acme", 1);
        let next_day = Instant::now() + Duration::from_secs(86_400);
        assert_eq!(sizes(&queue.lines.lock().take(next_day)), [("acme", 1)]);
    }
}
