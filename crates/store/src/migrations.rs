use crate::OpenError;

/// A store's schema version is the number of these that it has run. A released one never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/0001_runtime.sql"),
    include_str!("../migrations/0002_governance.sql"),
    include_str!("../migrations/0003_events.sql"),
    include_str!("../migrations/0004_limits.sql"),
    include_str!("../migrations/0005_imported_keys.sql"),
    include_str!("../migrations/0006_sessions.sql"),
    include_str!("../migrations/0007_clock.sql"),
    include_str!("../migrations/0008_chores.sql"),
    include_str!("../migrations/0009_line_items.sql"),
];

pub(crate) const LATEST: i64 = MIGRATIONS.len() as i64;

/// Both versions are at most [`LATEST`].
pub(crate) fn between(from: i64, to: i64) -> &'static [&'static str] {
    &MIGRATIONS[from as usize..to as usize]
}

/// The migrations that the `database` at `version` has yet to run.
pub(crate) fn pending(database: &str, version: i64) -> Result<&'static [&'static str], OpenError> {
    usize::try_from(version).ok().and_then(|done| MIGRATIONS.get(done..)).ok_or_else(|| {
        OpenError(format!(
            "{database} was written by a newer release of cyclesd (schema version {version}; this \
             release knows up to {LATEST}). Upgrade cyclesd"
        ))
    })
}
