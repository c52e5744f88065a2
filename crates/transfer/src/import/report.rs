//! What an import tells its operator. Findings are printed as they come, since there may be many.

use std::collections::BTreeMap;
use std::fmt::{Display, Write as _};
use std::io::Write;

use cyclesd_protocol::inert;
use cyclesd_store::whole::Draft;
use indicatif::{ProgressBar, ProgressStyle};

use super::keyspace::Kind;
use crate::check::Totals;

/// What is counted on both sides: its name, its table, and the records that it comes from.
const COUNTED: &[(&str, &str, &[Kind])] = &[
    ("Tenants", "tenants", &[Kind::Tenant]),
    ("API keys", "api_keys", &[Kind::ApiKey]),
    ("Budgets", "budgets", &[Kind::Budget]),
    ("Policies", "policies", &[Kind::Policy]),
    ("Reservations", "reservations", &[Kind::Reservation]),
    ("Direct events", "direct_events", &[Kind::DirectEvent]),
    ("Answers for retries", "answers", &[Kind::Answer, Kind::Funding, Kind::BulkAnswer]),
    ("Webhook subscriptions", "subscriptions", &[Kind::Subscription]),
    ("Webhook deliveries", "deliveries", &[Kind::Delivery]),
    ("Evidence envelopes", "evidence", &[Kind::Evidence]),
    ("Audit entries", "audit_log", &[Kind::AuditEntry]),
    ("Events", "events", &[Kind::Event]),
];

pub(super) struct Report {
    bar: ProgressBar,
    keys: u64,
    pub problems: u64,
    counts: BTreeMap<Kind, u64>,
    /// Of the ledgers as Redis has them.
    pub totals: Totals,
}

impl Report {
    pub fn new(keys: u64) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} keys, {eta}");
        let bar = ProgressBar::new(keys).with_style(style.expect("a valid template"));
        Self { bar, keys, problems: 0, counts: BTreeMap::new(), totals: Totals::default() }
    }

    /// Without a terminal for the bar, a line for each tenth.
    pub fn advance(&self, by_keys: u64) {
        let tenths = || (self.bar.position() * 10 / self.keys.max(1)).min(10);
        let before = tenths();
        self.bar.inc(by_keys);
        if self.bar.is_hidden() && tenths() > before {
            let _ = writeln!(std::io::stderr(), "Read {}% of {} keys", tenths() * 10, self.keys);
        }
    }

    pub fn count(&mut self, kind: Kind) {
        *self.counts.entry(kind).or_default() += 1;
    }

    /// Something that cannot be brought over as it is, and what accepting that would mean.
    pub fn problem(&mut self, what: impl Display, if_accepted: &str) {
        self.problems += 1;
        self.print(format!("problem: {what}. If accepted, {if_accepted}"));
    }

    /// Something that cyclesd will do and the reference did not.
    pub fn changed(&self, what: impl Display) {
        self.print(format!("changed: {what}"));
    }

    pub fn repaired(&self, what: impl Display) {
        self.print(format!("repaired: {what}"));
    }

    pub fn note(&self, what: impl Display) {
        self.print(format!("note: {what}"));
    }

    fn print(&self, line: String) {
        let _ = self.bar.suspend(|| writeln!(std::io::stdout(), "{}", inert(&line)));
    }

    /// The right-hand column is read back from the store.
    pub async fn compare(&self, draft: &Draft, stored: &Totals) -> anyhow::Result<()> {
        self.bar.finish_and_clear();
        let mut table = String::new();
        let mut row = |name: &str, redis: &dyn Display, store: &dyn Display| {
            writeln!(table, "{name:<26}{redis:>22}{store:>22}")
        };
        row("", &"Redis", &"cyclesd")?;
        for (name, stored_in, kinds) in COUNTED {
            let read: u64 = kinds.iter().filter_map(|kind| self.counts.get(kind)).sum();
            row(name, &read, &draft.count(stored_in).await?)?;
        }
        for unit in cyclesd_protocol::Unit::ALL {
            let sides = [&self.totals, stored].map(|totals| totals.0.get(unit));
            for (index, figure) in Totals::FIGURES.iter().enumerate().filter(|_| sides != [None; 2])
            {
                let [redis, store] = sides.map(|sums| sums.map_or(0, |sums| sums[index]));
                row(&format!("{unit} {figure}"), &redis, &store)?;
            }
        }
        let _ = write!(std::io::stdout(), "\n{table}\n");
        Ok(())
    }
}
