//! What stops a reserve, and which obstacle is named when there are several.

use crate::terms::BudgetStatus::{Active, Closed, Frozen};
use crate::terms::*;
use crate::world::World;

/// A dry run and a decide must foretell the reserve, and only a granted reserve may move funds.
#[track_caller]
fn admits(mut world: World, ask: Ask, expected: &str) {
    let before = world.ledgers();
    let foretold = expected.replace("409 ", "DENY ").replace("404 ", "DENY BUDGET_");
    for op in [Op::DryRun(ask), Op::Decide(ask)] {
        assert_eq!(world.run(op), foretold, "{op:?} on {before:?}");
    }
    assert_eq!(world.run(reserve(ask)), expected, "{ask:?} on {before:?}");
    let held = if expected == "ALLOW" { ask.amount } else { 0 };
    assert_eq!(world.ledgers(), before.iter().map(|it| it.reserved(held)).collect::<Vec<_>>());
}

#[test]
fn every_ledger_must_cover_the_whole_estimate() {
    for (parent, child, estimate, expected) in [
        (funds(100), funds(100), 100, "ALLOW"),
        (funds(99), funds(100), 100, EXCEEDED),
        (funds(100), funds(100).spent(1), 100, EXCEEDED),
        (funds(100), funds(100).reserved(1), 100, EXCEEDED),
        (funds(100), funds(99).limit(500), 100, EXCEEDED),
        (funds(100), funds(110).limit(10).debt(10), 100, "ALLOW"),
        (funds(100), funds(0), 1, EXCEEDED),
        (funds(100), funds(0), 0, "ALLOW"),
        (funds(100), funds(0).spent(1), 0, EXCEEDED),
    ] {
        admits(World::new(&[parent, child]), ask(estimate), expected);
    }
}

#[test]
fn status_and_flags_come_before_debt_and_funds_each_from_the_root() {
    let (ample, short, indebted) = (funds(100), funds(1), funds(100).debt(1));
    for (parent, child, expected) in [
        ((ample, Active), (short.debt(1).flagged(), Frozen), FROZEN),
        ((ample, Active), (short.debt(1).flagged(), Closed), CLOSED),
        ((ample, Active), (short.debt(1).flagged(), Active), OVER_LIMIT),
        ((ample, Active), (short.debt(1), Active), IN_DEBT),
        ((ample, Closed), (ample, Frozen), CLOSED),
        ((ample.flagged(), Active), (ample, Frozen), OVER_LIMIT),
        ((short, Active), (ample, Frozen), FROZEN),
        ((short, Active), (ample.flagged(), Active), OVER_LIMIT),
        ((indebted, Active), (ample.flagged(), Active), OVER_LIMIT),
        ((short, Active), (indebted, Active), EXCEEDED),
        ((indebted, Active), (short, Active), IN_DEBT),
    ] {
        let mut world = World::new(&[parent.0, child.0]);
        world.set_status(ROOT, parent.1);
        world.set_status(TEAM, child.1);
        admits(world, ask(10), expected);
    }
}

#[test]
fn a_wrong_unit_is_told_from_a_missing_budget() {
    let mut world = World::new(&[]);
    world.open(TEAM, Credits, funds(100), None);
    admits(world.clone(), ask(1), WRONG_UNIT);
    admits(world.clone(), Ask { scope: SOLO, ..ask(1) }, NOT_FOUND);
    admits(world, Ask { scope: "agent:bot", ..ask(1) }, NOT_FOUND);
}

#[test]
fn a_closed_tenant_comes_before_any_budget() {
    let mut world = World::new(&[]);
    world.close_tenant();
    assert_eq!(world.run(Op::Event(ask(1))), TENANT_CLOSED);
    admits(world, ask(1), TENANT_CLOSED);
}

#[test]
fn only_ledgers_on_the_path_and_in_the_unit_take_part() {
    let mut world = World::new(&[funds(100)]);
    world.open(SOLO, Tokens, funds(0), None);
    world.open(TEAM, Credits, funds(0), None);
    world.open(BOT, Tokens, funds(50), None);
    let (root, bot) = (funds(100).reserved(10), funds(50).reserved(10));
    assert_eq!(world.send(1, reserve(ask(10))).balances, [root, bot]);
    assert_eq!(world.ledgers(), [root, funds(0), funds(0), bot]);
}
