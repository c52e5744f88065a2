//! A command on its way through the writer.

use std::time::Duration;

use cyclesd_ledger::{Actor, Command, Operation, Success, Upkeep};
use cyclesd_protocol::ApiError;

use super::{BATCH_WORK, ROWS_TO_WORK};
use crate::Caller;

pub(super) type Verdict = Result<Success, ApiError>;

pub(super) struct Task {
    pub caller: Caller,
    pub command: Command,
    /// Its cost in time and memory, as far as that shows before its book is open.
    pub weight: usize,
}

impl Task {
    pub fn new(caller: Caller, command: Command) -> Self {
        let weight = match &command.operation {
            Operation::Upkeep(Upkeep::ExpireHolds) => 32,
            operation if operation.stands_alone() => BATCH_WORK,
            it @ (Operation::Admin(_) | Operation::Upkeep(_)) => {
                1 + it.scopes().count() / ROWS_TO_WORK
            }
            _ => 1,
        };
        Self { weight: weight + command.idempotency.request_bytes / 4_096, caller, command }
    }

    /// An operator must be able to stop a tenant that floods its own line, and every tenant's chores
    /// wait for the one slice that is on its way.
    pub fn is_urgent(&self) -> bool {
        matches!(self.caller.actor, Actor::Operator) || self.command.operation.stands_alone()
    }

    /// Nothing has to wait for a sweep of a long backlog but the commands that need its funds.
    pub fn may_be_overtaken(&self) -> bool {
        matches!(self.command.operation, Operation::Upkeep(Upkeep::ExpireHolds))
    }

    /// Whether its caller can be told to retry while it may still take effect. A funding need not
    /// have an idempotency key.
    pub fn is_safe_to_retry(&self) -> bool {
        !matches!(self.command.operation, Operation::Admin(_) | Operation::Upkeep(_))
    }

    /// How long it may wait in the queue. A reserve that is refused early leaves time for a retry.
    pub fn patience(&self) -> Option<Duration> {
        let seconds = if self.command.operation.settles() { 4 } else { 2 };
        self.caller.key().map(|_| Duration::from_secs(seconds))
    }
}
