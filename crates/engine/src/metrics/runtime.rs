use cyclesd_ledger::{Operation, Success, Tally};
use cyclesd_protocol::ApiError;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

use super::{Counters, Labels, Timers, series, timer, timers};

series!(RuntimeMetrics {
    reserves: Counters<4>, "cycles_reservations_reserve", "Reserves";
    commits: Counters<4>, "cycles_reservations_commit", "Commits";
    direct_events: Counters<4>, "cycles_events", "Direct events";
    releases: Counters<4>, "cycles_reservations_release", "Releases";
    extensions: Counters<3>, "cycles_reservations_extend", "Extends";
    expired: Counters<1>, "cycles_reservations_expired", "Holds that lapsed";
    overdrafts: Counters<1>, "cycles_overdraft_incurred", "Charges that added debt";
    denials: Counters<1>, "cyclesd_denials", "Denied reserves, dry runs and decides";
    over_storage: Counters<1>, "cyclesd_storage_limited", "Requests refused or stored in part";
    quarantined: Counters<2>, "cycles_reservations_quarantined", "Holds set aside";
    job_runs: Counters<2>, "cycles_maintenance_runs", "Runs of background jobs";
    job_seconds: Timers<Labels<2>> = timers(),
        "cycles_maintenance_duration_seconds", "Their duration";
    batch_size: Histogram = Histogram::new(exponential_buckets(1.0, 2.0, 10)),
        "cyclesd_batch_size", "Commands in one transaction";
    commit_seconds: Histogram = timer(),
        "cyclesd_commit_seconds", "A batch's commit, with its fsync";
    queue_depth: Gauge, "cyclesd_queue_depth", "Commands waiting for a batch";
});

/// Which counter a command goes to. Only those that move an agent's money have one.
#[derive(Clone, Copy)]
pub(crate) enum CommandKind {
    Reserve,
    Commit,
    DirectEvent,
    Release { by_admin: bool },
    Extend,
}

impl CommandKind {
    pub fn of(operation: &Operation, by_admin: bool) -> Option<Self> {
        match operation {
            Operation::Reserve(_) => Some(Self::Reserve),
            Operation::Commit(..) => Some(Self::Commit),
            Operation::DirectEvent(_) => Some(Self::DirectEvent),
            Operation::Release(..) => Some(Self::Release { by_admin }),
            Operation::Extend(..) => Some(Self::Extend),
            _ => None,
        }
    }
}

impl RuntimeMetrics {
    pub(crate) fn count_tally(&self, tenant: (&'static str, &'static str), tally: &Tally) {
        let counts = [
            (&self.expired, tally.expiries),
            (&self.overdrafts, tally.overdrafts),
            (&self.denials, tally.denials),
            (&self.over_storage, tally.over_storage),
        ];
        for (counters, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
            counters.get_or_create(&[tenant]).inc_by(count);
        }
        if tally.set_aside > 0 {
            let labels = [tenant, ("reason", "INCONSISTENT_ROWS")];
            self.quarantined.get_or_create(&labels).inc_by(tally.set_aside);
        }
    }

    pub(crate) fn count(
        &self,
        kind: CommandKind,
        tenant: (&'static str, &'static str),
        result: &Result<Success, ApiError>,
    ) {
        let (reason, policy) = match result {
            Ok(success) if success.replayed => ("IDEMPOTENT_REPLAY", None),
            Ok(success) => ("OK", success.overage_policy),
            Err(error) => (error.code.as_str(), None),
        };
        let reason = ("reason", reason);
        let policy = ("overage_policy", policy.map_or("UNKNOWN", |policy| policy.as_str()));
        let decision = |success| ("decision", if result.is_ok() { success } else { "DENY" });
        let (counters, success, last) = match kind {
            CommandKind::Reserve => (&self.reserves, "ALLOW", policy),
            CommandKind::Commit => (&self.commits, "COMMITTED", policy),
            CommandKind::DirectEvent => (&self.direct_events, "APPLIED", policy),
            CommandKind::Release { by_admin } => (
                &self.releases,
                "RELEASED",
                ("actor_type", if by_admin { "admin_on_behalf_of" } else { "tenant" }),
            ),
            CommandKind::Extend => {
                self.extensions.get_or_create(&[tenant, decision("ACTIVE"), reason]).inc();
                return;
            }
        };
        counters.get_or_create(&[tenant, decision(success), reason, last]).inc();
    }
}
