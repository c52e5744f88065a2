//! Booking a cost under the three overage policies, by commit and by direct event.

use crate::terms::*;
use crate::world::World;

#[test]
fn a_cost_within_the_estimate_is_the_same_under_every_policy() {
    for &policy in OveragePolicy::ALL {
        for (actual, expected) in [
            (0, "COMMITTED charged 0 released 100"),
            (60, "COMMITTED charged 60 released 40"),
            (100, "COMMITTED charged 100"),
        ] {
            let mut world = World::holding(&[funds(100), funds(100)], ask(100).under(policy));
            // Neither a deficit nor a freeze may lose a cost that was reserved.
            world.fund(TEAM, FundingOperation::Reset, 0, None);
            world.set_status(ROOT, BudgetStatus::Frozen);
            assert_eq!(world.run(commit(actual)), expected, "{policy}");
            assert_eq!(world.ledgers(), [funds(100).spent(actual), funds(0).spent(actual)]);
        }
    }
}

#[test]
fn a_commit_of_180_on_an_estimate_of_100() {
    // The hold leaves the parent 50, and the child 500 or, when tight, 60.
    let (p, c, tight) = (funds(150), funds(600), funds(160));
    let (capped, borrow) = (AllowIfAvailable, AllowWithOverdraft);
    let lender = p.limit(100);
    let empty = |it: Ledger| it.spent(it.remaining);
    for (policy, [parent, child], charged, after) in [
        (capped, [funds(180), c], 180, [empty(funds(180)), c.spent(180)]),
        (capped, [p, c], 150, [empty(p).flagged(), c.spent(150)]),
        (capped, [lender, c], 150, [empty(lender).flagged(), c.spent(150)]),
        (capped, [p, tight], 150, [empty(p).flagged(), tight.spent(150).flagged()]),
        (borrow, [p, c], 150, [empty(p).flagged(), c.spent(150)]),
        (borrow, [p.limit(40), c], 180, [empty(p.limit(40)).debt(30), c.spent(180)]),
        (borrow, [lender, p.limit(30)], 180, [empty(lender).debt(30), empty(p.limit(30)).debt(30)]),
        (borrow, [lender, tight], 160, [empty(lender).debt(10), empty(tight).flagged()]),
    ] {
        let mut world = World::holding(&[parent, child], ask(100).under(policy));
        let case = format!("{policy} on {parent:?} and {child:?}");
        assert_eq!(world.run(commit(180)), format!("COMMITTED charged {charged}"), "{case}");
        assert_eq!(world.ledgers(), after, "{case}");
    }

    for (policy, parent, child, expected) in [
        (Reject, c, c, EXCEEDED),
        (borrow, p.limit(20), c, OVER_LIMIT),
        (borrow, c, p.limit(29), OVER_LIMIT),
        (borrow, funds(161).debt(11).limit(40), c, OVER_LIMIT),
    ] {
        let mut world = World::holding(&[parent, child], ask(100).under(policy));
        assert_eq!(world.run(commit(180)), expected, "{policy} on {parent:?} and {child:?}");
        assert_eq!(world.ledgers(), [parent.reserved(100), child.reserved(100)]);
        assert_eq!(world.run(commit(100)), "COMMITTED charged 100");
    }
}

#[test]
fn direct_events() {
    let (plain, lender, sunk) = (funds(50), funds(50).limit(30), funds(50).spent(60));
    let troubled = funds(60).debt(10).flagged();
    for (policy, child, actual, expected, charged, after) in [
        (Reject, plain, 50, "APPLIED", Some(50), plain.spent(50)),
        (Reject, lender, 51, EXCEEDED, None, lender),
        (Reject, troubled, 50, "APPLIED", Some(50), troubled.spent(50)),
        (Reject, sunk, 0, EXCEEDED, None, sunk),
        (AllowIfAvailable, sunk, 0, "APPLIED", Some(0), sunk),
        (AllowIfAvailable, sunk, 5, "APPLIED charged 0", Some(0), sunk.flagged()),
        (AllowIfAvailable, lender, 80, "APPLIED charged 50", Some(50), lender.spent(50).flagged()),
        (AllowWithOverdraft, plain, 80, "APPLIED charged 50", Some(50), plain.spent(50).flagged()),
        (AllowWithOverdraft, lender, 80, "APPLIED", Some(80), lender.spent(50).debt(30)),
        (AllowWithOverdraft, lender, 81, OVER_LIMIT, None, lender),
        (AllowWithOverdraft, sunk.limit(5), 5, "APPLIED", Some(5), sunk.limit(5).debt(5)),
        (AllowWithOverdraft, sunk.limit(5).debt(9), 0, "APPLIED", Some(0), sunk.limit(5).debt(9)),
    ] {
        let mut world = World::new(&[funds(500), child]);
        let case = format!("{actual} under {policy} on {child:?}");
        assert_eq!(world.run(Op::Event(ask(actual).under(policy))), expected, "{case}");
        assert_eq!(world.ledgers(), [funds(500).spent(charged.unwrap_or(0)), after], "{case}");
        let recorded = world.events.pop().map(|it| (it.actual.into(), it.charged.into()));
        assert_eq!(recorded, charged.map(|charged| (actual, charged)), "{case}");
    }
}

#[test]
fn a_direct_event_needs_active_ledgers() {
    for (status, expected) in [(BudgetStatus::Frozen, FROZEN), (BudgetStatus::Closed, CLOSED)] {
        let mut world = World::new(&[funds(50), funds(50)]);
        world.set_status(TEAM, status);
        assert_eq!(world.run(Op::Event(ask(1))), expected);
        assert_eq!(world.ledgers(), [funds(50), funds(50)]);
    }
}

#[test]
fn the_policy_is_the_requests_else_the_deepest_ledgers_else_the_tenants() {
    let (yes, no) = (Some(AllowWithOverdraft), Some(Reject));
    for (request, child, parent, tenant) in [
        (yes, no, no, Reject),
        (None, yes, no, Reject),
        (None, None, yes, Reject),
        (None, None, None, AllowWithOverdraft),
    ] {
        let mut world = World::new(&[]);
        world.tenant.default_commit_overage_policy = tenant;
        world.open(ROOT, Tokens, funds(10).limit(99), parent);
        world.open(TEAM, Tokens, funds(10).limit(99), child);
        world.run(reserve(Ask { policy: request, ..ask(10) }));
        assert_eq!(world.run(Op::Event(Ask { policy: request, ..ask(20) })), "APPLIED");
        // The reservation keeps the policy under which it was granted.
        world.tenant.default_commit_overage_policy = Reject;
        assert_eq!(world.run(commit(20)), "COMMITTED charged 20");
    }
}

#[test]
fn a_budget_created_after_the_reserve_is_left_alone() {
    let mut world = World::holding(&[funds(100)], ask(10));
    world.open(TEAM, Tokens, funds(0), None);
    assert_eq!(world.run(commit(30)), "COMMITTED charged 30");
    assert_eq!(world.ledgers(), [funds(100).spent(30), funds(0)]);
}
