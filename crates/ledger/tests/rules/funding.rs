//! The five funding operations, and freezing.

use serde_json::json;

use crate::oracle::wire::amount;
use crate::terms::BudgetStatus::{Active, Closed, Frozen};
use crate::terms::FundingOperation::{Credit, Debit, RepayDebt, Reset, ResetSpent};
use crate::terms::*;
use crate::world::World;

fn start() -> Ledger {
    funds(900).spent(500).reserved(80).debt(40).limit(40).flagged()
}

#[test]
fn each_operation_moves_its_own_figures_and_lifts_the_flag() {
    for (operation, by, new_spent, [allocated, spent, debt, remaining]) in [
        (Credit, 0, None, [900, 500, 40, 280]),
        (Credit, 100, None, [1_000, 500, 40, 380]),
        (Debit, 280, None, [620, 500, 40, 0]),
        (Reset, 300, None, [300, 500, 40, -320]),
        (ResetSpent, 700, None, [700, 0, 40, 580]),
        (ResetSpent, 700, Some(650), [700, 650, 40, -70]),
        (RepayDebt, 15, None, [900, 500, 25, 295]),
        (RepayDebt, 65, None, [925, 500, 0, 345]),
    ] {
        let mut world = World::new(&[start()]);
        assert_eq!(world.fund(ROOT, operation, by, new_spent), "OK", "{operation} {by}");
        let after = Ledger { allocated, spent, debt, remaining, flagged: false, ..start() };
        assert_eq!(world.ledgers(), [after], "{operation} {by}");
    }
}

#[test]
fn funding_flags_a_ledger_for_as_long_as_its_debt_is_above_the_limit() {
    let mut world = World::new(&[funds(100).debt(30).limit(20)]);
    for (operation, by, flagged) in
        [(Credit, 500, true), (RepayDebt, 9, true), (RepayDebt, 1, false)]
    {
        world.fund(ROOT, operation, by, None);
        assert_eq!(world.ledgers()[0].flagged, flagged, "{operation} {by}");
    }
}

#[test]
fn a_refusal_changes_nothing() {
    for (status, operation, by, spent, expected) in [
        (Active, Debit, amount(281, Tokens), None, EXCEEDED),
        (Active, Credit, amount(1, Credits), None, WRONG_UNIT),
        (Active, ResetSpent, amount(1, Tokens), Some(amount(1, Credits)), WRONG_UNIT),
        (Active, Reset, amount(1, Tokens), Some(amount(1, Tokens)), INVALID),
        (Frozen, Credit, amount(1, Tokens), None, FROZEN),
        (Closed, RepayDebt, amount(1, Tokens), None, CLOSED),
    ] {
        let mut world = World::new(&[start()]);
        world.set_status(ROOT, status);
        let request = json!({"operation": operation, "amount": by, "spent": spent});
        assert_eq!(world.fund_with(ROOT, &request), expected, "{request}");
        assert_eq!(world.ledgers(), [start()], "{request}");
    }
}

#[test]
fn a_status_cannot_be_repeated_and_closure_is_final() {
    let mut world = World::new(&[funds(1)]);
    let repeated = "409 INVALID_REQUEST";
    let verdicts =
        [Active, Frozen, Frozen, Active, Closed, Active].map(|to| world.set_status(ROOT, to));
    assert_eq!(verdicts, [repeated, "OK", repeated, "OK", "OK", CLOSED]);
}
