//! The real binary on SQLite: how it starts, stops, dies and runs out of disk.

#![cfg(unix)]

#[path = "../harness/mod.rs"]
mod harness;

mod admin_key;
mod bench;
mod demo;
#[cfg(target_os = "linux")]
mod full_disk;
mod kill;
#[cfg(target_os = "linux")]
mod memory;
mod refusals;
mod shutdown;
mod switches;
mod time_zones;

use std::process::Command;

use tempfile::TempDir;

fn serve_in(data: &TempDir) -> Command {
    let mut command = harness::serve();
    command.env("CYCLES_DATA_DIR", data.path());
    command
}
