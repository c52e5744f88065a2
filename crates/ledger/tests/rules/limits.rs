//! Amounts at the edges of doubles and of 64-bit integers.

use crate::terms::FundingOperation::{Credit, Debit, RepayDebt, Reset, ResetSpent};
use crate::terms::*;
use crate::world::World;

#[test]
fn large_amounts_stay_exact() {
    for large in [(1 << 53) + 1, MAX] {
        let mut world = World::new(&[funds(0)]);
        world.fund(ROOT, Credit, large, None);
        assert_eq!(world.run(reserve(ask(large))), "ALLOW");
        assert_eq!(world.run(reserve(ask(1))), EXCEEDED);
        assert_eq!(world.run(commit(1)), format!("COMMITTED charged 1 released {}", large - 1));
        assert_eq!(world.run(Op::Event(ask(large))), format!("APPLIED charged {}", large - 1));
        assert_eq!(world.ledgers(), [funds(large).spent(large).flagged()]);
    }
}

#[test]
fn the_debts_of_two_ledgers_may_sum_beyond_64_bits() {
    let lender = funds(1).limit(MAX);
    let mut world = World::holding(&[lender; 2], ask(1).under(AllowWithOverdraft));
    assert_eq!(world.run(commit(MAX)), format!("COMMITTED charged {MAX}"));
    assert_eq!(world.run(Op::Event(ask(MAX).under(AllowWithOverdraft))), OVER_LIMIT);
    assert_eq!(world.ledgers(), [lender.spent(1).debt(MAX - 1); 2]);
}

#[test]
fn a_charge_may_take_remaining_to_the_minimum_and_no_further() {
    let sunk = funds(0).spent(MAX).limit(MAX);
    let mut world = World::new(&[funds(9), sunk]);
    assert_eq!(world.run(Op::Event(ask(2).under(AllowWithOverdraft))), INVALID);
    assert_eq!(world.run(Op::Event(ask(1).under(AllowWithOverdraft))), "APPLIED");
    assert_eq!(world.ledgers(), [funds(9).spent(1), sunk.debt(1)]);
}

#[test]
fn funding_stops_where_a_figure_would_overflow() {
    let owing = |it: Ledger| it.limit(MAX).debt(5);
    for (before, operation, by, spent, after) in [
        (funds(1), Credit, MAX - 1, None, Some(funds(MAX))),
        (funds(1), Credit, MAX, None, None),
        (funds(MAX), Debit, MAX, None, Some(funds(0))),
        (owing(funds(MAX)), RepayDebt, 5, None, Some(funds(MAX).limit(MAX))),
        (owing(funds(MAX)), RepayDebt, 6, None, None),
        (owing(funds(MAX).spent(MAX)), Reset, 4, None, Some(owing(funds(4).spent(MAX)))),
        (owing(funds(MAX).spent(MAX)), Reset, 3, None, None),
        (funds(9), ResetSpent, 0, Some(MAX), Some(funds(0).spent(MAX))),
        // The hold could not be committed afterwards.
        (funds(9).reserved(1), ResetSpent, MAX, Some(MAX), None),
    ] {
        let mut world = World::new(&[before]);
        let expected = if after.is_some() { "OK" } else { INVALID };
        assert_eq!(world.fund(ROOT, operation, by, spent), expected, "{operation} {by}");
        assert_eq!(world.ledgers(), [after.unwrap_or(before)], "{operation} {by}");
    }
}
