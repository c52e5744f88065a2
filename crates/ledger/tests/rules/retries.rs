//! Requests under a key that has been used before.

use crate::terms::*;
use crate::world::World;

#[test]
fn a_retry_repeats_the_first_reply_and_another_request_is_refused() {
    for (op, other) in [
        (reserve(ask(5)), reserve(ask(6))),
        (reserve(ask(5)), Op::DryRun(ask(5))),
        (Op::DryRun(ask(5)), reserve(ask(5))),
        (Op::DryRun(ask(500)), Op::DryRun(ask(5))),
        (Op::Decide(ask(500)), Op::Decide(ask(5))),
        (Op::Event(ask(5)), Op::Event(ask(6))),
        (commit(5), commit(6)),
        (Op::Extend(0, 5), Op::Extend(0, 6)),
    ] {
        let mut world = World::holding(&[funds(100)], ask(40));
        let first = world.send(1, op);
        world.fund(ROOT, FundingOperation::Credit, 1_000, None);
        world.close_tenant();
        let before = world.ledgers();
        assert_eq!(world.send(1, op), Seen { replayed: true, ..first }, "{op:?}");
        assert_eq!(world.send(1, other).verdict, MISMATCH, "{other:?} after {op:?}");
        assert_eq!(world.ledgers(), before, "{op:?}");
    }
}

#[test]
fn a_key_is_free_again_after_its_window() {
    let one = ask(1);
    for (op, window) in [
        (reserve(one), DAY),
        (Op::DryRun(one), DAY),
        (Op::Decide(one), DAY),
        (Op::Event(one), 7 * DAY),
    ] {
        let mut world = World::new(&[funds(100)]);
        for (now, replayed) in [(0, false), (window, true), (window + 1, false), (window + 2, true)]
        {
            world.now = now;
            assert_eq!(world.send(1, op).replayed, replayed, "{op:?} at {now}");
        }
    }
}

#[test]
fn a_refused_key_may_succeed_later() {
    let mut world = World::new(&[funds(0)]);
    assert_eq!(world.send(1, reserve(ask(5))).verdict, EXCEEDED);
    world.fund(ROOT, FundingOperation::Credit, 5, None);
    assert_eq!(world.send(1, reserve(ask(5))).verdict, "ALLOW");
}

#[test]
fn one_key_serves_each_endpoint_and_each_reservation_once() {
    let mut world = World::holding(&[funds(100)], ask(1));
    for (op, expected) in [
        (Op::Decide(ask(1)), "ALLOW"),
        (reserve(ask(1)), "ALLOW"),
        (Op::Extend(0, 1), "ACTIVE"),
        (Op::Extend(1, 2), "ACTIVE"),
        (commit(1), "COMMITTED charged 1"),
        (Op::Release(0), FINALIZED),
        (Op::Release(1), "RELEASED released 1"),
        (Op::Event(ask(1)), "APPLIED"),
    ] {
        let seen = world.send(1, op);
        assert_eq!((&*seen.verdict, seen.replayed), (expected, false), "{op:?}");
    }
}
