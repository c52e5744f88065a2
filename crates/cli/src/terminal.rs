//! The only way to the terminal. Names come from tenants and agents, and must not drive it.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::Result;
use cyclesd_protocol::RawJson;
use cyclesd_protocol::inert;
use serde::Serialize;
use serde_json::Value;

use crate::failure::Exit;

/// What a shell reports for a process that SIGPIPE ended.
const BROKEN_PIPE: i32 = 141;

/// For text that is this program's own, or is bound for a file. Ends the process if nobody reads.
pub fn write(text: &str) {
    match io::stdout().write_all(text.as_bytes()) {
        Ok(()) => {}
        Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(BROKEN_PIPE),
        Err(error) => {
            note(format!("error: cannot write the output: {error}"));
            std::process::exit(1);
        }
    }
}

/// One line of the result.
pub fn say(line: impl Display) {
    write(&(inert(&line.to_string()) + "\n"));
}

/// One line beside the result, which a pipe does not carry.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", inert(&line.to_string()));
}

pub fn say_json(value: &impl Serialize) {
    // By way of text, which holds a sum beyond 64 bits.
    let value: Value = RawJson::of(value).parse().expect("it was just written");
    write(&format!("{value:#}").lines().map(|line| inert(line) + "\n").collect::<String>());
}

pub fn is_watched() -> bool {
    io::stdout().is_terminal()
}

/// Fails unless someone is there, and agrees.
pub fn ask() -> Result<()> {
    if !io::stdin().is_terminal() {
        return Err(Exit::Unconfirmed.because("nothing was changed: pass --yes to go ahead"));
    }
    write!(io::stderr(), "Go ahead? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    match &*answer.trim().to_lowercase() {
        "y" | "yes" => Ok(()),
        _ => Err(Exit::Unconfirmed.because("nothing was changed")),
    }
}
