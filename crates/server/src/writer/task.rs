//! What the writer is asked to do.

use std::sync::Arc;
use std::time::Duration;

use cyclesd_ledger::{Command, Success};
use cyclesd_protocol::admin::{AuditEntry, TenantId};
use cyclesd_protocol::{ApiError, ScopePath};
use uuid::Uuid;

use crate::http::Call;

#[expect(clippy::large_enum_variant, reason = "nearly every task is a command")]
pub(super) enum Task {
    Command {
        call: Arc<Call>,
        command: Command,
        /// That of the request's body, which the command holds while it waits.
        size: usize,
        /// The entry to write if the command takes effect.
        audit: Option<Box<AuditEntry>>,
    },
    Sweep,
    Redate(Uuid),
    /// Loading an allowance's ledger renews it, and deletes it if it has long been idle.
    Tend(Vec<ScopePath>, Visit),
}

/// Only a period that someone has seen earns carry-over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visit {
    Read,
    Sweep,
}

/// Only a command has a reply.
pub(super) type Verdict = Result<Option<Success>, ApiError>;

/// One tenant's part of a batch.
pub(super) struct Share {
    pub tenant_id: TenantId,
    pub tasks: Vec<Arc<Task>>,
}

impl Task {
    pub fn command(&self) -> Option<&Command> {
        if let Self::Command { command, .. } = self { Some(command) } else { None }
    }

    /// Its cost in time and memory, where a usual request is 1.
    pub fn weight(&self) -> usize {
        match self {
            Self::Command { size, .. } => 1 + size / 4_096,
            Self::Sweep => 32,
            Self::Redate(_) => 1,
            Self::Tend(scopes, _) => 1 + scopes.len() / 4,
        }
    }

    /// Whether it reports money already spent, or gives some back. Those are refused last.
    pub fn settles(&self) -> bool {
        self.command().is_none_or(|command| command.operation.settles())
    }

    /// How long it may wait in the queue. A reserve that is refused early leaves time for a retry.
    /// Nobody waits for background work, which takes as long as its backlog does.
    pub fn patience(&self) -> Option<Duration> {
        self.command().map(|_| Duration::from_secs(if self.settles() { 4 } else { 2 }))
    }
}

impl Share {
    pub fn tended_scopes(&self) -> impl Iterator<Item = &ScopePath> {
        self.tasks.iter().flat_map(|task| match &**task {
            Task::Tend(scopes, _) => &scopes[..],
            _ => &[],
        })
    }

    pub fn targets(&self) -> impl Iterator<Item = Uuid> {
        self.tasks.iter().filter_map(|task| match **task {
            Task::Redate(id) => Some(id),
            _ => task.command()?.operation.target(),
        })
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.tasks.iter().filter_map(|task| task.command())
    }
}
