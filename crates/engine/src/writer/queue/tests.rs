use cyclesd_ledger::{Actor, Command, Credential, Upkeep};
use cyclesd_protocol::admin::{KeyStatus, TenantStatus};
use cyclesd_protocol::{Timestamp, parse_json};

use super::*;
use crate::Caller;

fn agent() -> Actor {
    Actor::Key(Arc::new(Credential {
        key_id: String::new(),
        tenant_id: TenantId::SYSTEM,
        secret_hash: [0; 32],
        status: KeyStatus::Active,
        expires_at: Timestamp(0),
        permissions: Vec::new(),
        scope_filter: Default::default(),
        tenant_status: TenantStatus::Active,
        tenant_version: 0,
    }))
}

fn release() -> Command {
    Command::release("", Default::default(), parse_json(br#"{"idempotency_key": "k"}"#).unwrap())
}

fn push(queue: &Queue, tenant: &str, actor: Actor, command: Command) -> oneshot::Receiver<Verdict> {
    let (reply, verdict) = oneshot::channel();
    let task = Task::new(Caller { actor, ..Caller::system("") }, command);
    queue.push(tenant.parse().unwrap(), Job::new(task, reply));
    verdict
}

fn flood(queue: &Queue, tenant: &str, count: usize) -> Vec<oneshot::Receiver<Verdict>> {
    (0..count).map(|_| push(queue, tenant, agent(), release())).collect()
}

fn take(queue: &Queue) -> Vec<Turn> {
    queue.lines.lock().take(Instant::now())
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
    flood(&queue, "loud", 1_000);
    flood(&queue, "quiet", 1);

    let mut first = take(&queue);
    assert_eq!(sizes(&first), [("loud", BATCH_WORK / 2), ("quiet", 1)]);
    assert_eq!(sizes(&take(&queue)), []);

    queue.give_back(first.remove(0));
    assert_eq!(sizes(&take(&queue)), [("loud", BATCH_WORK)]);
}

#[test]
fn commands_that_proved_heavy_are_taken_few_at_a_time_and_apart() {
    let queue = Queue::default();
    flood(&queue, "loud", 1_000);
    let mut turn = take(&queue).remove(0);
    turn.pace.heft = BATCH_WORK / 2;
    flood(&queue, "before", 1);
    queue.give_back(turn);
    flood(&queue, "after", 1);

    assert_eq!(sizes(&take(&queue)), [("before", 1), ("after", 1)]);
    assert_eq!(sizes(&take(&queue)), [("loud", 2)]);
}

#[test]
fn a_full_line_refuses_only_its_own_tenant_and_lets_the_operator_go_first() {
    let queue = Queue::default();
    assert_eq!(refusals(&mut flood(&queue, "loud", 2 * LINE_WEIGHT + 3)), 3);
    assert_eq!(refusals(&mut flood(&queue, "quiet", 1)), 0);
    assert_eq!(refusals(&mut [push(&queue, "loud", Actor::Operator, release())]), 0);
    assert!(take(&queue)[0].jobs[0].task.is_urgent());
}

#[test]
fn a_job_that_waited_too_long_is_refused_unrun_but_a_sweep_outlasts_any_backlog() {
    let queue = Queue::default();
    let mut verdicts = flood(&queue, "acme", 2);
    push(&queue, "acme", Actor::System, Upkeep::ExpireHolds.into());
    let next_day = Instant::now() + Duration::from_secs(86_400);
    assert_eq!(sizes(&queue.lines.lock().take(next_day)), [("acme", 1)]);
    assert_eq!(refusals(&mut verdicts), 2);
}
