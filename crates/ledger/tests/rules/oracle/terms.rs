//! The plain data in which cases are written. It holds no rules, so the model may share it.

pub use cyclesd_protocol::OveragePolicy::{self, AllowIfAvailable, AllowWithOverdraft, Reject};
pub use cyclesd_protocol::Unit::{self, Credits, Tokens};
pub use cyclesd_protocol::admin::{BudgetStatus, FundingOperation};

pub type Scope = &'static str;

pub const ROOT: Scope = "tenant:acme";
pub const TEAM: Scope = "tenant:acme/workspace:team";
pub const BOT: Scope = "tenant:acme/workspace:team/agent:bot";
pub const SOLO: Scope = "tenant:acme/agent:solo";

pub const MAX: i128 = i64::MAX as i128;
pub const DAY: i64 = 86_400_000;

// The tenant's settings.
pub const DEFAULT_TTL: i64 = 3_000;
pub const MAX_TTL: i64 = 10_000;
pub const MAX_EXTENSIONS: i64 = 2;

pub const EXCEEDED: &str = "409 BUDGET_EXCEEDED";
pub const OVER_LIMIT: &str = "409 OVERDRAFT_LIMIT_EXCEEDED";
pub const IN_DEBT: &str = "409 DEBT_OUTSTANDING";
pub const FROZEN: &str = "409 BUDGET_FROZEN";
pub const CLOSED: &str = "409 BUDGET_CLOSED";
pub const TENANT_CLOSED: &str = "409 TENANT_CLOSED";
pub const FINALIZED: &str = "409 RESERVATION_FINALIZED";
pub const MISMATCH: &str = "409 IDEMPOTENCY_MISMATCH";
pub const NO_EXTENSIONS: &str = "409 MAX_EXTENSIONS_EXCEEDED";
pub const RATE_LIMITED: &str = "429 LIMIT_EXCEEDED";
pub const EXPIRED: &str = "410 RESERVATION_EXPIRED";
pub const NOT_FOUND: &str = "404 NOT_FOUND";
pub const WRONG_UNIT: &str = "400 UNIT_MISMATCH";
pub const CONFLICT: &str = "409 INVALID_REQUEST";
pub const INVALID: &str = "400 INVALID_REQUEST";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ledger {
    pub allocated: i128,
    pub spent: i128,
    pub reserved: i128,
    pub debt: i128,
    pub remaining: i128,
    pub limit: i128,
    pub flagged: bool,
}

pub fn funds(allocated: i128) -> Ledger {
    Ledger { allocated, remaining: allocated, ..Ledger::default() }
}

impl Ledger {
    pub fn spent(self, by: i128) -> Self {
        Self { spent: self.spent + by, remaining: self.remaining - by, ..self }
    }

    pub fn reserved(self, by: i128) -> Self {
        Self { reserved: self.reserved + by, remaining: self.remaining - by, ..self }
    }

    pub fn debt(self, by: i128) -> Self {
        Self { debt: self.debt + by, remaining: self.remaining - by, ..self }
    }

    pub fn limit(self, limit: i128) -> Self {
        Self { limit, ..self }
    }

    pub fn flagged(self) -> Self {
        Self { flagged: true, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ask {
    pub scope: Scope,
    pub unit: Unit,
    pub amount: i128,
    pub policy: Option<OveragePolicy>,
}

pub fn ask(amount: i128) -> Ask {
    Ask { scope: BOT, unit: Tokens, amount, policy: None }
}

impl Ask {
    pub fn under(self, policy: OveragePolicy) -> Self {
        Self { policy: Some(policy), ..self }
    }
}

/// Reservations are numbered from 0, in the order in which they are granted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Reserve {
        ask: Ask,
        ttl: Option<i64>,
        grace: i64,
    },
    DryRun(Ask),
    Decide(Ask),
    Event(Ask),
    /// An event that reports the cost of a reservation instead.
    Recover(usize, Ask),
    Commit(usize, i128, Unit),
    Release(usize),
    Extend(usize, i64),
}

/// A lease of one second, with half a second of grace.
pub fn reserve(ask: Ask) -> Op {
    Op::Reserve { ask, ttl: Some(1_000), grace: 500 }
}

pub fn commit(actual: i128) -> Op {
    Op::Commit(0, actual, Tokens)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Request {
    pub key: usize,
    pub op: Op,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Seen {
    /// Such as `409 BUDGET_FROZEN`, `DENY BUDGET_FROZEN` or `COMMITTED charged 60 released 40`.
    pub verdict: String,
    pub replayed: bool,
    pub reservation: Option<usize>,
    pub expires_at: Option<i64>,
    pub ttl_left: Option<i64>,
    pub balances: Vec<Ledger>,
}

impl Seen {
    pub fn of(verdict: impl Into<String>) -> Self {
        Self { verdict: verdict.into(), ..Self::default() }
    }

    /// The verdict without its amounts.
    pub fn kind(&self) -> String {
        let kind = self.verdict.split(" charged").next().unwrap();
        let kind = kind.split(" released").next().unwrap();
        if self.replayed { format!("replayed {kind}") } else { kind.into() }
    }
}

/// What the line items of a reservation or a direct event add up to.
#[derive(Clone, Copy, Debug)]
pub struct Bill {
    pub scope: Scope,
    pub unit: Unit,
    pub charged: i128,
    pub uncharged: i128,
    pub unsettled: i128,
    pub is_booked: bool,
}

impl Bill {
    pub fn of(Ask { scope, unit, .. }: Ask) -> Self {
        Self { scope, unit, charged: 0, uncharged: 0, unsettled: 0, is_booked: false }
    }

    pub fn figures(&self) -> [i128; 4] {
        [self.charged, self.uncharged, self.unsettled, self.is_booked.into()]
    }
}

/// Tokens for each agent, renewed every [`PERIOD`].
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub amount: i128,
    pub carry_over: i128,
}

pub const PERIOD: i64 = 2_000;
pub const BOTS_ALLOWANCE: Scope = "tenant:acme/allowance:each/agent:bot";
pub const SOLOS_ALLOWANCE: Scope = "tenant:acme/allowance:each/agent:solo";
pub const SHARED_ALLOWANCE: Scope = "tenant:acme/allowance:each/agent:";
