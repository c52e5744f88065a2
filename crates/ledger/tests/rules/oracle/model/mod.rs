//! The rules again, as naively as possible: wide integers, no batches, no code from the crate.
//! `remaining` is a figure of its own here, so agreement also checks how the crate derives it.

mod bills;
mod operator;

use std::collections::BTreeMap;

use super::terms::*;

type Name = (Scope, Unit);
type Refusal = &'static str;

#[derive(Default)]
struct Account {
    ledger: Ledger,
    frozen: bool,
    policy: Option<OveragePolicy>,
    /// The bills that `spent` and `debt` count, and what they hold apart from those. That is `None`
    /// once a figure has met a bound, or a cost was counted in parts.
    bills: Vec<usize>,
    besides: Option<i128>,
    /// The rest is for the ledgers of the allowance.
    unborn: bool,
    carried: Option<i128>,
    credit: i128,
    drawn: i128,
    is_reset: bool,
}

impl Account {
    fn new(ledger: Ledger, carried: Option<i128>) -> Self {
        Self { ledger, carried, besides: Some(ledger.debt), ..Self::default() }
    }

    fn overrun(&self) -> i128 {
        (self.ledger.spent - (self.ledger.allocated - self.credit)).clamp(0, self.credit)
    }

    /// Credit pays for what was spent beyond the other funds, and not for what was taken from those.
    fn credit_left(&self) -> i128 {
        self.credit - self.overrun().min(self.drawn)
    }
}

#[derive(Clone)]
pub struct Lease {
    pub status: &'static str,
    pub estimate: i128,
    pub unit: Unit,
    pub expires_at: i64,
    pub grace: i64,
    pub bill: usize,
    /// What has been said of its cost other than by a commit in time.
    word: Option<&'static str>,
    was_refused: bool,
    accounts: Vec<Name>,
    policy: OveragePolicy,
    extensions: i64,
}

struct Memory {
    request: Request,
    reply: Seen,
    at: i64,
}

#[derive(Default)]
pub struct Model {
    pub now: i64,
    pub manual_cleanup: bool,
    pub allowance: Option<Allowance>,
    /// The most reserves that the whole tenant is granted in a minute.
    pub rate_limit: Option<i64>,
    pub leases: Vec<Lease>,
    /// Notable things that happened, for judging the generator.
    pub notes: Vec<&'static str>,
    accounts: BTreeMap<Name, Account>,
    memories: Vec<Memory>,
    pub bills: Vec<Bill>,
    /// The bills of commits and direct events, in their order.
    pub booked: Vec<usize>,
    refused_events: Vec<bills::RefusedEvent>,
    /// The time of each reserve or charge, and how many reserves it was.
    counted: Vec<(i64, i64)>,
}

/// The requests among which a key must be unique.
fn endpoint(op: Op) -> (&'static str, Option<usize>) {
    match op {
        Op::Reserve { .. } | Op::DryRun(_) => ("reserve", None),
        Op::Decide(_) => ("decide", None),
        Op::Event(_) | Op::Recover(..) => ("event", None),
        Op::Commit(id, ..) => ("commit", Some(id)),
        Op::Release(id) => ("release", Some(id)),
        Op::Extend(id, _) => ("extend", Some(id)),
    }
}

fn refuse_if(condition: bool, refusal: Refusal) -> Result<(), Refusal> {
    if condition { Err(refusal) } else { Ok(()) }
}

fn require_64_bits(it: Ledger) -> Result<(), Refusal> {
    let figures = [it.allocated, it.spent + it.reserved, it.debt, it.remaining];
    refuse_if(figures.iter().any(|&figure| i64::try_from(figure).is_err()), INVALID)
}

impl Model {
    pub fn ledgers(&self) -> Vec<Ledger> {
        self.accounts.values().filter(|it| !it.unborn).map(|it| it.ledger).collect()
    }

    pub fn move_to(&mut self, now: i64) {
        let periods = now / PERIOD - std::mem::replace(&mut self.now, now) / PERIOD;
        let Some(Allowance { amount, carry_over }) = self.allowance else { return };
        let born = self.accounts.values_mut().filter(|it| !it.unborn && it.carried.is_some());
        for account in born {
            // After that many, another changes nothing.
            for _ in 0..periods.min(10) {
                let (old, credit) = (account.ledger, account.credit_left());
                let granted =
                    (old.allocated - account.credit).min(amount + account.carried.unwrap());
                let carried =
                    if amount > 0 { (granted - old.spent).clamp(0, carry_over) } else { 0 };
                self.notes.push(if carried > 0 { "carried over" } else { "renewed" });
                self.notes.extend((old.reserved > 0).then_some("held across a boundary"));
                self.notes.extend((credit < account.credit).then_some("spent credit"));
                let ledger = funds((amount + carried + credit).min(MAX)).reserved(old.reserved);
                *account = Account {
                    credit,
                    frozen: account.frozen,
                    ..Account::new(ledger, Some(carried))
                };
            }
        }
    }

    /// The allowance's ledger for the request, which need not be born yet.
    fn meet_allowance(&mut self, scope: Scope) -> Option<Name> {
        let ledger = funds(self.allowance?.amount);
        let scope = match scope {
            BOT => BOTS_ALLOWANCE,
            SOLO => SOLOS_ALLOWANCE,
            _ => SHARED_ALLOWANCE,
        };
        let unborn = Account { unborn: true, ..Account::new(ledger, Some(0)) };
        self.accounts.entry((scope, Tokens)).or_insert(unborn);
        Some((scope, Tokens))
    }

    /// The most that a reserve could be granted.
    pub fn headroom(&mut self, ask: Ask) -> i128 {
        let names = self.names(ask).unwrap_or_default();
        let ledgers = self.balances(&names);
        ledgers.iter().map(|it| it.remaining).min().unwrap_or(0)
    }

    pub fn sweep(&mut self) {
        for id in 0..self.leases.len() {
            if self.leases[id].status == "ACTIVE" && self.lapsed(id) && !self.manual_cleanup {
                self.notes.push("swept");
                self.take_away(id, "EXPIRED");
            }
        }
    }

    pub fn send(&mut self, request: Request) -> Seen {
        let mut reply = match self.memories.iter().find(|it| self.binds(it, request)) {
            Some(first) if first.request == request => {
                Seen { replayed: true, ..first.reply.clone() }
            }
            Some(_) => return Seen::of(MISMATCH),
            None => match self.perform(request) {
                Ok(reply) => {
                    self.memories.push(Memory { request, reply: reply.clone(), at: self.now });
                    reply
                }
                Err(refusal) => return Seen::of(refusal),
            },
        };
        if let Some(expires_at) = reply.expires_at {
            let id = reply.reservation.or(endpoint(request.op).1).unwrap();
            let running = self.leases[id].status == "ACTIVE" && self.now < expires_at;
            reply.ttl_left = Some(if running { expires_at - self.now } else { 0 });
        }
        reply
    }

    fn binds(&self, memory: &Memory, request: Request) -> bool {
        let (first, age) = (memory.request, self.now - memory.at);
        first.key == request.key
            && endpoint(first.op) == endpoint(request.op)
            && match first.op {
                Op::Reserve { .. } => age <= DAY || !self.lapsed(memory.reply.reservation.unwrap()),
                Op::DryRun(_) | Op::Decide(_) => age <= DAY,
                Op::Event(_) | Op::Recover(..) => age <= 7 * DAY,
                _ => true,
            }
    }

    fn perform(&mut self, Request { key, op }: Request) -> Result<Seen, Refusal> {
        match op {
            Op::Reserve { ask, ttl, grace } => {
                let accounts = self.admit(ask)?;
                self.hold(&accounts, ask.amount);
                self.counted.push((self.now, 1));
                let expires_at = self.now + ttl.unwrap_or(DEFAULT_TTL).min(MAX_TTL);
                let (reservation, reply) =
                    (Some(self.leases.len()), self.reply("ALLOW", &accounts));
                self.leases.push(Lease {
                    status: "ACTIVE",
                    estimate: ask.amount,
                    unit: ask.unit,
                    expires_at,
                    grace,
                    bill: self.bills.len(),
                    word: None,
                    was_refused: false,
                    policy: self.policy(ask, &accounts),
                    accounts,
                    extensions: 0,
                });
                self.bills.push(Bill::of(ask));
                Ok(Seen { reservation, expires_at: Some(expires_at), ..reply })
            }
            Op::DryRun(ask) | Op::Decide(ask) => match self.admit(ask) {
                Ok(_) if op == Op::Decide(ask) => Ok(Seen::of("ALLOW")),
                Ok(accounts) => Ok(self.reply("ALLOW", &accounts)),
                Err(WRONG_UNIT) => Err(WRONG_UNIT),
                Err(NOT_FOUND) => Ok(Seen::of("DENY BUDGET_NOT_FOUND")),
                Err(refusal) => Ok(Seen::of(format!("DENY {}", &refusal[4..]))),
            },
            Op::Event(ask) => self.event(key, ask, None),
            Op::Recover(id, ask) => self.event(key, ask, Some(id)),
            Op::Commit(id, actual, unit) => {
                self.hear_late(id, actual, unit);
                let Lease { accounts, estimate, policy, bill, .. } = self.active(id)?;
                refuse_if(unit != self.leases[id].unit, WRONG_UNIT)?;
                self.expire_if_lapsed(id)?;
                let charged = refuse_if(policy == Reject && actual > estimate, EXCEEDED)
                    .and_then(|()| self.charge(&accounts, estimate, actual, policy));
                let cost = self.bills[bill].uncharged.max(actual);
                if charged.is_err_and(|it| it != INVALID) {
                    (self.bills[bill].uncharged, self.leases[id].was_refused) = (cost, true);
                }
                let charged = charged?;
                self.book(bill, &accounts, (cost, charged), 0);
                self.leases[id].status = "COMMITTED";
                let mut verdict = format!("COMMITTED charged {charged}");
                if actual < estimate {
                    verdict += &format!(" released {}", estimate - actual);
                }
                Ok(self.reply(&verdict, &accounts))
            }
            Op::Release(id) => {
                let lease = self.active(id)?;
                if !self.manual_cleanup {
                    self.expire_if_lapsed(id)?;
                }
                self.end_hold(id, "RELEASED");
                Ok(self.reply(&format!("RELEASED released {}", lease.estimate), &lease.accounts))
            }
            Op::Extend(id, by) => {
                let lease = self.active(id)?;
                refuse_if(self.now > lease.expires_at, EXPIRED)?;
                refuse_if(lease.extensions >= MAX_EXTENSIONS, NO_EXTENSIONS)?;
                self.leases[id].extensions += 1;
                self.leases[id].expires_at += by;
                let expires_at = Some(lease.expires_at + by);
                Ok(Seen { expires_at, ..self.reply("ACTIVE", &lease.accounts) })
            }
        }
    }

    fn names(&mut self, ask: Ask) -> Result<Vec<Name>, Refusal> {
        let mut names: Vec<_> = self.accounts.keys().copied().collect();
        names.retain(|(scope, _)| ask.scope.starts_with(scope));
        names.extend(self.meet_allowance(ask.scope));
        refuse_if(names.is_empty(), NOT_FOUND)?;
        names.retain(|&(_, unit)| unit == ask.unit);
        refuse_if(names.is_empty(), WRONG_UNIT)?;
        Ok(names)
    }

    fn admit(&mut self, ask: Ask) -> Result<Vec<Name>, Refusal> {
        let names = self.names(ask)?;
        for name in &names {
            refuse_if(self.accounts[name].frozen, FROZEN)?;
            refuse_if(self.accounts[name].ledger.flagged, OVER_LIMIT)?;
        }
        for &name in &names {
            let Ledger { allocated, debt, limit, .. } = self.accounts[&name].ledger;
            refuse_if(debt > 0 && limit == 0, IN_DEBT)?;
            if allocated == 0 && self.accounts[&name].carried.is_some() {
                self.sweep();
                return Err(EXCEEDED);
            }
            refuse_if(self.short(&[name], ask.amount), EXCEEDED)?;
        }
        let used_up = self.rate_limit.is_some_and(|most| self.recent_reserves() >= most);
        refuse_if(used_up, RATE_LIMITED)?;
        Ok(names)
    }

    /// A reserve counts for a minute after the last request in the same two seconds.
    fn recent_reserves(&self) -> i64 {
        let slices = self.counted.chunk_by(|one, next| one.0 / 2_000 == next.0 / 2_000);
        let recent = slices.filter(|slice| self.now < slice[slice.len() - 1].0 + 60_000);
        recent.flatten().map(|(_, reserves)| reserves).sum()
    }

    /// Funds count as short only once the lapsed holds have been refunded.
    fn short(&mut self, names: &[Name], amount: i128) -> bool {
        let short = |model: &Self| model.balances(names).iter().any(|it| it.remaining < amount);
        if !short(self) {
            return false;
        }
        self.sweep();
        if !short(self) {
            self.notes.push("saved by a sweep");
        }
        short(self)
    }

    fn policy(&self, ask: Ask, names: &[Name]) -> OveragePolicy {
        let from_ledgers = names.iter().map(|name| self.accounts[name].policy);
        from_ledgers.chain([ask.policy]).flatten().next_back().unwrap_or(AllowIfAvailable)
    }

    fn charge(
        &mut self,
        names: &[Name],
        estimate: i128,
        actual: i128,
        policy: OveragePolicy,
    ) -> Result<i128, Refusal> {
        let (of_allowance, names): (Vec<_>, Vec<_>) =
            names.iter().partition(|it| self.accounts[it].carried.is_some());
        let (names, delta) = (&names[..], actual - estimate);
        let short = delta > 0 && self.short(names, delta);
        let mut ledgers = self.balances(names);
        let mut extra = delta;
        for it in &mut ledgers {
            if short && it.remaining < delta && (policy != AllowWithOverdraft || it.limit == 0) {
                extra = extra.min(it.remaining.max(0));
                it.flagged = true;
            }
        }
        let mut borrowed = false;
        for it in &mut ledgers {
            let shortfall = (extra - it.remaining.max(0)).max(0);
            refuse_if(shortfall > 0 && it.debt + shortfall > it.limit, OVER_LIMIT)?;
            borrowed |= shortfall > 0;
            it.reserved -= estimate;
            it.remaining -= extra;
            it.debt += shortfall;
            it.spent += estimate + extra - shortfall;
            require_64_bits(*it)?;
        }
        for (name, ledger) in names.iter().zip(ledgers) {
            self.accounts.get_mut(name).unwrap().ledger = ledger;
        }
        self.hold(&of_allowance, -estimate);
        self.counted.push((self.now, 0));
        self.notes.extend((extra < delta).then_some("capped"));
        self.notes.extend(borrowed.then_some("borrowed"));
        Ok(estimate + extra)
    }

    fn active(&self, id: usize) -> Result<Lease, Refusal> {
        let lease = self.leases.get(id).ok_or(NOT_FOUND)?;
        refuse_if(lease.status == "EXPIRED", EXPIRED)?;
        refuse_if(lease.status != "ACTIVE", FINALIZED)?;
        Ok(lease.clone())
    }

    fn lapsed(&self, id: usize) -> bool {
        self.now > self.leases[id].expires_at + self.leases[id].grace
    }

    fn expire_if_lapsed(&mut self, id: usize) -> Result<(), Refusal> {
        if self.lapsed(id) && !self.manual_cleanup {
            self.notes.push("expired when touched");
            self.take_away(id, "EXPIRED");
        }
        refuse_if(self.lapsed(id), EXPIRED)
    }

    fn hold(&mut self, names: &[Name], amount: i128) {
        for name in names {
            let account = self.accounts.get_mut(name).unwrap();
            (account.ledger, account.unborn) = (account.ledger.reserved(amount), false);
        }
    }

    fn balances(&self, names: &[Name]) -> Vec<Ledger> {
        names.iter().map(|name| self.accounts[name].ledger).collect()
    }

    fn reply(&self, verdict: &str, names: &[Name]) -> Seen {
        Seen { balances: self.balances(names), ..Seen::of(verdict) }
    }
}
