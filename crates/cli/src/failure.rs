//! Why a command failed, as a script reads it from the exit code.

use std::fmt;
use std::process::ExitCode;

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
    pub fn of_refusal(status: u16, code: &str) -> Self {
        match status {
            // A missing tenant is a 400 when a body names it.
            _ if code.ends_with("NOT_FOUND") => Self::NotFound,
            401 | 403 => Self::NotAllowed,
            409 | 410 => Self::Conflict,
            408 | 429 | 500.. => Self::Unavailable,
            _ => Self::Invalid,
        }
    }

    pub fn of(error: &anyhow::Error) -> Option<Self> {
        error.downcast_ref::<Failure>().map(|failure| failure.exit)
    }

    pub fn because(self, message: impl fmt::Display) -> anyhow::Error {
        Failure { exit: self, message: terminal::inert(&message.to_string()) }.into()
    }
}

#[derive(Debug)]
struct Failure {
    exit: Exit,
    message: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

/// Prints the error of any command, and returns the code to exit with.
pub fn report(error: &anyhow::Error) -> ExitCode {
    // A server's own errors may span lines. Those that quote users' text are already one line.
    format!("error: {error:#}").split('\n').for_each(terminal::note);
    Exit::of(error).map_or(ExitCode::FAILURE, |exit| ExitCode::from(exit as u8))
}
