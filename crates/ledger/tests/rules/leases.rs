//! Release, extension and expiry. The clock starts at 0, so a lease from [`reserve`] ends at 1,000
//! and its grace at 1,500.

use crate::terms::*;
use crate::world::World;

const RELEASE: Op = Op::Release(0);
const EXTEND: Op = Op::Extend(0, 1_000);

fn held() -> World {
    World::holding(&[funds(100)], ask(40))
}

#[test]
fn the_lease_is_defaulted_and_capped_by_the_tenant() {
    for (ttl, granted) in [(None, DEFAULT_TTL), (Some(1_234), 1_234), (Some(DAY), MAX_TTL)] {
        let mut world = World::new(&[funds(100)]);
        world.now = 7;
        let seen = world.send(1, Op::Reserve { ask: ask(1), ttl, grace: 0 });
        assert_eq!((seen.expires_at, seen.ttl_left), (Some(7 + granted), Some(granted)));
    }
}

#[test]
fn deadlines_are_inclusive_and_extension_has_no_grace() {
    for (op, now, expected, status, after) in [
        (commit(40), 1_500, "COMMITTED charged 40", "COMMITTED", funds(100).spent(40)),
        (commit(40), 1_501, EXPIRED, "EXPIRED", funds(100)),
        (RELEASE, 1_500, "RELEASED released 40", "RELEASED", funds(100)),
        (RELEASE, 1_501, EXPIRED, "EXPIRED", funds(100)),
        (EXTEND, 1_000, "ACTIVE", "ACTIVE", funds(100).reserved(40)),
        (EXTEND, 1_001, EXPIRED, "ACTIVE", funds(100).reserved(40)),
    ] {
        let mut world = held();
        world.now = now;
        assert_eq!(world.run(op), expected, "{op:?} at {now}");
        assert_eq!((world.statuses(), world.ledgers()), (vec![status], vec![after]), "{op:?}");
        world.audit();
    }
}

#[test]
fn a_finished_reservation_refuses_everything_even_if_the_clock_steps_back() {
    for (finish, at, expected) in
        [(commit(10), 0, FINALIZED), (RELEASE, 0, FINALIZED), (commit(10), 1_501, EXPIRED)]
    {
        let mut world = held();
        world.now = at;
        world.run(finish);
        let before = world.ledgers();
        for now in [0, DAY] {
            world.now = now;
            for op in [commit(10), Op::Commit(0, 10, Credits), RELEASE, EXTEND] {
                assert_eq!(world.run(op), expected, "{op:?} after {finish:?}");
            }
        }
        assert_eq!(world.ledgers(), before);
    }
}

#[test]
fn a_commit_checks_existence_tenant_unit_deadline_then_overage() {
    let mut world = World::holding(&[funds(100)], ask(40).under(Reject));
    world.now = 1_501;
    assert_eq!(world.run(Op::Commit(0, 50, Credits)), WRONG_UNIT);
    assert_eq!(world.run(commit(50)), EXPIRED);
    world.close_tenant();
    for (id, expected) in [(0, TENANT_CLOSED), (1, NOT_FOUND)] {
        for op in [Op::Commit(id, 50, Credits), Op::Release(id), Op::Extend(id, 1)] {
            assert_eq!(world.run(op), expected, "{op:?}");
        }
    }
}

#[test]
fn extensions_add_to_the_deadline_unclamped_until_they_run_out() {
    let mut world = held();
    world.now = 400;
    for (key, by, expires_at) in [(1, 1, 1_001), (2, DAY, DAY + 1_001)] {
        let seen = world.send(key, Op::Extend(0, by));
        assert_eq!((seen.expires_at, seen.ttl_left), (Some(expires_at), Some(expires_at - 400)));
    }
    assert_eq!(world.run(EXTEND), NO_EXTENSIONS);
    world.now = DAY + 1_501;
    world.sweep();
    assert_eq!(world.run(EXTEND), EXPIRED);
    assert_eq!(world.run(commit(40)), "COMMITTED charged 40");
}

#[test]
fn extension_and_release_ignore_a_freeze_and_keep_the_flag() {
    let mut world = held();
    world.run(Op::Event(ask(99)));
    world.set_status(ROOT, BudgetStatus::Frozen);
    assert_eq!(world.run(EXTEND), "ACTIVE");
    assert_eq!(world.run(RELEASE), "RELEASED released 40");
    assert_eq!(world.ledgers(), [funds(100).spent(60).flagged()]);
}

#[test]
fn a_sweep_refunds_once_after_the_grace() {
    let mut world = held();
    for (now, status, reserved) in
        [(1_500, "ACTIVE", 40), (1_501, "EXPIRED", 0), (DAY, "EXPIRED", 0)]
    {
        world.now = now;
        world.sweep();
        assert_eq!(world.statuses(), [status]);
        assert_eq!(world.ledgers(), [funds(100).reserved(reserved)]);
    }
}

#[test]
fn a_lapsed_hold_never_causes_a_denial_a_cap_or_debt() {
    let whole = funds(100).limit(100);
    for (op, expected, after) in [
        (reserve(ask(60)), "ALLOW", whole.reserved(100)),
        (reserve(ask(100)), "ALLOW", whole.reserved(100)),
        (reserve(ask(101)), EXCEEDED, whole),
        (Op::DryRun(ask(100)), "ALLOW", whole),
        (Op::Event(ask(100).under(Reject)), "APPLIED", whole.spent(100)),
        (Op::Event(ask(100).under(AllowWithOverdraft)), "APPLIED", whole.spent(100)),
        (Op::Commit(1, 100, Tokens), "COMMITTED charged 100", whole.spent(100)),
    ] {
        let mut world = World::holding(&[whole], ask(40));
        world.run(Op::Reserve { ask: ask(0), ttl: None, grace: 0 });
        world.now = 1_501;
        assert_eq!(world.run(op), expected, "{op:?}");
        assert_eq!(world.ledgers(), [after], "{op:?}");
    }
}

#[test]
fn under_manual_cleanup_only_a_release_frees_a_lapsed_hold() {
    let mut world = held();
    world.clean_up_manually();
    world.now = 1_501;
    world.sweep();
    assert_eq!(world.run(reserve(ask(100))), EXCEEDED);
    assert_eq!(world.run(commit(40)), EXPIRED);
    assert_eq!(world.run(RELEASE), "RELEASED released 40");
    assert_eq!(world.ledgers(), [funds(100)]);
}
