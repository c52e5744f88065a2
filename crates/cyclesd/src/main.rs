mod evidence;
mod location;
mod secrets;
mod serve;
mod transfer;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The budget authority for AI agents
#[derive(Parser)]
#[command(name = "cyclesd", version)]
enum Command {
    Serve(Box<serve::Options>),
    #[command(flatten)]
    Operate(Box<cyclesd_cli::Command>),
    Bench(cyclesd_bench::Options),
    #[command(subcommand)]
    Evidence(evidence::Command),
    #[command(flatten)]
    Transfer(transfer::Command),
}

fn main() -> ExitCode {
    let result = match parse() {
        Command::Serve(options) => serve::run(*options),
        Command::Operate(command) => {
            let admin_key =
                cyclesd_cli::AdminKey { given: given_admin_key, local: local_admin_key };
            on_one_thread(command.run(Command::command, admin_key))
        }
        Command::Bench(options) => on_one_thread(bench(options)),
        Command::Evidence(command) => on_one_thread(evidence::run(command)),
        Command::Transfer(command) => transfer::run(command),
    };
    result.map_or_else(|error| cyclesd_cli::report(&error), |()| ExitCode::SUCCESS)
}

fn parse() -> Command {
    let matches = ignore_empty_variables(Command::command()).get_matches();
    Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

/// Compose passes an unset variable on as an empty one. Those that name the store stay errors, since
/// their defaults would serve an empty ledger.
fn ignore_empty_variables(command: clap::Command) -> clap::Command {
    command.mut_subcommands(ignore_empty_variables).mut_args(|argument| {
        let name = argument.get_env().filter(|&it| it != "DATABASE_URL" && it != "CYCLES_DATA_DIR");
        let is_empty = name.and_then(std::env::var_os).is_some_and(|value| value.is_empty());
        if is_empty { argument.env(None) } else { argument }
    })
}

/// Leaves the machine to a server that shares it.
fn on_one_thread(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

async fn bench(mut options: cyclesd_bench::Options) -> anyhow::Result<()> {
    if options.admin_api_key.is_none() {
        options.admin_api_key = local_admin_key()?.1;
    }
    cyclesd_bench::run(options).await
}

fn given_admin_key() -> anyhow::Result<Option<String>> {
    secrets::ADMIN_KEY.given(std::env::var(secrets::ADMIN_KEY.variable).ok().as_deref())
}

/// Where a server on this machine keeps the admin key that it generated, and the key if it has.
fn local_admin_key() -> anyhow::Result<(PathBuf, Option<String>)> {
    let folder = std::env::var_os("CYCLES_DATA_DIR").unwrap_or(serve::DEFAULT_DATA_DIR.into());
    let folder = Path::new(&folder);
    Ok((secrets::ADMIN_KEY.path(folder), secrets::ADMIN_KEY.read(folder)?))
}
