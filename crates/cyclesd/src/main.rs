mod evidence;
mod secrets;
mod serve;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The budget authority for AI agents
#[derive(Parser)]
#[command(name = "cyclesd", version)]
enum Command {
    Serve(Box<serve::Options>),
    Bench(cyclesd_bench::Options),
    #[command(subcommand)]
    Evidence(evidence::Command),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Serve(options) => serve::run(*options),
        Command::Bench(options) => on_one_thread(bench(options)),
        Command::Evidence(command) => on_one_thread(evidence::run(command)),
    };
    if let Err(error) = &result {
        eprintln!("error: {error:#}");
    }
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Leaves the machine to a server that shares it.
fn on_one_thread(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

async fn bench(mut options: cyclesd_bench::Options) -> anyhow::Result<()> {
    if options.admin_api_key.is_none() {
        let folder = std::env::var_os("CYCLES_DATA_DIR").unwrap_or(serve::DEFAULT_DATA_DIR.into());
        options.admin_api_key = secrets::ADMIN_KEY.read(Path::new(&folder))?;
    }
    cyclesd_bench::run(options).await
}
