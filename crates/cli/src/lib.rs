//! The operator's commands. They are a client of the HTTP APIs, with no other way to the store.

mod commands;
mod failure;
mod fields;
mod file;
mod flags;
mod http;
mod input;
mod once;
mod period;
mod renewal;
mod session;
mod terminal;
mod view;

use clap::{Args, Subcommand};

use crate::commands::*;
pub use crate::failure::report;
use crate::flags::in_flags;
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
    /// Total what was spent, by agent, model, end user or day
    Usage(Single<usage::Options>),
    /// List the line items behind those totals
    Charges(Single<charges::Options>),
    /// Total a month, or each tenant's last billing period, for an invoice
    Statement(Single<statement::Options>),
    /// Take back a charge, or part of it
    Refund(Single<refund::Options>),
    /// Give an allowance's ledger prepaid credit, which outlives its renewals
    Credit(Single<funding::Credit>),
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
    /// `program` describes the whole command line, for completions and for naming flags.
    pub async fn run(
        self,
        program: fn() -> clap::Command,
        admin_key: AdminKey,
    ) -> anyhow::Result<()> {
        // Their `run`s have the same signature, and no trait.
        macro_rules! run {
            ($($name:ident),+) => {
                match self {
                    Self::Completions { shell } => completions(program(), shell),
                    $(Self::$name(it) => {
                        let session = Session::open(it.connection, admin_key)?;
                        it.command.run(&session).await.map_err(|error| session.http.explain(in_flags(error, program)))
                    })+
                }
            };
        }
        run! {
            Tenant, Key, Budget, Allowance, Agent, Policy, Webhook, Reservation, Audit, Events, Usage,
            Charges, Statement, Refund, Credit, Explain, Apply, Export
        }
    }
}

fn completions(mut program: clap::Command, shell: clap_complete::Shell) -> anyhow::Result<()> {
    let (name, mut script) = (program.get_name().to_owned(), Vec::new());
    clap_complete::generate(shell, &mut program, name, &mut script);
    terminal::write(&String::from_utf8(script)?);
    Ok(())
}
