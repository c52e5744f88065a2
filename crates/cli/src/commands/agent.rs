//! Stopping and resuming an agent.

use std::collections::BTreeMap;

use anyhow::Result;
use cyclesd_protocol::admin::{Allowance, Field, STOP_PREFIX, TenantId};
use cyclesd_protocol::{Level, Name, Timestamp};
use serde_json::json;

use super::in_flight;
use crate::failure::Exit;
use crate::session::Session;
use crate::view::{Column, time};

const COLUMNS: &[Column<Stop>] = &[
    ("TENANT", |it| json!(it.tenant_id)),
    ("AGENT", |it| json!(it.agent)),
    ("STOPPED", |it| json!(time(it.stopped_at))),
];

#[derive(serde::Serialize)]
struct Stop {
    tenant_id: TenantId,
    agent: String,
    stopped_at: Timestamp,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Refuse an agent's new calls, in every unit and workspace, whether or not it has a budget
    Stop(Named),
    /// Let a stopped agent spend again, with its limits and spend as they were
    Resume(Named),
    /// List the agents that are stopped
    #[command(visible_alias = "list")]
    Stopped {
        #[arg(long, short)]
        tenant: Option<TenantId>,
    },
}

#[derive(clap::Args)]
pub struct Named {
    tenant: TenantId,
    agent: Name,
}

pub fn is_stop(allowance: &str) -> bool {
    allowance.starts_with(STOP_PREFIX)
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let api = &session.api;
        let done = |Named { tenant, agent }: &Named, stopped: bool, sentence| {
            session
                .done(&json!({"tenant_id": tenant, "agent": agent, "stopped": stopped}), sentence);
        };
        match &self {
            Self::Stop(named) => {
                let (tenant, agent) = (&*named.tenant, &*named.agent);
                api.tenant(tenant).await?;
                session.confirm(&[
                    format!("Agent {agent} of tenant {tenant} will be refused every new call."),
                    in_flight::of(session, tenant, Some(agent), "They can still commit.").await,
                ])?;
                api.stop_agent(tenant, agent).await?;
                let undo = format!("cyclesd agent resume {tenant} {agent}");
                done(named, true, format!("Stopped {agent}. To undo: {undo}"));
            }
            Self::Resume(named) => {
                let (tenant, agent) = (&*named.tenant, &*named.agent);
                if !api.resume_agent(tenant, agent).await? {
                    return Err(Exit::NotFound
                        .because(format!("tenant {tenant} has no stopped agent {agent}")));
                }
                done(named, false, format!("Agent {agent} is no longer stopped."));
            }
            Self::Stopped { tenant } => {
                // A stop's allowances differ only in their units.
                let mut stops = BTreeMap::new();
                for allowance in api.allowances_of(tenant.clone()).await? {
                    let Allowance { tenant_id, name, rule, created_at: stopped_at, .. } = allowance;
                    let agent = rule.conditions.get(&Field::Level(Level::Agent));
                    if let Some(agent) = agent.filter(|_| is_stop(&name)).map(|it| it.to_string()) {
                        let identity = (tenant_id.clone(), agent.to_lowercase());
                        stops.entry(identity).or_insert(Stop { tenant_id, agent, stopped_at });
                    }
                }
                session.list("stopped agents", COLUMNS, stops.into_values().collect());
            }
        }
        Ok(())
    }
}
