//! A refusal of one of the API's fields, in the words and units of the flag that set it.

use cyclesd_client::Error;
use cyclesd_protocol::{ApiError, Reason};

use crate::failure::Exit;
use crate::view;

/// Relies on a flag's id being the name of its field.
pub fn in_flags(error: anyhow::Error, program: fn() -> clap::Command) -> anyhow::Error {
    let reason = match (error.downcast_ref(), error.downcast_ref()) {
        (Some(ApiError { reason, .. }), _) => reason.as_deref(),
        (_, Some(Error::Refused { refusal, .. })) => refusal.reason.as_ref(),
        _ => None,
    };
    let Some(Reason::Invalid { field, problem, bounds }) = reason else { return error };
    let program = program();
    let command =
        std::env::args_os().fold(&program, |at, word| at.find_subcommand(word).unwrap_or(at));
    let flag = |id: &str| {
        let long = command.get_arguments().find(|it| it.get_id() == id)?.get_long();
        Some(format!("--{}", long?))
    };
    let Some(at_fault) = field.split(['.', '[']).find_map(flag) else { return error };
    let problem = match bounds {
        Some(bounds) if field.ends_with("_ms") => bounds.wording(view::duration),
        _ => {
            let name = |word: &str| flag(word).filter(|_| word.contains('_'));
            Vec::from_iter(problem.split(' ').map(|word| name(word).unwrap_or(word.into())))
                .join(" ")
        }
    };
    Exit::Invalid.because(format!("{at_fault}: {problem}"))
}
