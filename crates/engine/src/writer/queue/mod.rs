//! A line of jobs for each tenant. Tenants take turns, and each has one turn at a time.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cyclesd_protocol::ApiError;
use cyclesd_protocol::admin::TenantId;
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use super::BATCH_WORK;
use super::task::{Task, Verdict};

/// A turn whose first job is this much work gets a batch to itself, so that it slows no other.
const HEAVY: usize = BATCH_WORK / 4;

/// How long a tenant also does, once it has made a batch fail.
const SUSPICION: Duration = Duration::from_secs(60);

/// The weight that may wait for one tenant. Settlements may fill twice that.
const LINE_WEIGHT: usize = 8_192;

pub(super) struct Job {
    pub task: Arc<Task>,
    deadline: Option<Instant>,
    reply: oneshot::Sender<Verdict>,
}

impl Job {
    pub fn new(task: Task, reply: oneshot::Sender<Verdict>) -> Self {
        let deadline = task.patience().map(|it| Instant::now() + it);
        Self { deadline, task: Arc::new(task), reply }
    }

    pub fn answer(self, verdict: Verdict) {
        // The client may have hung up.
        let _ = self.reply.send(verdict);
    }

    fn refuse(self) {
        self.answer(Err(ApiError::unavailable("The server is busy; retry with the same request")));
    }
}

/// What a line's last turn has shown.
#[derive(Clone, Copy, Default)]
pub(super) struct Pace {
    /// The work that each unit of weight turned out to be.
    pub heft: usize,
    /// It was in a batch that failed, perhaps through another tenant's fault.
    pub apart: bool,
    /// How many jobs are to run one by one, so that only the one that meets a bad row fails.
    pub singly: usize,
    /// Its setup has just been loaded. If that is stale again, the batch loads it.
    pub reloaded: bool,
}

impl Pace {
    fn work_of(self, job: &Job) -> usize {
        job.task.weight * self.heft.max(1)
    }

    pub fn is_heavy(self, first: Option<&Job>) -> bool {
        first.is_some_and(|job| self.work_of(job) >= HEAVY)
    }
}

/// Jobs taken from one tenant's line, which stands still until the turn is given back.
pub(super) struct Turn {
    pub tenant_id: TenantId,
    pub jobs: Vec<Job>,
    pub pace: Pace,
}

impl Turn {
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
    /// The urgent ones, and the rest.
    jobs: [VecDeque<Job>; 2],
    weight: usize,
    pace: Pace,
}

impl Line {
    fn place_of(&mut self, job: &Job) -> &mut VecDeque<Job> {
        self.weight += job.task.weight;
        &mut self.jobs[usize::from(!job.task.is_urgent())]
    }

    fn first(&self) -> Option<&Job> {
        self.jobs.iter().flatten().next()
    }

    /// Takes about `room` of work, and says how much it took.
    fn take(&mut self, room: usize, now: Instant) -> (Vec<Job>, usize) {
        let (mut taken, mut work) = (Vec::new(), 0);
        while work < room
            && let Some(next) = self.first()
        {
            let alone = self.pace.singly > 0 || next.task.command.operation.stands_alone();
            if alone && !taken.is_empty() {
                break;
            }
            let job = self.jobs.iter_mut().find_map(VecDeque::pop_front).expect("the first");
            self.weight -= job.task.weight;
            if job.deadline.is_some_and(|deadline| now > deadline) {
                job.refuse();
                continue;
            }
            work += self.pace.work_of(&job);
            taken.push(job);
            if alone {
                break;
            }
        }
        (taken, work)
    }

    fn put_back(&mut self, jobs: Vec<Job>) {
        for job in jobs.into_iter().rev() {
            match job.task.may_be_overtaken() {
                true => self.place_of(&job).push_back(job),
                false => self.place_of(&job).push_front(job),
            }
        }
    }
}

/// A tenant has a line while it is in `ready` or having its turn, and it is never both.
#[derive(Default)]
struct Lines {
    by_tenant: HashMap<TenantId, Line>,
    ready: VecDeque<TenantId>,
    /// Each with the end of its [`SUSPICION`].
    suspects: HashMap<TenantId, Instant>,
    closed: bool,
}

impl Lines {
    fn take(&mut self, now: Instant) -> Vec<Turn> {
        let room = (BATCH_WORK / self.ready.len().max(1)).max(8);
        let (mut turns, mut passed, mut work) = (Vec::new(), Vec::new(), 0);
        while work < BATCH_WORK
            && let Some(tenant_id) = self.ready.pop_front()
        {
            let is_suspect = self.suspects.get(&tenant_id).is_some_and(|until| now < *until);
            let line = self.line(&tenant_id);
            let apart = is_suspect || line.pace.is_heavy(line.first()) || line.pace.apart;
            if apart && !turns.is_empty() {
                passed.push(tenant_id);
                continue;
            }
            let ((jobs, taken), pace) = (line.take(room, now), line.pace);
            if jobs.is_empty() {
                self.by_tenant.remove(&tenant_id);
            } else {
                work += if apart { BATCH_WORK } else { taken };
                turns.push(Turn { tenant_id, jobs, pace });
            }
        }
        passed.into_iter().rev().for_each(|tenant_id| self.ready.push_front(tenant_id));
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
        let Lines { by_tenant, ready, closed, .. } = &mut *lines;
        if *closed {
            return;
        }
        let line = by_tenant.entry(tenant_id).or_insert_with_key(|tenant_id| {
            ready.push_back(tenant_id.clone());
            self.changed.notify_one();
            Line::default()
        });
        let most = LINE_WEIGHT * if job.task.command.operation.settles() { 2 } else { 1 };
        if job.deadline.is_some() && line.weight >= most {
            return job.refuse();
        }
        line.place_of(&job).push_back(job);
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
        turn.jobs = line.take(BATCH_WORK, Instant::now()).0;
    }

    /// Ends a turn. Its unanswered jobs go back to the head of the line.
    pub fn give_back(&self, Turn { tenant_id, jobs, pace }: Turn) {
        let mut lines = self.lines.lock();
        let line = lines.line(&tenant_id);
        line.put_back(jobs);
        line.pace = pace;
        if line.first().is_none() {
            lines.by_tenant.remove(&tenant_id);
        } else {
            lines.ready.push_back(tenant_id);
        }
        if lines.closed || !lines.ready.is_empty() {
            self.changed.notify_one();
        }
    }

    pub fn suspect(&self, tenant_id: &TenantId) {
        let (suspects, now) = (&mut self.lines.lock().suspects, Instant::now());
        suspects.retain(|_, until| now < *until);
        suspects.insert(tenant_id.clone(), now + SUSPICION);
    }

    pub fn depth(&self) -> usize {
        self.lines.lock().by_tenant.values().flat_map(|line| &line.jobs).map(VecDeque::len).sum()
    }

    pub fn close(&self) {
        self.lines.lock().closed = true;
        self.changed.notify_one();
    }
}

#[cfg(test)]
mod tests;
