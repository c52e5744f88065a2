//! The histories of a few tenants, sent in turns to one server and to a model for each.

use std::ops::{Deref, DerefMut};

use cyclesd_server::Settings;

use super::faults::Fault;
use super::histories::{Action, History};
use super::oracle::histories::{Step, resolve};
use super::oracle::model::Model;
use super::oracle::terms::{self, Scope, Seen};
use super::oracle::wire;
use crate::harness::*;

const NO_RESERVATION: &str = "00000000-0000-7000-8000-000000000000";

/// The model forgets no reservation.
pub(super) fn configure(settings: &mut Settings) {
    (settings.engine.retention_days, settings.engine.usage_retention_days) = (0, 0);
}

pub(super) struct Simulator {
    /// `None` only during a restart.
    pub app: Option<App>,
    pub trace: Vec<String>,
    pub outcomes: Vec<String>,
    tenants: Vec<Tenant>,
    /// The tenant that is acting, which the simulator dereferences to.
    turn: usize,
}

pub(super) struct Tenant {
    /// It stands wherever the model says `acme`. All tenants use the same idempotency keys.
    pub id: String,
    pub model: Model,
    /// In the order of their grants.
    pub reservation_ids: Vec<String>,
    /// `None` once it is closed.
    holder: Option<Client>,
    sent: Vec<terms::Request>,
}

impl Tenant {
    async fn create(app: &App, id: String, History { start, rate_limit, .. }: &History) -> Self {
        let cleanup = if start.manual_cleanup { "MANUAL_CLEANUP" } else { "AUTO_RELEASE" };
        let tenant = json!({
            "default_reservation_ttl_ms": terms::DEFAULT_TTL, "max_reservation_ttl_ms": terms::MAX_TTL,
            "max_reservation_extensions": terms::MAX_EXTENSIONS, "reservation_expiry_policy": cleanup,
        });
        with_fields(app.admin.create_tenant(&id), tenant).await.created();
        if let Some(most) = rate_limit {
            let policy = json!({
                "tenant_id": id, "name": "pace", "scope_pattern": format!("tenant:{id}"),
                "rate_limits": {"max_reservations_per_minute": most},
            });
            app.admin.post("/v1/admin/policies", policy).await.created();
        }
        let mut model = Model::default();
        (model.manual_cleanup, model.rate_limit) = (start.manual_cleanup, *rate_limit);
        let key =
            app.admin.create_key(&id).set("expires_at", "2100-01-01T00:00:00Z").await.created();
        let holder = Some(app.admin.holder_of(&key));
        Self { id, model, holder, reservation_ids: Vec::new(), sent: Vec::new() }
    }

    pub fn own(&self, text: &str) -> String {
        text.replace("acme", &self.id)
    }

    fn own_json(&self, body: Value) -> Value {
        self.own(&body.to_string()).parse().unwrap()
    }
}

impl Deref for Simulator {
    type Target = Tenant;

    fn deref(&self) -> &Tenant {
        &self.tenants[self.turn]
    }
}

impl DerefMut for Simulator {
    fn deref_mut(&mut self) -> &mut Tenant {
        &mut self.tenants[self.turn]
    }
}

impl Simulator {
    pub async fn start(histories: &[History]) -> Self {
        let app = App::start_with(configure).await;
        let (mut tenants, mut trace) = (Vec::new(), Vec::new());
        for (id, history) in ["acme", "acme-2", "acme3"].into_iter().zip(histories) {
            let (manual, limit) = (history.start.manual_cleanup, history.rate_limit);
            trace.push(format!("{id}: manual cleanup {manual}, rate limit {limit:?}"));
            tenants.push(Tenant::create(&app, id.into(), history).await);
        }
        Self { app: Some(app), trace, outcomes: Vec::new(), tenants, turn: 0 }
    }

    pub fn app(&self) -> &App {
        self.app.as_ref().unwrap()
    }

    pub async fn run(&mut self, histories: &[History]) {
        for round in 0..histories.iter().map(|it| it.actions.len()).max().unwrap() {
            for (turn, history) in histories.iter().enumerate() {
                let Some((action, fault)) = history.actions.get(round).cloned() else { continue };
                self.turn = turn;
                self.trace.push(format!(
                    "{} at {}: {action:?} with fault {fault:?}",
                    self.id, self.model.now
                ));
                self.act(action, fault).await;
                for tenant in self.tenants.iter_mut().filter(|it| it.holder.is_some()) {
                    tenant.model.forget_orphans();
                }
                self.audit_ledgers().await;
            }
        }
        for turn in 0..histories.len() {
            self.turn = turn;
            self.audit_ledgers().await;
            self.audit_records().await;
        }
    }

    /// Returns all that the histories reached.
    pub async fn stop(self) -> Vec<String> {
        let app = self.app.unwrap();
        app.server.shutdown().await;
        app.store.close().await;
        let notes = self.tenants.into_iter().flat_map(|it| it.model.notes);
        notes.map(String::from).chain(self.outcomes).collect()
    }

    async fn act(&mut self, action: Action, fault: Option<Fault>) {
        let admin = self.app().admin.clone();
        let allowance = self.own("/v1/x-cyclesd/tenants/acme/allowances/each");
        let on_allowance = |method| admin.request(method, &allowance).on(Plane::Admin);
        match action {
            Action::Step(step) => self.step(step, fault).await,
            Action::Patch(scope, limit, policy) => {
                let body = json!({"overdraft_limit": wire::amount(limit, terms::Tokens), "commit_overage_policy": policy});
                let patch = self.on_budget(admin.patch("/v1/admin/budgets", body), scope);
                let answers = self.deliver(patch, fault).await;
                let expected = self.model.patch(scope, limit, policy);
                self.judge(answers, expected);
            }
            Action::PutAllowance(rule) => {
                let answers =
                    self.deliver(on_allowance("PUT").json(wire::allowance(rule)), fault).await;
                self.model.edit_allowance(rule);
                self.judge(answers, Ok(()));
            }
            Action::DeleteAllowance if self.model.allowance.is_none() => {}
            Action::DeleteAllowance => {
                let answers =
                    self.deliver(on_allowance("DELETE"), fault.filter(|it| it.is_failure())).await;
                self.model.allowance = None;
                self.outcomes.push("allowance deleted".into());
                self.judge(answers, Ok(()));
            }
            Action::ReadBalances => self.read_balances().await,
            Action::WrongClock(by_ms) => {
                self.read_balances().await;
                let app = self.app();
                app.clock.jump(by_ms);
                app.server.sweep().await.unwrap();
                self.holder().balances(&self.own("tenant=acme")).await.ok();
                app.clock.jump(-by_ms);
                self.audit_ledgers().await;
                // As a running server would within a second, it sees that the clock is back.
                self.step(Step::Sweep, None).await;
            }
            Action::Close => {
                let close =
                    admin.patch(&self.own("/v1/admin/tenants/acme"), json!({"status": "CLOSED"}));
                let answers = self.deliver(close, fault).await;
                self.model.close();
                self.holder = None;
                self.judge(answers, Ok(()));
            }
        }
    }

    fn holder(&self) -> Client {
        self.holder.as_ref().unwrap().at(&self.app().admin)
    }

    async fn read_balances(&mut self) {
        let read = self.holder().balances(&self.own("tenant=acme"));
        assert_eq!(super::audit::in_order(read.rows("balances").await), self.model.ledgers());
    }

    async fn step(&mut self, step: Step, fault: Option<Fault>) {
        let admin = self.app().admin.clone();
        // Without an idempotency key, the second of two deliveries is another request.
        let failure = fault.filter(|it| it.is_failure());
        match step {
            Step::Batch(moves) => {
                for (index, &next) in moves.iter().enumerate() {
                    let Tenant { model, sent, .. } = &mut **self;
                    let request = resolve(next, model, sent);
                    self.send(request, fault.filter(|_| index + 1 == moves.len())).await;
                }
            }
            Step::Open(scope, unit, ledger, policy) => {
                let create = admin.post(
                    "/v1/admin/budgets",
                    self.own_json(wire::budget(scope, unit, ledger, policy)),
                );
                let answers = self.deliver(create.set("tenant_id", &*self.id), failure).await;
                let is_new = self.model.open((scope, unit), ledger, policy);
                self.judge(answers, if is_new { Ok(()) } else { Err("409 DUPLICATE_RESOURCE") });
                if is_new && ledger.debt > 0 {
                    let row = self.own(&format!("scope = '{scope}' AND unit = '{unit}'"));
                    self.app()
                        .sql(&format!("UPDATE budgets SET debt = {} WHERE {row}", ledger.debt))
                        .await;
                }
            }
            Step::Fund(scope, operation, by, spent) => {
                let fund = self.on_budget(
                    admin.post("/v1/admin/budgets/fund", wire::funding(operation, by, spent)),
                    scope,
                );
                let fund = fund.set("idempotency_key", self.trace.len().to_string());
                let answers = self.deliver(fund, fault).await;
                let expected = self.model.fund(scope, operation, by, spent);
                self.judge(answers, expected);
            }
            Step::Freeze(scope, frozen) => {
                let path =
                    if frozen { "/v1/admin/budgets/freeze" } else { "/v1/admin/budgets/unfreeze" };
                let change = self.on_budget(admin.request("POST", path), scope);
                let answers = self.deliver(change, failure).await;
                let expected = self.model.freeze(scope, frozen);
                self.judge(answers, expected);
            }
            Step::Refund(back, amount) => {
                let charge = self.model.booked.len().saturating_sub(back + 1);
                let ids = super::audit::charge_ids(&self.line_items().await);
                let id = ids.get(charge).map_or(NO_RESERVATION, |it| it);
                let body = self.own_json(wire::refund(self.trace.len(), id, amount));
                let refund = admin.post("/v1/x-cyclesd/refunds", body).on(Plane::Admin);
                let answers = self.deliver(refund, fault).await;
                let expected = self.model.refund(charge, amount);
                self.judge(answers, expected);
            }
            Step::ForceRelease(back) => {
                let number = self.model.leases.len().saturating_sub(back + 1);
                let id = self.reservation_ids.get(number).map_or(NO_RESERVATION, |it| it);
                let key = format!("forced-{}", self.trace.len());
                let answers =
                    self.deliver(admin.release(id).set("idempotency_key", key), fault).await;
                let expected = self.model.force_release(number);
                self.judge(answers, expected);
            }
            Step::Prepay(by) => {
                let body = self.own_json(wire::credit(self.trace.len(), by));
                let credit = admin.post("/v1/x-cyclesd/credits", body).on(Plane::Admin);
                let answers = self.deliver(credit, fault).await;
                let expected = self.model.prepay(by);
                self.judge(answers, expected);
            }
            Step::Wait(wait) => {
                let end = wait.end(&self.model);
                self.tenants.iter_mut().for_each(|it| it.model.move_to(end));
                self.app().set_time(self.model.now);
            }
            Step::Sweep => {
                self.tenants.iter_mut().for_each(|it| it.model.sweep());
                self.app().server.sweep().await.unwrap();
            }
        }
    }

    async fn send(&mut self, request: terms::Request, fault: Option<Fault>) {
        self.trace.push(format!("    {request:?}"));
        self.sent.push(request);
        let (kind, target, body) =
            wire::request(&request, |number| self.reservation_ids[number].clone());
        let path = match (kind, target.map(|number| self.reservation_ids.get(number))) {
            (_, Some(id)) => format!("reservations/{}/{kind}", id.map_or(NO_RESERVATION, |it| it)),
            ("reserve", _) => "reservations".into(),
            ("event", _) => "events".into(),
            _ => kind.into(),
        };
        let answers = self
            .deliver(self.holder().post(&format!("/v1/{path}"), self.own_json(body)), fault)
            .await;
        let expected = self.model.send(request);
        self.model.forget_orphans();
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

    fn on_budget(&self, request: Request, scope: Scope) -> Request {
        request
            .query("tenant_id", &self.id)
            .query("scope", self.own(scope))
            .query("unit", terms::Tokens)
    }

    fn judge(&mut self, answers: Vec<Response>, expected: Result<(), &str>) {
        self.outcomes.push(format!("admin {}", expected.err().unwrap_or("OK")));
        for answer in answers {
            let verdict =
                verdict(&answer).map_err(|it| it.replace("BUDGET_NOT_FOUND", "NOT_FOUND"));
            assert_eq!(verdict, expected.map_err(String::from), "{answer}");
        }
    }
}

fn verdict(Response { status, body, .. }: &Response) -> Result<(), String> {
    body["error"].as_str().map_or(Ok(()), |code| Err(format!("{status} {code}")))
}
