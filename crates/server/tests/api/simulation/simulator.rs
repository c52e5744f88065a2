//! One history, sent to a server of its own and to the model.

use cyclesd_server::Settings;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use super::faults::{Fault, faults};
use super::oracle::histories::{MOST_STEPS, Start, Step, allowances, resolve, starts, steps};
use super::oracle::model::Model;
use super::oracle::terms::{self, Allowance, Scope, Seen};
use super::oracle::wire;
use crate::harness::*;

const NO_RESERVATION: &str = "00000000-0000-7000-8000-000000000000";

#[derive(Debug)]
pub(super) struct History {
    start: Start,
    rate_limit: Option<i64>,
    /// A fault strikes the last request of its action.
    actions: Vec<(Action, Option<Fault>)>,
}

#[derive(Clone, Debug)]
enum Action {
    Step(Step),
    EditAllowance(Allowance),
    ReadBalances,
    /// For a moment, by this much. Once the clock is right again, so is the server.
    WrongClock(i64),
}

pub(super) fn histories() -> impl Strategy<Value = History> {
    let actions = prop_oneof![
        30 => steps().prop_map(Action::Step),
        1 => allowances().prop_map(Action::EditAllowance),
        1 => Just(Action::ReadBalances),
        2 => select(&[-100 * DAY, -HOUR, HOUR, DAY, 100 * DAY][..]).prop_map(Action::WrongClock),
    ];
    let actions = vec((actions, option::weighted(0.4, faults())), MOST_STEPS);
    (starts(), option::weighted(0.3, 3..12_i64), actions)
        .prop_map(|(start, rate_limit, actions)| History { start, rate_limit, actions })
}

/// The model forgets no reservation.
pub(super) fn configure(settings: &mut Settings) {
    (settings.retention_days, settings.usage_retention_days) = (0, 0);
}

pub(super) struct Simulator {
    /// `None` only during a restart.
    pub app: Option<App>,
    pub model: Model,
    /// In the order of their grants.
    pub reservation_ids: Vec<String>,
    pub trace: Vec<String>,
    pub outcomes: Vec<String>,
    holder: Client,
    sent: Vec<terms::Request>,
}

impl Simulator {
    pub async fn start(History { start, rate_limit, .. }: &History) -> Self {
        let app = App::start_with(configure).await;
        let cleanup = if start.manual_cleanup { "MANUAL_CLEANUP" } else { "AUTO_RELEASE" };
        let tenant = json!({
            "default_reservation_ttl_ms": terms::DEFAULT_TTL, "max_reservation_ttl_ms": terms::MAX_TTL,
            "max_reservation_extensions": terms::MAX_EXTENSIONS, "reservation_expiry_policy": cleanup,
        });
        with_fields(app.admin.create_tenant("acme"), tenant).await.created();
        if let Some(most) = rate_limit {
            let policy = json!({
                "tenant_id": "acme", "name": "pace", "scope_pattern": ACME,
                "rate_limits": {"max_reservations_per_minute": most},
            });
            app.admin.post("/v1/admin/policies", policy).await.created();
        }
        let mut model = Model::default();
        (model.manual_cleanup, model.rate_limit) = (start.manual_cleanup, *rate_limit);
        Self {
            holder: app.key(json!({"expires_at": "2100-01-01T00:00:00Z"})).await,
            app: Some(app),
            model,
            reservation_ids: Vec::new(),
            trace: vec![format!("{cleanup}, rate limit {rate_limit:?}")],
            outcomes: Vec::new(),
            sent: Vec::new(),
        }
    }

    pub fn app(&self) -> &App {
        self.app.as_ref().unwrap()
    }

    pub async fn run(&mut self, History { start, actions, .. }: &History) {
        if let Some(allowance) = start.allowance {
            self.trace.push(format!("{allowance:?}"));
            self.put_allowance(allowance, None).await;
        }
        let openings = start.budgets.iter().map(|step| (Action::Step(step.clone()), None));
        for (action, fault) in openings.chain(actions.iter().cloned()) {
            self.trace.push(format!("at {}: {action:?} with fault {fault:?}", self.model.now));
            match action {
                Action::Step(step) => self.step(step, fault).await,
                // A history that began without one may already be too long for the model.
                Action::EditAllowance(_) if start.allowance.is_none() => {}
                Action::EditAllowance(allowance) => self.put_allowance(allowance, fault).await,
                Action::WrongClock(by_ms) => {
                    self.read_balances().await;
                    let app = self.app();
                    app.clock.jump(by_ms);
                    app.server.sweep().await.unwrap();
                    self.holder.balances("tenant=acme").at(&app.admin).await.ok();
                    app.clock.jump(-by_ms);
                }
                Action::ReadBalances => self.read_balances().await,
            }
            self.audit_ledgers().await;
        }
        self.audit_records().await;
    }

    /// Returns all that the history reached.
    pub async fn stop(self) -> Vec<String> {
        let app = self.app.unwrap();
        app.server.shutdown().await;
        app.store.close().await;
        self.model.notes.into_iter().map(String::from).chain(self.outcomes).collect()
    }

    async fn read_balances(&mut self) {
        let read = self.holder.balances("tenant=acme").at(&self.app().admin);
        assert_eq!(super::audit::in_order(read.rows("balances").await), self.model.read_balances());
    }

    async fn step(&mut self, step: Step, fault: Option<Fault>) {
        let admin = self.app().admin.clone();
        // Without an idempotency key, the second of two deliveries is another request.
        let failure = fault.filter(|it| it.is_failure());
        match step {
            Step::Batch(moves) => {
                for (index, &next) in moves.iter().enumerate() {
                    let request = resolve(next, &mut self.model, &self.sent);
                    self.send(request, fault.filter(|_| index + 1 == moves.len())).await;
                }
            }
            Step::Open(scope, unit, ledger, policy) => {
                let create =
                    admin.post("/v1/admin/budgets", wire::budget(scope, unit, ledger, policy));
                let answers = self.deliver(create.set("tenant_id", "acme"), failure).await;
                let is_new = self.model.open((scope, unit), ledger, policy);
                self.judge(answers, if is_new { Ok(()) } else { Err("409 DUPLICATE_RESOURCE") });
                if is_new && ledger.debt > 0 {
                    let row = format!("scope = '{scope}' AND unit = '{unit}'");
                    self.app()
                        .sql(&format!("UPDATE budgets SET debt = {} WHERE {row}", ledger.debt))
                        .await;
                }
            }
            Step::Fund(scope, operation, by, spent) => {
                let fund = self.on_budget("fund", scope).json(wire::funding(operation, by, spent));
                let fund = fund.set("idempotency_key", self.trace.len().to_string());
                let answers = self.deliver(fund, fault).await;
                let expected = self.model.fund(scope, operation, by, spent);
                self.judge(answers, expected);
            }
            Step::Freeze(scope, frozen) => {
                let change = self.on_budget(if frozen { "freeze" } else { "unfreeze" }, scope);
                let answers = self.deliver(change, failure).await;
                let expected = self.model.freeze(scope, frozen);
                self.judge(answers, expected);
            }
            Step::Wait(wait) => {
                self.model.move_to(wait.end(&self.model));
                self.app().set_time(self.model.now);
            }
            Step::Sweep => {
                self.model.sweep();
                self.app().server.sweep().await.unwrap();
            }
        }
    }

    async fn send(&mut self, request: terms::Request, fault: Option<Fault>) {
        self.trace.push(format!("    {request:?}"));
        self.sent.push(request);
        let (kind, target, body) = wire::request(&request);
        let path = match (kind, target.map(|number| self.reservation_ids.get(number))) {
            (_, Some(id)) => format!("reservations/{}/{kind}", id.map_or(NO_RESERVATION, |it| it)),
            ("reserve", _) => "reservations".into(),
            ("event", _) => "events".into(),
            _ => kind.into(),
        };
        let answers = self.deliver(self.holder.post(&format!("/v1/{path}"), body), fault).await;
        let expected = self.model.send(request);
        self.outcomes.push(expected.kind());
        // Nothing on the wire marks a replay.
        let expected = Seen { replayed: false, ..expected };
        for answer in answers {
            assert_eq!(self.read(&answer), expected, "{answer}");
        }
    }

    fn read(&mut self, answer: &Response) -> Seen {
        if let Err(refusal) = verdict(answer) {
            return Seen::of(refusal);
        }
        let ids = &mut self.reservation_ids;
        let seen = wire::reply(&answer.body, |id| {
            ids.iter().position(|known| known == id).unwrap_or_else(|| {
                ids.push(id.into());
                ids.len() - 1
            })
        });
        Seen { expires_at: seen.expires_at.map(|at| at - T0), ..seen }
    }

    async fn put_allowance(&mut self, allowance: Allowance, fault: Option<Fault>) {
        let put = self.app().admin.request("PUT", "/v1/x-cyclesd/tenants/acme/allowances/each");
        let answers =
            self.deliver(put.on(Plane::Admin).json(wire::allowance(allowance)), fault).await;
        self.model.edit_allowance(allowance);
        self.judge(answers, Ok(()));
    }

    fn on_budget(&self, operation: &str, scope: Scope) -> Request {
        let request = self.app().admin.request("POST", &format!("/v1/admin/budgets/{operation}"));
        request.query("tenant_id", "acme").query("scope", scope).query("unit", terms::Tokens)
    }

    fn judge(&mut self, answers: Vec<Response>, expected: Result<(), &str>) {
        self.outcomes.push(format!("admin {}", expected.err().unwrap_or("OK")));
        let expected = expected.map_err(|it| it.replace("NOT_FOUND", "BUDGET_NOT_FOUND"));
        for answer in answers {
            assert_eq!(verdict(&answer), expected, "{answer}");
        }
    }
}

fn verdict(Response { status, body, .. }: &Response) -> Result<(), String> {
    body["error"].as_str().map_or(Ok(()), |code| Err(format!("{status} {code}")))
}
