//! Random histories, judged by the model.
//!
//! An open book hides its ledgers, so each history runs twice: a request at a time, to compare the
//! figures after every one, and in batches, which must make no difference.

use std::cell::RefCell;
use std::collections::BTreeMap;

use cyclesd_ledger::Cost;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};
use uuid::Uuid;

use crate::oracle::histories::{MOST_STEPS, Start, Step, resolve, starts, steps};
use crate::oracle::model::Model;
use crate::terms::*;
use crate::world::World;

type Tally = BTreeMap<String, usize>;

fn agree(world: &World, model: &Model, after: &dyn std::fmt::Debug) -> TestCaseResult {
    prop_assert_eq!(world.ledgers(), model.ledgers(), "after {:?}", after);
    let statuses: Vec<_> = model.leases.iter().map(|it| it.status).collect();
    prop_assert_eq!(world.statuses(), statuses, "after {:?}", after);
    let mut journal = [0; 4];
    for (item, seq) in world.journal.iter().zip(1..) {
        let Cost { charged, uncharged, unsettled } = item.cost;
        let figures = [charged, uncharged, unsettled, item.kind.is_booked().into()];
        journal = std::array::from_fn(|at| journal[at] + i128::from(figures[at]));
        prop_assert_eq!(item.seq, seq);
    }
    let owed = std::array::from_fn(|at| model.bills.iter().map(|it| it.figures()[at]).sum());
    prop_assert_eq!(journal, owed, "after {:?}", after);
    let ids = |bill| match model.leases.iter().position(|it| it.bill == bill) {
        Some(lease) => Uuid::from_u128(lease as u128),
        None => world.charge_id(model.booked.iter().position(|it| *it == bill).unwrap()),
    };
    model.check_sources(&world.ledgers(), |bill| {
        let id = ids(bill);
        let items = world.journal.iter().filter(|it| it.call.id == id);
        items.map(|it| [it.cost.charged, it.cost.uncharged].map(i128::from)).collect()
    });
    world.audit();
    Ok(())
}

fn judge(start: Start, steps: &[Step], tally: &mut Tally) -> TestCaseResult {
    let Start { manual_cleanup, allowance, budgets } = start;
    let mut count = |what: &str| *tally.entry(what.into()).or_default() += 1;
    let mut model = Model::default();
    let mut worlds = [World::new(&[]), World::new(&[])];
    if manual_cleanup {
        model.manual_cleanup = true;
        worlds.iter_mut().for_each(World::clean_up_manually);
    }
    model.allowance = allowance;
    allowance.into_iter().for_each(|it| worlds.iter_mut().for_each(|world| world.allow(it)));
    let mut sent = Vec::new();
    for step in budgets.iter().chain(steps) {
        match *step {
            Step::Batch(ref moves) => {
                let [serial, batched] = &mut worlds;
                let (start, mut replies) = (sent.len(), Vec::new());
                for &next in moves {
                    let request = resolve(next, &mut model, &sent);
                    let reply = model.send(request);
                    prop_assert_eq!(&serial.send(request.key, request.op), &reply, "{:?}", request);
                    agree(serial, &model, &request)?;
                    count(&reply.kind());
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
            Step::Refund(back, amount) => {
                let charge = model.booked.len().saturating_sub(back + 1);
                let expected = model.refund(charge, amount).err().unwrap_or("OK");
                count(&format!("refund {expected}"));
                for world in &mut worlds {
                    prop_assert_eq!(world.refund(charge, amount), expected);
                }
            }
            Step::ForceRelease(back) => {
                let id = model.leases.len().saturating_sub(back + 1);
                let expected = model.force_release(id).err().unwrap_or("OK");
                for world in &mut worlds {
                    prop_assert_eq!(world.force_release(id), expected);
                }
            }
            Step::Prepay(by) => {
                let expected = model.prepay(by).err().unwrap_or("OK");
                for world in &mut worlds {
                    prop_assert_eq!(world.prepay(by), expected);
                }
            }
            Step::Wait(wait) => model.move_to(wait.end(&model)),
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
    let histories = (starts(), vec(steps(), 1..MOST_STEPS));
    let tally = RefCell::new(Tally::new());
    let result = TestRunner::new(config)
        .run(&histories, |(start, steps)| judge(start, &steps, &mut tally.borrow_mut()));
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
            "below zero", "named late", "settled by an event", "given back",
            "refund OK", "refund 409 INVALID_REQUEST",
            FROZEN, IN_DEBT, MISMATCH, "DENY BUDGET_EXCEEDED",
            "replayed COMMITTED", "replayed ACTIVE", "replayed APPLIED",
            "CREDIT OK", "DEBIT OK", "RESET OK", "RESET_SPENT OK", "REPAY_DEBT OK",
        ]),
        (3, &[
            NO_EXTENSIONS, "booked by a retry", "spent credit", "replayed RELEASED", "replayed DENY BUDGET_EXCEEDED",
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
