//! The operator's commands. They are a client of the HTTP APIs, with no other way to the store.

mod client;
mod commands;
mod failure;
mod file;
mod input;
mod session;
mod terminal;
mod view;

use clap::{Args, Subcommand};

use crate::commands::*;
pub use crate::failure::report;
pub use crate::session::AdminKey;
use crate::session::{Connection, Session};

#[derive(Subcommand)]
pub enum Command {
    /// Create, suspend and close tenants
    Tenant(Group<tenant::Command>),
    /// Issue, rotate and revoke the keys that agents present
    Key(Group<key::Command>),
    /// Create, fund and freeze budgets
    Budget(Group<budget::Command>),
    /// Set limits that renew, for each agent, model or user
    Allowance(Group<allowance::Command>),
    /// Stop an agent, and let it resume
    Agent(Group<agent::Command>),
    /// Set caps, rate limits and lease terms
    Policy(Group<policy::Command>),
    /// Send events to a URL
    Webhook(Group<webhook::Command>),
    /// Inspect and release holds
    Reservation(Group<reservation::Command>),
    /// Show who changed what, newest first
    Audit(Single<audit::Options>),
    /// Show what happened, newest first, or follow it live
    Events(Single<events::Options>),
    /// Total what was spent, by agent, model or day
    Usage(Single<usage::Options>),
    /// List the charges behind those totals
    Charges(Single<usage::ChargeOptions>),
    /// Show the limits that a request would meet, and which would deny it
    Explain(Single<explain::Options>),
    /// Make the server match a TOML file of tenants, budgets and rules
    Apply(Single<file::ApplyOptions>),
    /// Print the server's tenants, budgets and rules as a file for `apply`
    Export(Single<file::ExportOptions>),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Group<C: Subcommand> {
    #[command(subcommand)]
    command: C,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Args)]
pub struct Single<A: Args> {
    #[command(flatten)]
    command: A,
    #[command(flatten)]
    connection: Connection,
}

impl Command {
    /// `program` describes the whole command line, for completions.
    pub async fn run(
        self,
        program: fn() -> clap::Command,
        admin_key: AdminKey,
    ) -> anyhow::Result<()> {
        let open = |connection| Session::open(connection, admin_key);
        match self {
            Self::Tenant(it) => it.command.run(&open(it.connection)?).await,
            Self::Key(it) => it.command.run(&open(it.connection)?).await,
            Self::Budget(it) => it.command.run(&open(it.connection)?).await,
            Self::Allowance(it) => it.command.run(&open(it.connection)?).await,
            Self::Agent(it) => it.command.run(&open(it.connection)?).await,
            Self::Policy(it) => it.command.run(&open(it.connection)?).await,
            Self::Webhook(it) => it.command.run(&open(it.connection)?).await,
            Self::Reservation(it) => it.command.run(&open(it.connection)?).await,
            Self::Audit(it) => it.command.run(&open(it.connection)?).await,
            Self::Events(it) => it.command.run(&open(it.connection)?).await,
            Self::Usage(it) => it.command.run(&open(it.connection)?).await,
            Self::Charges(it) => it.command.run(&open(it.connection)?).await,
            Self::Explain(it) => it.command.run(&open(it.connection)?).await,
            Self::Apply(it) => it.command.run(&open(it.connection)?).await,
            Self::Export(it) => it.command.run(&open(it.connection)?).await,
            Self::Completions { shell } => {
                let (mut program, mut script) = (program(), Vec::new());
                let name = program.get_name().to_owned();
                clap_complete::generate(shell, &mut program, name, &mut script);
                terminal::write(&String::from_utf8(script)?);
                Ok(())
            }
        }
    }
}
