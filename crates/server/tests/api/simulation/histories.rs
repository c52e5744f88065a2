//! What the simulator's tenants do.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use super::faults::{Fault, faults};
use super::oracle::histories::{MOST_STEPS, Start, Step, allowances, starts, steps};
use super::oracle::terms::{self, Allowance, OveragePolicy, Scope};
use crate::harness::{DAY, HOUR};

/// One tenant's. It ends with the tenant's closure.
#[derive(Debug)]
pub(super) struct History {
    pub start: Start,
    pub rate_limit: Option<i64>,
    /// A fault strikes the last request of its action.
    pub actions: Vec<(Action, Option<Fault>)>,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Step(Step),
    Patch(Scope, i128, Option<OveragePolicy>),
    PutAllowance(Allowance),
    DeleteAllowance,
    ReadBalances,
    /// For a moment, by this much. Once the clock is right again, so is the server.
    WrongClock(i64),
    Close,
}

/// The first tenant's is the longest, and its waits set the time for all.
pub(super) fn histories() -> impl Strategy<Value = Vec<History>> {
    vec![history(MOST_STEPS), history(MOST_STEPS * 3 / 4), history(MOST_STEPS / 2)].prop_map(
        |mut all| {
            // The waits of a history without an allowance are too long for the model of one.
            let has_allowance = all[0].start.allowance.is_some();
            for History { start, actions, .. } in &mut all[1..] {
                start.allowance = start.allowance.filter(|_| has_allowance);
                actions.retain(|(action, _)| !matches!(action, Action::Step(Step::Wait(_))));
            }
            for History { start, actions, .. } in &mut all {
                actions.retain(|it| {
                    start.allowance.is_some() || !matches!(it.0, Action::PutAllowance(_))
                });
            }
            all
        },
    )
}

fn history(length: usize) -> impl Strategy<Value = History> {
    let scopes = select(&[terms::ROOT, terms::TEAM, terms::BOT, terms::SOLO][..]);
    let patches = (scopes, 0..60_i128, option::of(select(OveragePolicy::ALL)));
    let actions = prop_oneof![
        60 => steps().prop_map(Action::Step),
        3 => patches.prop_map(|(scope, limit, policy)| Action::Patch(scope, limit, policy)),
        4 => allowances().prop_map(Action::PutAllowance),
        2 => Just(Action::DeleteAllowance),
        2 => Just(Action::ReadBalances),
        2 => select(&[-100 * DAY, -HOUR, HOUR, DAY, 100 * DAY][..]).prop_map(Action::WrongClock),
    ];
    let actions = vec((actions, option::weighted(0.4, faults())), length);
    let parts = (starts(), option::weighted(0.3, 3..12_i64), actions, option::of(faults()));
    parts.prop_map(|(start, rate_limit, drawn, last_fault)| {
        let first = start.allowance.map(Action::PutAllowance).into_iter();
        let openings = first.chain(start.budgets.iter().cloned().map(Action::Step));
        let actions =
            openings.map(|it| (it, None)).chain(drawn).chain([(Action::Close, last_fault)]);
        History { actions: actions.collect(), start, rate_limit }
    })
}
