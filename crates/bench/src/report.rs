//! The results, as text or JSON.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::ensure;
use hdrhistogram::Histogram;
use serde::Serialize;

use crate::options::Options;
use crate::tally::Tally;

const WINDOW_SECONDS: usize = 5;
const PROBLEMS_SHOWN: usize = 10;

#[derive(Serialize)]
pub struct Report {
    connections: u32,
    tenants: u32,
    duration_seconds: u32,
    warmup_seconds: u32,
    /// The pairs a second asked for; none in a closed loop.
    rate: Option<u32>,
    pairs: u64,
    pairs_per_second: f64,
    requests_per_second: f64,
    /// None if the run was shorter than a window.
    windows: Option<Windows>,
    reserve_ms: Option<Latency>,
    commit_ms: Option<Latency>,
    errors: BTreeMap<String, u64>,
    unresolved_requests: u64,
    unsent_pairs: u64,
    balances_match: bool,
    balance_problems: Vec<String>,
}

/// Rates over a window that slides by the second, to show a server apart from its stalls.
#[derive(Serialize)]
struct Windows {
    seconds: usize,
    best_pairs_per_second: f64,
    median_pairs_per_second: f64,
}

#[derive(Serialize)]
struct Latency {
    p50: f64,
    p90: f64,
    p99: f64,
    p99_9: f64,
    max: f64,
}

impl Report {
    pub fn new(options: &Options, tally: Tally, unsent_pairs: u64, problems: Vec<String>) -> Self {
        let pairs = tally.pairs_by_second.iter().sum();
        Self {
            connections: options.connections,
            tenants: options.tenants,
            duration_seconds: options.duration,
            warmup_seconds: options.warmup,
            rate: options.rate,
            pairs,
            pairs_per_second: pairs as f64 / f64::from(options.duration),
            requests_per_second: tally.requests as f64 / f64::from(options.duration),
            windows: Windows::over(&tally.pairs_by_second),
            reserve_ms: Latency::of(&tally.reserve_micros),
            commit_ms: Latency::of(&tally.commit_micros),
            errors: tally.errors,
            unresolved_requests: tally.unresolved,
            unsent_pairs,
            balances_match: problems.is_empty(),
            balance_problems: problems,
        }
    }

    pub fn verdict(&self) -> anyhow::Result<()> {
        ensure!(self.balances_match, "the balance check failed");
        ensure!(self.pairs > 0, "no reserve+commit pair succeeded in the measured time");
        Ok(())
    }
}

impl Windows {
    fn over(pairs_by_second: &[u64]) -> Option<Self> {
        let mut sums: Vec<u64> =
            pairs_by_second.windows(WINDOW_SECONDS).map(|window| window.iter().sum()).collect();
        sums.sort_unstable();
        let last = sums.len().checked_sub(1)?;
        let rate = |index: usize| sums[index] as f64 / WINDOW_SECONDS as f64;
        Some(Self {
            seconds: WINDOW_SECONDS,
            best_pairs_per_second: rate(last),
            median_pairs_per_second: rate(last / 2).midpoint(rate(last.div_ceil(2))),
        })
    }
}

impl Latency {
    fn of(micros: &Histogram<u64>) -> Option<Self> {
        let [p50, p90, p99, p99_9, max] = [0.5, 0.9, 0.99, 0.999, 1.0]
            .map(|quantile| micros.value_at_quantile(quantile) as f64 / 1000.0);
        (!micros.is_empty()).then_some(Self { p50, p90, p99, p99_9, max })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { connections, tenants, duration_seconds, .. } = self;
        let pace = self.rate.map_or("closed loop".into(), |rate| format!("{rate} pairs/s offered"));
        writeln!(
            f,
            "{connections} connection(s), {tenants} tenant(s), {pace}, {duration_seconds} s\n"
        )?;

        writeln!(f, "pairs/s       {:>9.0}", self.pairs_per_second)?;
        if let Some(Windows { seconds, best_pairs_per_second, median_pairs_per_second }) =
            self.windows
        {
            writeln!(f, "  best {seconds} s    {best_pairs_per_second:>9.0}")?;
            writeln!(f, "  median {seconds} s  {median_pairs_per_second:>9.0}")?;
        }
        writeln!(f, "requests/s    {:>9.0}\n", self.requests_per_second)?;

        writeln!(f, "latency, ms         p50       p90       p99     p99.9       max")?;
        for (name, latency) in [("reserve", &self.reserve_ms), ("commit", &self.commit_ms)] {
            if let Some(Latency { p50, p90, p99, p99_9, max }) = latency {
                writeln!(f, "{name:<13}{p50:>10.2}{p90:>10.2}{p99:>10.2}{p99_9:>10.2}{max:>10.2}")?;
            }
        }

        writeln!(f, "\nerrors: {}", self.errors.values().sum::<u64>())?;
        for (cause, count) in &self.errors {
            writeln!(f, "{count:>9}  {cause}")?;
        }
        if self.unresolved_requests > 0 {
            let count = self.unresolved_requests;
            writeln!(f, "{count} request(s) have an unknown outcome, so the balances may differ")?;
        }
        if self.unsent_pairs > 0 {
            writeln!(
                f,
                "{} pair(s) were never sent: the rate was not sustained",
                self.unsent_pairs
            )?;
        }

        if self.balances_match {
            return writeln!(
                f,
                "balances: all {} ledgers equal what was acknowledged",
                tenants * 3
            );
        }
        writeln!(f, "balances: FAILED, {} problem(s)", self.balance_problems.len())?;
        let mut shown = self.balance_problems.iter().take(PROBLEMS_SHOWN);
        shown.try_for_each(|problem| writeln!(f, "  {problem}"))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use clap::{Args, Command, FromArgMatches};

    use super::*;

    #[test]
    fn windows_see_past_a_stall() {
        let windows = Windows::over(&[0, 0, 10, 10, 10, 10, 10, 20]).unwrap();
        assert_eq!((windows.best_pairs_per_second, windows.median_pairs_per_second), (12.0, 9.0));
        assert!(Windows::over(&[10; 4]).is_none());
    }

    #[test]
    fn a_run_fails_on_a_wrong_balance_or_without_a_pair() {
        let url = "http://localhost";
        let arguments = ["bench", "--url", url, "--admin-url", url];
        let matches = Options::augment_args(Command::new("bench")).get_matches_from(arguments);
        let options = Options::from_arg_matches(&matches).unwrap();
        let passes = |pairs, problems| {
            let mut tally = Tally::new(Instant::now(), 1, 1);
            tally.pairs_by_second[0] = pairs;
            Report::new(&options, tally, 0, problems).verdict().is_ok()
        };
        assert!(passes(1, vec![]));
        assert!(!passes(0, vec![]));
        assert!(!passes(1, vec!["tenant:acme: no balance".into()]));
    }
}
