use cyclesd_ledger::{Operation, Success};
use cyclesd_protocol::ApiError;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::{Counters, Labels, Timers, add, timer, timers};

pub(crate) struct RuntimeMetrics {
    reserves: Counters<4>,
    commits: Counters<4>,
    direct_events: Counters<4>,
    releases: Counters<4>,
    extensions: Counters<3>,
    pub expired: Counters<1>,
    pub overdrafts: Counters<1>,
    pub denials: Counters<1>,
    pub over_storage: Counters<1>,
    pub quarantined: Counters<2>,
    pub job_runs: Counters<2>,
    pub job_seconds: Timers<Labels<2>>,
    pub batch_size: Histogram,
    pub commit_seconds: Histogram,
    pub(super) queue_depth: Gauge,
}

/// Which counter a command goes to. Decides and dry runs have none.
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
            Operation::Decide(_) | Operation::DryRun(_) | Operation::Explain(_) => None,
            Operation::Reserve(_) => Some(Self::Reserve),
            Operation::Commit(..) => Some(Self::Commit),
            Operation::DirectEvent(_) => Some(Self::DirectEvent),
            Operation::Release(..) => Some(Self::Release { by_admin }),
            Operation::Extend(..) => Some(Self::Extend),
        }
    }
}

impl RuntimeMetrics {
    pub(super) fn new(registry: &mut Registry) -> Self {
        let sizes = Histogram::new(exponential_buckets(1.0, 2.0, 10));
        Self {
            reserves: add(registry, "cycles_reservations_reserve", "Reserves", Counters::default()),
            commits: add(registry, "cycles_reservations_commit", "Commits", Counters::default()),
            direct_events: add(registry, "cycles_events", "Direct events", Counters::default()),
            releases: add(registry, "cycles_reservations_release", "Releases", Counters::default()),
            extensions: add(registry, "cycles_reservations_extend", "Extends", Counters::default()),
            expired: add(
                registry,
                "cycles_reservations_expired",
                "Holds that lapsed",
                Counters::default(),
            ),
            overdrafts: add(
                registry,
                "cycles_overdraft_incurred",
                "Charges that added debt",
                Counters::default(),
            ),
            denials: add(
                registry,
                "cyclesd_denials",
                "Denied reserves, dry runs and decides",
                Counters::default(),
            ),
            over_storage: add(
                registry,
                "cyclesd_storage_limited",
                "Requests refused or stored in part",
                Counters::default(),
            ),
            quarantined: add(
                registry,
                "cycles_reservations_quarantined",
                "Holds set aside",
                Counters::default(),
            ),
            job_runs: add(
                registry,
                "cycles_maintenance_runs",
                "Runs of background jobs",
                Counters::default(),
            ),
            job_seconds: add(
                registry,
                "cycles_maintenance_duration_seconds",
                "Their duration",
                timers(),
            ),
            batch_size: add(registry, "cyclesd_batch_size", "Commands in one transaction", sizes),
            commit_seconds: add(
                registry,
                "cyclesd_commit_seconds",
                "A batch's commit, with its fsync",
                timer(),
            ),
            queue_depth: add(
                registry,
                "cyclesd_queue_depth",
                "Commands waiting for a batch",
                Gauge::default(),
            ),
        }
    }

    pub fn count(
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
