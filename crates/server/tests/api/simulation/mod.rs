//! Random traffic and faults against the whole server. `docs/testing.md` says how to replay a seed.

mod audit;
mod faults;
mod fuzz;
mod growth;
mod histories;
#[expect(dead_code, unused_imports, reason = "the ledger's tests use more of it")]
#[path = "../../../../ledger/tests/rules/oracle/mod.rs"]
mod oracle;
mod simulator;

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use self::histories::histories;
use self::simulator::Simulator;

const USUAL_HISTORIES: u64 = 8;

/// The one value that the strategy has for this seed.
fn draw<S: Strategy>(strategy: &S, seed: u64) -> S::Value {
    let config = Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() };
    strategy.new_tree(&mut TestRunner::new(config)).unwrap().current()
}

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")))
}

#[tokio::test]
async fn the_server_agrees_with_the_model() {
    let (first, length) = (setting("CYCLESD_SIM_SEED"), setting("CYCLESD_SIM_HISTORIES"));
    let mut reached = std::collections::BTreeMap::<String, usize>::new();
    for seed in (first.unwrap_or(1)..).take(length.unwrap_or(USUAL_HISTORIES) as usize) {
        let history = draw(&histories(), seed);
        let mut simulator = Simulator::start(&history).await;
        let outcome = AssertUnwindSafe(simulator.run(&history)).catch_unwind().await;
        assert!(
            outcome.is_ok(),
            "after these steps:\n{}\nreplay with CYCLESD_SIM_SEED={seed} CYCLESD_SIM_HISTORIES=1",
            simulator.trace.join("\n")
        );
        for outcome in simulator.stop().await {
            *reached.entry(outcome).or_default() += 1;
        }
    }

    println!("{reached:#?}");
    // Agreement proves little if no fault ever bit, or no money moved.
    #[rustfmt::skip]
    let essentials = [
        "ALLOW", "COMMITTED", "APPLIED", "replayed ALLOW", "409 BUDGET_EXCEEDED",
        "429 LIMIT_EXCEEDED", "capped", "swept", "carried over", "allowance deleted",
        "failed with 500", "failed with 503",
    ];
    for outcome in essentials.into_iter().filter(|_| first.is_none() && length.is_none()) {
        assert!(reached.contains_key(outcome), "no history reached {outcome}");
    }
}
