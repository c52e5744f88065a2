//! Random histories, judged by the model.
//!
//! An open book hides its ledgers, so each history runs twice: a request at a time, to compare the
//! figures after every one, and in batches, which must make no difference.

use std::cell::RefCell;
use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};

use crate::model::Model;
use crate::terms::*;
use crate::world::World;

const SCOPES: &[Scope] = &[ROOT, TEAM, BOT, SOLO];

const ADMINISTERED: &[Scope] = &[ROOT, TEAM, BOT, SOLO, BOTS_ALLOWANCE];

type Tally = BTreeMap<String, usize>;

/// Reservations and earlier requests are counted back from the latest, so that most moves find one.
#[derive(Clone, Copy, Debug)]
enum Move {
    Fresh(Op),
    /// Reserves what is left, give or take.
    Drain(Ask, i128),
    /// Commits the estimate, give or take.
    Settle(usize, i128),
    Retry(usize),
    ReuseKey(usize, Op),
}

#[derive(Clone, Debug)]
enum Step {
    Batch(Vec<Move>),
    Open(Scope, Unit, Ledger, Option<OveragePolicy>),
    Fund(Scope, FundingOperation, i128, Option<i128>),
    Freeze(Scope, bool),
    Tick(i64),
    /// Moves on to the latest lease's end, with or without its grace, plus an offset.
    Deadline(bool, i64),
    Sweep,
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
    // No rule of this crate leaves debt above the limit, so some ledgers begin that way.
    let debts = prop_oneof![9 => Just(0), 1 => 1..30i128];
    let limits = select(&[0, 0, 40, 150, MAX][..]);
    let policies = option::of(select(OveragePolicy::ALL));
    (select(SCOPES), units(), amounts(600), debts, limits, policies).prop_map(
        |(scope, unit, allocated, debt, limit, policy)| {
            Step::Open(scope, unit, funds(allocated).debt(debt).limit(limit), policy)
        },
    )
}

fn steps() -> impl Strategy<Value = Step> {
    let fundings = (
        select(ADMINISTERED),
        select(FundingOperation::ALL),
        amounts(500),
        option::of(amounts(200)),
    );
    prop_oneof![
        14 => vec(moves(), 1..7).prop_map(Step::Batch),
        1 => openings(),
        8 => fundings.prop_map(|(scope, operation, by, spent)| {
            let spent = spent.filter(|_| operation == FundingOperation::ResetSpent);
            Step::Fund(scope, operation, by, spent)
        }),
        3 => (select(ADMINISTERED), prop::bool::weighted(0.2)).prop_map(|(it, on)| Step::Freeze(it, on)),
        3 => select(&[1, 500, 1_000, 4_000, DAY, 7 * DAY][..]).prop_map(Step::Tick),
        3 => (any::<bool>(), 0..=1i64).prop_map(|(grace, by)| Step::Deadline(grace, by)),
        1 => Just(Step::Sweep),
    ]
}

fn resolve(next: Move, model: &mut Model, sent: &[Request]) -> Request {
    let granted = model.leases.len();
    let lease = |back: usize| granted.saturating_sub(back + 1);
    let earlier = |back: usize| sent.iter().rev().nth(back).copied();
    let aim = |op| match op {
        Op::Commit(back, actual, unit) => Op::Commit(lease(back), actual, unit),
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

fn agree(world: &World, model: &Model, after: &dyn std::fmt::Debug) -> TestCaseResult {
    prop_assert_eq!(world.ledgers(), model.ledgers(), "after {:?}", after);
    let statuses: Vec<_> = model.leases.iter().map(|it| it.status).collect();
    prop_assert_eq!(world.statuses(), statuses, "after {:?}", after);
    prop_assert_eq!(world.charged, model.charged, "after {:?}", after);
    world.audit();
    Ok(())
}

fn judge(
    manual_cleanup: bool,
    allowance: Option<Allowance>,
    history: &[Step],
    tally: &mut Tally,
) -> TestCaseResult {
    let mut count = |what: &str| *tally.entry(what.into()).or_default() += 1;
    let mut model = Model::default();
    let mut worlds = [World::new(&[]), World::new(&[])];
    if manual_cleanup {
        model.manual_cleanup = true;
        worlds.iter_mut().for_each(World::clean_up_manually);
    }
    model.allowance = allowance;
    allowance.into_iter().for_each(|it| worlds.iter_mut().for_each(|world| world.allow(it)));
    // The model does not know that idle ledgers are deleted after two days.
    let last_moment = allowance.map_or(i64::MAX, |_| DAY);
    let mut sent = Vec::new();
    for step in history {
        match *step {
            Step::Batch(ref moves) => {
                let [serial, batched] = &mut worlds;
                let (start, mut replies) = (sent.len(), Vec::new());
                for &next in moves {
                    let request = resolve(next, &mut model, &sent);
                    let reply = model.send(request);
                    prop_assert_eq!(&serial.send(request.key, request.op), &reply, "{:?}", request);
                    agree(serial, &model, &request)?;
                    let kind = reply.verdict.split(" charged").next().unwrap();
                    let kind = kind.split(" released").next().unwrap();
                    count(&if reply.replayed { format!("replayed {kind}") } else { kind.into() });
                    sent.push(request);
                    replies.push(reply);
                }
                prop_assert_eq!(batched.batch(&sent[start..]), replies, "{:?}", &sent[start..]);
            }
            Step::Open(scope, unit, ledger, policy) => {
                if model.open((scope, unit), ledger, policy) {
                    worlds.iter_mut().for_each(|it| it.open(scope, unit, ledger, policy));
                }
            }
            Step::Fund(scope, operation, by, spent) => {
                let expected = model.fund(scope, operation, by, spent).err().unwrap_or("OK");
                count(&format!("{operation} {expected}"));
                for world in &mut worlds {
                    prop_assert_eq!(world.fund(scope, operation, by, spent), expected);
                }
            }
            Step::Freeze(scope, frozen) => {
                let expected = model.freeze(scope, frozen).err().unwrap_or("OK");
                let status = if frozen { BudgetStatus::Frozen } else { BudgetStatus::Active };
                for world in &mut worlds {
                    prop_assert_eq!(world.set_status(scope, status), expected);
                }
            }
            Step::Tick(by) => model.move_to((model.now + by).min(last_moment)),
            Step::Deadline(with_grace, by) => {
                let lease = model.leases.last();
                let end =
                    lease.map_or(0, |it| it.expires_at + if with_grace { it.grace } else { 0 });
                model.move_to(model.now.max(end + by).min(last_moment));
            }
            Step::Sweep => {
                model.sweep();
                worlds.iter_mut().for_each(World::sweep);
            }
        }
        for world in &mut worlds {
            world.now = model.now;
            agree(world, &model, step)?;
        }
    }
    model.notes.into_iter().for_each(count);
    Ok(())
}

#[test]
fn the_rules_agree_with_the_model() {
    let config = Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 2_000,
        ..Config::default()
    };
    let allowances = (select(&[0, 100, 100, 300][..]), select(&[0, 50, 500][..]))
        .prop_map(|(amount, carry_over)| Allowance { amount, carry_over });
    let histories = (
        prop::bool::weighted(0.1),
        option::of(allowances),
        vec(openings(), 2..6),
        vec(steps(), 1..64),
    );
    let tally = RefCell::new(Tally::new());
    let result =
        TestRunner::new(config).run(&histories, |(manual_cleanup, allowance, budgets, steps)| {
            judge(manual_cleanup, allowance, &[budgets, steps].concat(), &mut tally.borrow_mut())
        });
    result.unwrap_or_else(|failure| panic!("{failure}"));

    // Agreement proves little about an outcome that the histories seldom reach.
    let tally = tally.into_inner();
    println!("{tally:#?}");
    #[rustfmt::skip]
    let floors: [(usize, &[&str]); 3] = [
        (100, &[
            "ALLOW", "COMMITTED", "RELEASED", "ACTIVE", "APPLIED", "swept", "replayed ALLOW",
            EXCEEDED, OVER_LIMIT, EXPIRED, FINALIZED, NOT_FOUND, WRONG_UNIT,
        ]),
        (20, &[
            "capped", "borrowed", "saved by a sweep", "expired when touched",
            "renewed", "carried over", "held across a boundary",
            FROZEN, IN_DEBT, MISMATCH, "DENY BUDGET_EXCEEDED",
            "replayed COMMITTED", "replayed ACTIVE", "replayed APPLIED",
            "CREDIT OK", "DEBIT OK", "RESET OK", "RESET_SPENT OK", "REPAY_DEBT OK",
        ]),
        (3, &[
            NO_EXTENSIONS, "replayed RELEASED", "replayed DENY BUDGET_EXCEEDED",
            "DEBIT 409 BUDGET_EXCEEDED", "REPAY_DEBT 400 INVALID_REQUEST",
        ]),
    ];
    for (floor, outcomes) in floors {
        for &outcome in outcomes {
            let reached = tally.get(outcome).copied().unwrap_or(0);
            assert!(reached >= floor, "{outcome} was reached only {reached} times");
        }
    }
}
