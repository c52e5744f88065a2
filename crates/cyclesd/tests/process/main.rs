//! The real binary on SQLite: how it starts, stops, dies and runs out of disk.

#![cfg(unix)]

#[path = "../harness/mod.rs"]
mod harness;

mod admin_key;
mod bench;
mod demo;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod failing_disk;
#[cfg(target_os = "linux")]
mod full_disk;
mod kill;
#[cfg(target_os = "linux")]
mod memory;
mod refusals;
mod shutdown;
#[cfg(target_os = "linux")]
mod small_disk;
mod switches;
mod time_zones;

use std::process::Command;

use tempfile::TempDir;

fn serve_in(data: &TempDir) -> Command {
    let mut command = harness::serve();
    command.env("CYCLES_DATA_DIR", data.path());
    command
}
