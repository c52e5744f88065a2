//! The steps of which random histories are made.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use super::model::Model;
use super::terms::*;

pub const MOST_STEPS: usize = 64;

const SCOPES: &[Scope] = &[ROOT, TEAM, BOT, SOLO];

const ADMINISTERED: &[Scope] = &[ROOT, TEAM, BOT, SOLO, BOTS_ALLOWANCE];

/// Reservations and earlier requests are counted back from the latest, so that most moves find one.
#[derive(Clone, Copy, Debug)]
pub enum Move {
    Fresh(Op),
    /// Reserves what is left, give or take.
    Drain(Ask, i128),
    /// Commits the estimate, give or take.
    Settle(usize, i128),
    Retry(usize),
    ReuseKey(usize, Op),
}

#[derive(Clone, Debug)]
pub enum Step {
    Batch(Vec<Move>),
    Open(Scope, Unit, Ledger, Option<OveragePolicy>),
    Fund(Scope, FundingOperation, i128, Option<i128>),
    Freeze(Scope, bool),
    /// These two count back from the latest charge, and the latest reservation.
    Refund(usize, Option<i128>),
    ForceRelease(usize),
    Prepay(i128),
    Wait(Wait),
    Sweep,
}

#[derive(Clone, Copy, Debug)]
pub enum Wait {
    For(i64),
    /// Until the latest lease's end, with or without its grace, plus an offset.
    Deadline(bool, i64),
}

impl Wait {
    pub fn end(self, model: &Model) -> i64 {
        let end = match (self, model.leases.last()) {
            (Self::For(ms), _) => model.now + ms,
            (Self::Deadline(true, by), Some(lease)) => lease.expires_at + lease.grace + by,
            (Self::Deadline(_, by), lease) => lease.map_or(0, |it| it.expires_at) + by,
        };
        // The model does not know that idle ledgers are deleted, so their histories last under a day.
        let longest = model.allowance.map_or(7 * DAY, |_| DAY / MOST_STEPS as i64);
        end.clamp(model.now, model.now + longest)
    }
}

/// How a history begins.
#[derive(Clone, Debug)]
pub struct Start {
    pub manual_cleanup: bool,
    pub allowance: Option<Allowance>,
    pub budgets: Vec<Step>,
}

pub fn starts() -> impl Strategy<Value = Start> {
    (prop::bool::weighted(0.1), option::of(allowances()), vec(openings(), 2..6)).prop_map(
        |(manual_cleanup, allowance, budgets)| Start { manual_cleanup, allowance, budgets },
    )
}

pub fn allowances() -> impl Strategy<Value = Allowance> {
    (select(&[0, 100, 100, 300][..]), select(&[0, 50, 500][..]))
        .prop_map(|(amount, carry_over)| Allowance { amount, carry_over })
}

fn amounts(usual: i128) -> impl Strategy<Value = i128> {
    prop_oneof![2 => Just(0), 24 => 0..usual, 1 => select(&[MAX, MAX - 100, MAX / 2 + 1][..])]
}

fn units() -> impl Strategy<Value = Unit> {
    prop_oneof![14 => Just(Tokens), 1 => Just(Credits)]
}

fn asks() -> impl Strategy<Value = Ask> {
    (select(SCOPES), units(), amounts(80), option::weighted(0.7, select(OveragePolicy::ALL)))
        .prop_map(|(scope, unit, amount, policy)| Ask { scope, unit, amount, policy })
}

fn ops() -> impl Strategy<Value = Op> {
    let ttls = select(&[None, Some(1_000), Some(2_000), Some(DAY)][..]);
    prop_oneof![
        8 => (asks(), ttls, select(&[0, 500][..]))
            .prop_map(|(ask, ttl, grace)| Op::Reserve { ask, ttl, grace }),
        1 => asks().prop_map(Op::DryRun),
        1 => asks().prop_map(|ask| Op::Decide(Ask { policy: None, ..ask })),
        3 => asks().prop_map(Op::Event),
        2 => (0..3usize, asks()).prop_map(|(back, ask)| Op::Recover(back, ask)),
        2 => (0..3usize, amounts(300), units())
            .prop_map(|(back, actual, unit)| Op::Commit(back, actual, unit)),
        2 => (0..3usize).prop_map(Op::Release),
        4 => (0..2usize, select(&[1, 1_000, DAY][..])).prop_map(|(back, by)| Op::Extend(back, by)),
    ]
}

fn moves() -> impl Strategy<Value = Move> {
    prop_oneof![
        20 => ops().prop_map(Move::Fresh),
        2 => (asks(), -1..=1i128).prop_map(|(ask, by)| Move::Drain(ask, by)),
        3 => (0..2usize, prop_oneof![-1..=1i128, -40..120i128])
            .prop_map(|(back, by)| Move::Settle(back, by)),
        4 => (0..8usize).prop_map(Move::Retry),
        3 => (0..4usize, ops()).prop_map(|(back, op)| Move::ReuseKey(back, op)),
    ]
}

fn openings() -> impl Strategy<Value = Step> {
    // No rule leaves debt above the limit, so some ledgers begin that way.
    let debts = prop_oneof![9 => Just(0), 1 => 1..30i128];
    let limits = select(&[0, 0, 40, 150, MAX][..]);
    let policies = option::of(select(OveragePolicy::ALL));
    (select(SCOPES), units(), amounts(600), debts, limits, policies).prop_map(
        |(scope, unit, allocated, debt, limit, policy)| {
            Step::Open(scope, unit, funds(allocated).debt(debt).limit(limit), policy)
        },
    )
}

pub fn steps() -> impl Strategy<Value = Step> {
    let fundings = (
        select(ADMINISTERED),
        select(FundingOperation::ALL),
        amounts(500),
        option::of(amounts(200)),
    );
    prop_oneof![
        17 => vec(moves(), 1..7).prop_map(Step::Batch),
        1 => openings(),
        8 => fundings.prop_map(|(scope, operation, by, spent)| {
            let spent = spent.filter(|_| operation == FundingOperation::ResetSpent);
            Step::Fund(scope, operation, by, spent)
        }),
        3 => (select(ADMINISTERED), prop::bool::weighted(0.2)).prop_map(|(it, on)| Step::Freeze(it, on)),
        3 => select(&[1, 500, 1_000, 4_000, DAY, 7 * DAY][..]).prop_map(|ms| Step::Wait(Wait::For(ms))),
        3 => (any::<bool>(), 0..=1i64).prop_map(|(grace, by)| Step::Wait(Wait::Deadline(grace, by))),
        3 => (0..3usize, option::of(1..60i128)).prop_map(|(back, by)| Step::Refund(back, by)),
        1 => (0..2usize).prop_map(Step::ForceRelease),
        2 => amounts(200).prop_map(Step::Prepay),
        1 => Just(Step::Sweep),
    ]
}

pub fn resolve(next: Move, model: &mut Model, sent: &[Request]) -> Request {
    let granted = model.leases.len();
    let lease = |back: usize| granted.saturating_sub(back + 1);
    let earlier = |back: usize| sent.iter().rev().nth(back).copied();
    let aim = |op| match op {
        Op::Commit(back, actual, unit) => Op::Commit(lease(back), actual, unit),
        // Its body has the id, which must be the same in a retry.
        Op::Recover(_, ask) if granted == 0 => Op::Event(ask),
        Op::Recover(back, ask) => Op::Recover(lease(back), ask),
        Op::Release(back) => Op::Release(lease(back)),
        Op::Extend(back, by) => Op::Extend(lease(back), by),
        op => op,
    };
    let fresh = |op| Request { key: sent.len(), op };
    match next {
        Move::Fresh(op) => fresh(aim(op)),
        Move::Drain(ask, by) => {
            fresh(reserve(Ask { amount: (model.headroom(ask) + by).clamp(0, MAX), ..ask }))
        }
        Move::Settle(back, by) => {
            let held = model.leases.get(lease(back));
            let (estimate, unit) = held.map_or((0, Tokens), |it| (it.estimate, it.unit));
            fresh(Op::Commit(lease(back), (estimate + by).clamp(0, MAX), unit))
        }
        Move::Retry(back) => earlier(back).unwrap_or(fresh(reserve(ask(1)))),
        Move::ReuseKey(back, op) => {
            Request { key: earlier(back).map_or(0, |it| it.key), op: aim(op) }
        }
    }
}
