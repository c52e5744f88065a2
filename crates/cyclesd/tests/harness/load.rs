//! Agents that spend one three-level budget through faults, and the audit of what they were told.
//!
//! Every request is retried with the same idempotency key until a server answers it, so the agents
//! know exactly what the store must hold.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use cyclesd_testkit::{Client, Ledger, Plane, Request, Response, Value};
use futures_util::future::join_all;
use tokio::sync::watch;
use tokio::time::timeout;

use super::{PATIENCE, Server, assert_unavailable, eventually, poll};

/// The last one runs out; the others have room to spare.
const SCOPES: [&str; 3] = ["tenant:hot", "tenant:hot/app:chat", "tenant:hot/app:chat/agent:bot"];
const HOT: &str = SCOPES[2];
const AMPLE: i64 = 1_000_000_000;

const AGENTS: usize = 12;
const MAX_ESTIMATE: i64 = 20;
/// Pays for about 150 jobs.
const FUNDS_PER_ROUND: i64 = 1_500;
/// Enough that every agent is busy when the fault comes, and most of the round is still ahead.
const JOBS_BEFORE_FAULT: usize = 20;

/// How long an agent waits for one server before it tries the next.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Load {
    admin: Client,
    holder: Client,
    servers: RefCell<Vec<Client>>,
    attempts: Cell<usize>,
    retries: Cell<usize>,
    /// Each agent's next job. A denied job is kept for the next round, because an earlier attempt
    /// that went unanswered may still be granted.
    next_jobs: [Cell<usize>; AGENTS],
    books: watch::Sender<Books>,
}

/// Everything that was acknowledged.
#[derive(Default)]
struct Books {
    allocated: i64,
    spent: i64,
    reserved: i64,
    /// By idempotency key.
    jobs: BTreeMap<String, Outcome>,
}

#[derive(Clone, Debug, PartialEq)]
struct Outcome {
    /// Of the reservation or the direct event.
    id: String,
    /// `None` for a direct event.
    status: Option<String>,
    spent: i64,
    reserved: i64,
}

impl Load {
    pub async fn new(servers: &[&Server]) -> Self {
        let admin = servers[0].admin.clone();
        let holder = admin.provision("hot", AMPLE).await;
        admin.create_budget(SCOPES[1], AMPLE).await.created();
        admin.create_budget(HOT, 0).await.created();
        let load = Self {
            admin,
            holder,
            servers: RefCell::default(),
            attempts: Cell::new(0),
            retries: Cell::new(0),
            next_jobs: Default::default(),
            books: watch::Sender::default(),
        };
        servers.iter().for_each(|server| load.join(server));
        load
    }

    /// Kills the server, and puts `successor` in its place once that listens.
    pub async fn kill_and_replace(&self, server: &mut Server, successor: impl AsyncFn() -> Server) {
        server.process.kill();
        // Its ports are free now, and may go to another test's server.
        let gone = server.admin.url(Plane::Runtime);
        self.servers.borrow_mut().retain(|other| other.url(Plane::Runtime) != gone);
        *server = successor().await;
        self.join(server);
    }

    /// Funds the budget and spends until every agent is denied, with `fault` in the midst of it.
    /// Returns how many attempts failed and were retried.
    pub async fn round(&self, fault: impl Future<Output = ()>) -> usize {
        self.fund(FUNDS_PER_ROUND).await;
        let (jobs, retries) = (self.books.borrow().jobs.len(), self.retries.get());
        let spend = join_all((0..AGENTS).map(async |agent| while self.work(agent).await {}));
        let disturb = async {
            let mut books = self.books.subscribe();
            let busy = books.wait_for(|books| books.jobs.len() >= jobs + JOBS_BEFORE_FAULT);
            drop(timeout(PATIENCE, busy).await.expect("denied with funds to spare"));
            fault.await;
        };
        tokio::join!(spend, disturb);
        self.retries.get() - retries
    }

    /// Waits until one more attempt has failed.
    pub async fn next_retry(&self) {
        let before = self.retries.get();
        eventually("a failed attempt", async || self.retries.get() > before).await;
    }

    /// Asserts that the store holds what was acknowledged, once each, and nothing else.
    pub async fn audit(&self) {
        self.fund(AGENTS as i64 * MAX_ESTIMATE).await;
        for agent in 0..AGENTS {
            assert!(self.work(agent).await, "denied with funds to spare");
        }

        // The agents' first jobs predate every fault; done again, they must be replayed.
        for agent in 0..AGENTS {
            let key = job_key(agent, 0);
            let replayed = self.run_job(&key, agent).await;
            assert_eq!(replayed.as_ref(), self.books.borrow().jobs.get(&key), "{key}");
        }

        let stored = self.stored_reservations().await;
        let mut expected = self.books.borrow().jobs.clone();
        expected.retain(|_, outcome| outcome.status.is_some());
        for (key, outcome) in &stored {
            assert_eq!(Some(outcome), expected.remove(key).as_ref(), "stored, against told: {key}");
        }
        assert!(expected.is_empty(), "acknowledged and lost: {expected:?}");

        let active_holds: i64 = stored.iter().map(|(_, outcome)| outcome.reserved).sum();
        for scope in SCOPES {
            let ledger = Ledger::from_json(&self.send(self.admin.lookup_budget(scope)).await.ok());
            let books = self.books.borrow();
            let allocated = if scope == HOT { books.allocated } else { AMPLE };
            assert_eq!(
                (ledger.allocated, ledger.spent, ledger.reserved, ledger.debt),
                (allocated, books.spent, active_holds, 0),
                "{scope}"
            );
        }
    }

    fn join(&self, server: &Server) {
        self.servers.borrow_mut().push(server.admin.clone());
    }

    async fn fund(&self, amount: i64) {
        let key = format!("fund-{}", self.books.borrow().allocated);
        self.send(self.admin.fund(HOT, "CREDIT", amount).set("idempotency_key", key)).await.ok();
        self.books.send_modify(|books| books.allocated += amount);
    }

    /// Does the agent's next job, unless the budget denies it.
    async fn work(&self, agent: usize) -> bool {
        let job = self.next_jobs[agent].get();
        let key = job_key(agent, job);
        let Some(outcome) = self.run_job(&key, agent + job).await else { return false };
        self.next_jobs[agent].set(job + 1);
        self.books.send_modify(|books| {
            books.spent += outcome.spent;
            books.reserved += outcome.reserved;
            books.jobs.insert(key, outcome);
            assert!(books.spent + books.reserved <= books.allocated, "overspent");
        });
        true
    }

    /// `variety` picks the amount and the kind of job.
    async fn run_job(&self, key: &str, variety: usize) -> Option<Outcome> {
        let keyed = async |request: Request| self.send(request.set("idempotency_key", key)).await;
        let estimate = MAX_ESTIMATE - (variety % 7) as i64;

        if variety.is_multiple_of(5) {
            let event = self.holder.event(HOT, estimate).set("overage_policy", "REJECT");
            let id = unless_denied(keyed(event).await)?.created()["event_id"].to_string();
            return Some(Outcome { id, status: None, spent: estimate, reserved: 0 });
        }

        let reserve = self.holder.reserve(HOT, estimate).set("ttl_ms", 3_600_000);
        let id = unless_denied(keyed(reserve).await)?.id();
        let (status, spent, reserved) = match variety % 5 {
            1 => ("ACTIVE", 0, estimate),
            2 => {
                keyed(self.holder.release(&id)).await.ok();
                ("RELEASED", 0, 0)
            }
            _ => {
                let actual = estimate / 2;
                let committed = keyed(self.holder.commit(&id, actual)).await.ok();
                assert_eq!(committed["charged"]["amount"], actual);
                ("COMMITTED", actual, 0)
            }
        };
        Some(Outcome { id, status: Some(status.into()), spent, reserved })
    }

    async fn stored_reservations(&self) -> Vec<(String, Outcome)> {
        let server = self.servers.borrow()[0].clone();
        let pages = self.holder.at(&server).reservations("limit=200").pages("reservations").await;
        let read = |row: &Value| {
            let text = |field: &str| row[field].as_str().unwrap().to_owned();
            let amount = |field: &str| row[field]["amount"].as_i64().unwrap_or(0);
            let outcome = Outcome {
                id: text("reservation_id"),
                status: Some(text("status")),
                spent: amount("committed"),
                reserved: if row["status"] == "ACTIVE" { amount("reserved") } else { 0 },
            };
            (text("idempotency_key"), outcome)
        };
        pages.iter().flatten().map(read).collect()
    }

    /// Tries the servers in turn until one answers with something other than a 503.
    async fn send(&self, request: Request) -> Response {
        poll("an answer", async || {
            let turn = self.attempts.replace(self.attempts.get() + 1);
            let attempt = {
                let servers = self.servers.borrow();
                request.at(&servers[turn.checked_rem(servers.len())?])
            };
            match timeout(ATTEMPT_TIMEOUT, attempt.try_send()).await {
                Ok(Ok(response)) if response.status < 500 => return Some(response),
                Ok(Ok(response)) => assert_unavailable(&response),
                Ok(Err(_)) | Err(_) => {}
            }
            self.retries.set(self.retries.get() + 1);
            None
        })
        .await
    }
}

fn job_key(agent: usize, job: usize) -> String {
    format!("agent-{agent}-job-{job}")
}

fn unless_denied(response: Response) -> Option<Response> {
    (response.body["error"] != "BUDGET_EXCEEDED").then_some(response)
}
