mod admin_key;
mod serve;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use tokio::runtime;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The budget authority for AI agents
#[derive(Parser)]
#[command(name = "cyclesd", version)]
enum Command {
    Serve(serve::Options),
    Bench(cyclesd_bench::Options),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Serve(options) => serve::run(options),
        Command::Bench(options) => bench(options),
    };
    if let Err(error) = &result {
        eprintln!("error: {error:#}");
    }
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// One thread, to leave the machine to a server that shares it.
fn bench(mut options: cyclesd_bench::Options) -> anyhow::Result<()> {
    if options.admin_api_key.is_none() {
        let folder = std::env::var_os("CYCLES_DATA_DIR").unwrap_or(serve::DEFAULT_DATA_DIR.into());
        options.admin_api_key = admin_key::read(Path::new(&folder))?;
    }
    runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(cyclesd_bench::run(options))
}
