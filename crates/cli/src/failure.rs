//! Why a command failed, as a script reads it from the exit code.

use std::fmt;
use std::process::ExitCode;

use cyclesd_client::Error;
use cyclesd_protocol::inert;

use crate::terminal;

/// Any other error exits with 1. clap, too, exits with 2 for a bad argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Invalid = 2,
    NotAllowed = 3,
    NotFound = 4,
    Conflict = 5,
    Unavailable = 6,
    Unconfirmed = 7,
    Denied = 8,
    Differs = 9,
}

impl Exit {
    pub fn of(error: &Error) -> Self {
        match error {
            _ if error.is_not_found() => Self::NotFound,
            Error::Refused { status: 401 | 403, .. } => Self::NotAllowed,
            Error::Refused { status: 409 | 410, .. } => Self::Conflict,
            Error::Refused { status: 408 | 429 | 500.., .. } => Self::Unavailable,
            Error::Refused { .. } => Self::Invalid,
            Error::Unexpected { .. } | Error::Unanswered(_) => Self::Unavailable,
        }
    }

    /// For a removal that would take more than its question showed.
    pub fn overtaken() -> anyhow::Error {
        Self::Conflict.because("someone else has changed it since it was read")
    }

    pub fn because(self, message: impl fmt::Display) -> anyhow::Error {
        Failure { exit: self, message: inert(&message.to_string()) }.into()
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Failure {
    exit: Exit,
    message: String,
}

/// Prints the error of any command, and returns the code to exit with.
pub fn report(error: &anyhow::Error) -> ExitCode {
    // A server's own errors may span lines. Those that quote users' text are already one line.
    format!("error: {error:#}").split('\n').for_each(terminal::note);
    error.downcast_ref::<Failure>().map_or(ExitCode::FAILURE, |it| ExitCode::from(it.exit as u8))
}
