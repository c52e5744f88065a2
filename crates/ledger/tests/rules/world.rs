//! One tenant in an in-memory store: all the glue between the cases and the crate's API.

use std::collections::BTreeMap;
use std::sync::Arc;

use cyclesd_ledger::{
    Actor, Admin, Allowances, Answer, Book, Budget, Changes, Command, Credential, DirectEvent,
    Edition, Figures, Hold, Idempotency, LineItem, Outcome, Reply, Reservation, Success,
    TenantRules, Terms, Upkeep,
};
use cyclesd_protocol::admin::{
    self, BudgetQuery, ExpiryPolicy, KeyStatus, Permission, TenantStatus,
};
use cyclesd_protocol::{ApiError, RawJson, ReservationStatus, Timestamp, parse_json};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::oracle::wire::{self, narrow};
use crate::terms::*;

const TENANT: &str = "acme";

#[derive(Clone)]
pub struct World {
    pub now: i64,
    pub tenant: TenantRules,
    pub events: Vec<DirectEvent>,
    pub journal: Vec<LineItem>,
    allowances: Arc<Allowances>,
    budgets: BTreeMap<(String, Unit), Budget>,
    reservations: BTreeMap<Uuid, Reservation>,
    holds: Vec<Hold>,
    answers: Vec<Answer>,
    granted: usize,
    last_key: usize,
}

impl World {
    /// Budgets in tokens for `ROOT`, `TEAM` and `BOT`, as far as `ledgers` goes.
    pub fn new(ledgers: &[Ledger]) -> Self {
        let mut world = Self {
            now: 0,
            tenant: TenantRules {
                tenant_id: TENANT.parse().unwrap(),
                version: 1,
                status: TenantStatus::Active,
                default_commit_overage_policy: AllowIfAvailable,
                default_reservation_ttl_ms: DEFAULT_TTL,
                max_reservation_ttl_ms: MAX_TTL,
                max_reservation_extensions: MAX_EXTENSIONS,
                reservation_expiry_policy: ExpiryPolicy::AutoRelease,
                closed_at: None,
                journal_length: 0,
            },
            events: Vec::new(),
            journal: Vec::new(),
            allowances: Arc::default(),
            budgets: BTreeMap::new(),
            reservations: BTreeMap::new(),
            holds: Vec::new(),
            answers: Vec::new(),
            granted: 0,
            last_key: 1_000,
        };
        for (scope, &ledger) in [ROOT, TEAM, BOT].into_iter().zip(ledgers) {
            world.open(scope, Tokens, ledger, None);
        }
        world
    }

    /// As [`Self::new`], with reservation 0 already granted.
    pub fn holding(ledgers: &[Ledger], ask: Ask) -> Self {
        let mut world = Self::new(ledgers);
        assert_eq!(world.run(reserve(ask)), "ALLOW");
        world
    }

    pub fn open(&mut self, scope: Scope, unit: Unit, it: Ledger, policy: Option<OveragePolicy>) {
        let request = parse(&wire::budget(scope, unit, it, policy));
        let tenant_id = self.tenant.tenant_id.clone();
        let mut budget = Budget::new(Uuid::nil(), tenant_id, &request, Timestamp(0)).unwrap();
        let [spent, reserved, debt] = [it.spent, it.reserved, it.debt].map(narrow);
        budget.figures =
            Figures { spent, reserved, debt, is_over_limit: it.flagged, ..budget.figures };
        self.budgets.insert((scope.into(), unit), budget);
    }

    pub fn allow(&mut self, allowance: Allowance) {
        let allowance = admin::Allowance {
            tenant_id: self.tenant.tenant_id.clone(),
            name: "each".into(),
            rule: parse(&wire::allowance(allowance)),
            ledgers: 0,
            created_at: Timestamp(0),
            updated_at: Timestamp(0),
        };
        let edition = Edition {
            allowance,
            revision: 0,
            first_revision: 0,
            former_renew: None,
            former_carry_over: 0,
            is_deleted: false,
        };
        Arc::make_mut(&mut self.allowances).put(edition);
    }

    /// The stored budget may be in a period that has ended.
    fn current(&self, stored: &Budget) -> Budget {
        self.allowances.current(stored.clone(), Timestamp(self.now)).unwrap()
    }

    pub fn close_tenant(&mut self) {
        self.tenant.status = TenantStatus::Closed;
    }

    pub fn clean_up_manually(&mut self) {
        self.tenant.reservation_expiry_policy = ExpiryPolicy::ManualCleanup;
    }

    pub fn set_status(&mut self, scope: Scope, status: BudgetStatus) -> String {
        let command = Admin::SetBudgetStatus(in_tokens(scope), status, Default::default());
        self.administer(command).err().unwrap_or("OK".into())
    }

    pub fn fund(
        &mut self,
        scope: Scope,
        operation: FundingOperation,
        by: i128,
        spent: Option<i128>,
    ) -> String {
        self.fund_with(scope, &wire::funding(operation, by, spent))
    }

    /// Also checks that the response tells the figures before and after.
    pub fn fund_with(&mut self, scope: Scope, request: &Value) -> String {
        let figures = |world: &Self| {
            let it = world.current(&world.budgets[&(scope.into(), Tokens)]).figures;
            [it.allocated, it.spent, it.debt, it.remaining()]
        };
        let unfunded = self.clone();
        let response = match self.administer(Admin::Fund(in_tokens(scope), parse(request))) {
            Ok(response) => response,
            Err(refusal) => return refusal,
        };
        let told = |when| {
            let names = ["allocated", "spent", "debt", "remaining"];
            names.map(|name| response[format!("{when}_{name}")]["amount"].as_i64().unwrap())
        };
        assert_eq!(told("new"), figures(self));
        if !unfunded.budgets.contains_key(&(scope.into(), Tokens)) {
            return "OK".into();
        }
        let ([allocated, spent, debt, remaining], before) = (told("previous"), figures(&unfunded));
        // A debit may first have had lapsed holds refunded.
        let refunded = unfunded.reserved(scope) - self.reserved(scope);
        assert_eq!([allocated, spent, debt, remaining - refunded], before);
        "OK".into()
    }

    /// `charge` is a place among the commits and direct events.
    pub fn charge_id(&self, charge: usize) -> Uuid {
        let booked = self.journal.iter().filter(|it| it.kind.is_booked()).nth(charge);
        booked.map_or(Uuid::max(), |it| it.call.id)
    }

    pub fn refund(&mut self, charge: usize, amount: Option<i128>) -> String {
        let id = self.charge_id(charge).to_string();
        self.last_key += 1;
        let request = parse(&wire::refund(self.last_key, &id, amount));
        self.administer(Admin::Refund(request)).err().unwrap_or("OK".into())
    }

    pub fn prepay(&mut self, by: i128) -> String {
        self.last_key += 1;
        let request = parse(&wire::credit(self.last_key, by));
        self.administer(Admin::AddCredit(request)).err().unwrap_or("OK".into())
    }

    pub fn force_release(&mut self, id: usize) -> String {
        self.last_key += 1;
        let release = self.command(&Request { key: self.last_key, op: Op::Release(id) });
        self.administer(release).err().unwrap_or("OK".into())
    }

    fn reserved(&self, scope: Scope) -> i64 {
        self.budgets[&(scope.into(), Tokens)].figures.reserved
    }

    fn administer(&mut self, command: impl Into<Command>) -> Result<Value, String> {
        let mut book = self.book();
        let result = self.apply(&mut book, &Actor::Operator, &command.into());
        self.store(book);
        let success =
            result.map_err(|error| refusal(&error).replace("BUDGET_NOT_FOUND", "NOT_FOUND"))?;
        Ok(RawJson::of(&success.reply).parse().unwrap())
    }

    fn apply(
        &self,
        book: &mut Book,
        actor: &Actor,
        command: &Command,
    ) -> Result<Success, ApiError> {
        self.load(book, command);
        let needs = book.needs(command);
        let mut outcome = book.apply(actor, command, &needs);
        if let Outcome::NeedsSweep = outcome {
            self.expire_lapsed(book);
            outcome = book.apply(actor, command, &needs);
        }
        let Outcome::Done(result) = outcome else { panic!("a swept book asks for a sweep") };
        result
    }

    fn agent(&self) -> Actor {
        Actor::Key(Arc::new(Credential {
            key_id: "key".into(),
            tenant_id: self.tenant.tenant_id.clone(),
            secret_hash: [0; 32],
            status: KeyStatus::Active,
            expires_at: Timestamp(i64::MAX),
            permissions: Permission::DEFAULT.into(),
            scope_filter: Default::default(),
            tenant_status: self.tenant.status,
            tenant_version: self.tenant.version,
        }))
    }

    /// The verdict on one request under a fresh key.
    pub fn run(&mut self, op: Op) -> String {
        self.last_key += 1;
        self.send(self.last_key, op).verdict
    }

    pub fn send(&mut self, key: usize, op: Op) -> Seen {
        self.batch(&[Request { key, op }]).remove(0)
    }

    /// Applies the requests to one book, loading only the reservations and answers they name.
    pub fn batch(&mut self, requests: &[Request]) -> Vec<Seen> {
        let mut book = self.book();
        let mut replies = Vec::new();
        for request in requests {
            let result = self.apply(&mut book, &self.agent(), &self.command(request));
            if let Ok(Success { reply: Reply::Reserved(_), replayed: false, .. }) = result {
                self.granted += 1;
            }
            replies.push(result.map_or_else(|error| Seen::of(refusal(&error)), |it| seen(&it)));
        }
        self.store(book);
        replies
    }

    pub fn sweep(&mut self) {
        let mut book = self.book();
        self.apply(&mut book, &Actor::System, &Upkeep::ExpireHolds.into()).unwrap();
        self.store(book);
    }

    /// In order of scope, so that a parent precedes its children.
    pub fn ledgers(&self) -> Vec<Ledger> {
        let read = |Budget { figures, .. }: &Budget| Ledger {
            allocated: figures.allocated.into(),
            spent: figures.spent.into(),
            reserved: figures.reserved.into(),
            debt: figures.debt.into(),
            remaining: figures.remaining().into(),
            limit: figures.overdraft_limit.into(),
            flagged: figures.is_over_limit,
        };
        self.budgets.values().map(|it| read(&self.current(it))).collect()
    }

    pub fn statuses(&self) -> Vec<&'static str> {
        self.reservations.values().map(|it| it.status.as_str()).collect()
    }

    /// Checks that the stored rows agree with each other.
    pub fn audit(&self) {
        let active =
            || self.reservations.values().filter(|it| it.status == ReservationStatus::Active);
        for (budget, it) in self.budgets.values().zip(self.ledgers()) {
            assert_eq!(it.remaining, it.allocated - it.spent - it.reserved - it.debt);
            let held = active()
                .filter(|it| it.unit == budget.unit && it.held_scopes.contains(&budget.scope));
            if budget.scope.allowance().is_some() {
                assert_eq!(budget.grant.holds, held.clone().count() as i64);
            }
            assert_eq!(it.reserved, held.map(|it| i128::from(it.estimate)).sum::<i128>());
        }
        let mut holds: Vec<_> =
            self.holds.iter().map(|it| (it.reservation_id, it.lapses_at_ms)).collect();
        holds.sort();
        let leases = active().map(|it| (it.reservation_id, it.expires_at_ms + it.grace_period_ms));
        assert_eq!(holds, leases.collect::<Vec<_>>());
    }

    fn book(&self) -> Book {
        let mut book = Book::new(
            self.tenant.clone(),
            self.now,
            Terms {
                retention_ms: 365 * DAY,
                allowances: self.allowances.clone(),
                ..Terms::default()
            }
            .into(),
        );
        self.budgets.values().for_each(|budget| book.load_budget(budget.clone()));
        book
    }

    fn load(&self, book: &mut Book, command: &Command) {
        let (key_hash, target) = (command.idempotency.key_hash, command.operation.reservation());
        for it in self.reservations.values() {
            if it.key_hash == key_hash || Some(it.reservation_id) == target {
                book.load_reservation(it.clone());
            }
        }
        let refunded = command.operation.refunded_call();
        for item in self.journal.iter().filter(|it| Some(it.call.id) == refunded) {
            book.load_line_item(item.clone());
        }
        for answer in self.answers.iter().filter(|it| it.key_hash == key_hash) {
            book.load_answer(answer.clone());
        }
    }

    fn expire_lapsed(&self, book: &mut Book) {
        for hold in self.holds.iter().filter(|it| it.lapses_at_ms < self.now) {
            book.load_reservation(self.reservations[&hold.reservation_id].clone());
            book.expire(hold).unwrap();
        }
        book.mark_swept();
    }

    fn store(&mut self, book: Book) {
        let mut changes = Changes::default();
        book.close_into(&mut changes);
        assert!(changes.dropped_budgets.is_empty());
        for it in changes.new_budgets {
            assert!(self.budgets.insert((it.scope.to_string(), it.unit), it).is_none());
        }
        self.journal.extend(changes.line_items);
        self.tenant.journal_length = self.journal.len() as i64;
        for budget in changes.budgets.into_iter().chain(changes.restated_budgets) {
            self.budgets.insert((budget.scope.to_string(), budget.unit), budget).unwrap();
        }
        for it in changes.new_reservations {
            assert!(self.reservations.insert(it.reservation_id, it).is_none());
        }
        for it in changes.changed_reservations {
            self.reservations.insert(it.reservation_id, it).unwrap();
        }
        for ended in changes.ended_holds {
            self.holds.remove(self.holds.iter().position(|it| *it == ended).unwrap());
        }
        self.holds.extend(changes.new_holds);
        self.answers.extend(changes.answers);
        self.events.extend(changes.direct_events);
    }

    fn command(&self, request: &Request) -> Command {
        let (kind, target, body) =
            wire::request(request, |id| Uuid::from_u128(id as u128).to_string());
        command(kind, target.unwrap_or(self.granted), &body)
    }
}

fn command(kind: &str, id: usize, body: &Value) -> Command {
    let id = Uuid::from_u128(id as u128);
    match kind {
        "decide" => Command::decide(TENANT, parse(body)).unwrap(),
        "reserve" => Command::reserve(TENANT, id, parse(body)).unwrap(),
        "event" => Command::direct_event(TENANT, Uuid::now_v7(), parse(body)).unwrap(),
        "commit" => Command::commit(TENANT, id, parse(body)),
        "release" => Command::release(TENANT, id, parse(body)),
        "extend" => Command::extend(TENANT, id, parse(body)),
        _ => panic!("no command is called {kind}"),
    }
}

/// The key hash and the fingerprint, in hex, of a request about reservation 7 or the root budget.
pub fn stored_hashes(kind: &str, body: &Value) -> String {
    let Idempotency { key_hash, fingerprint, .. } = if kind == "fund" {
        Command::from(Admin::Fund(in_tokens(ROOT), parse(body))).idempotency
    } else {
        command(kind, 7, body).idempotency
    };
    format!("{key_hash:016x} {:032x}", u128::from_be_bytes(fingerprint))
}

fn in_tokens(scope: Scope) -> BudgetQuery {
    parse(&json!({"scope": scope, "unit": Tokens}))
}

fn parse<T: DeserializeOwned>(body: &Value) -> T {
    parse_json(body.to_string().as_bytes()).unwrap()
}

fn refusal(error: &ApiError) -> String {
    format!("{} {}", error.status, error.code)
}

fn seen(success: &Success) -> Seen {
    let body = RawJson::of(&success.reply).parse().unwrap();
    let number = |id: &str| Uuid::parse_str(id).unwrap().as_u128() as usize;
    Seen { replayed: success.replayed, ..wire::reply(&body, number) }
}
