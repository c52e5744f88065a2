//! A stop is an allowance of nothing that matches the agent, wherever it stands in a subject. An
//! allowance limits one unit, so a stop is one for each.

use anyhow::Result;
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{Name, Unit};
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::in_flight::InFlight;
use super::{allowance, tenant};
use crate::failure::Exit;
use crate::session::Session;
use crate::terminal::Consent;
use crate::view::Column::{self, Field};
use crate::view::plain;

pub const PREFIX: &str = "stop.";

/// An allowance's name has no room for the longest agents'. Past this length, they end in a hash.
const LONGEST_NAME: usize = 100;

const COLUMNS: &[Column] =
    &[Field("TENANT", "/tenant_id"), Field("AGENT", "/agent"), Field("STOPPED", "/stopped_at")];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Refuse an agent's new calls, in every unit and workspace, whether or not it has a budget
    Stop {
        #[command(flatten)]
        agent: Named,
        #[command(flatten)]
        consent: Consent,
    },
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
    allowance.starts_with(PREFIX)
}

fn allowance_name(agent: &str, unit: Unit) -> String {
    let mut agent = agent.to_ascii_lowercase();
    if agent.len() > LONGEST_NAME {
        let hash = hex::encode(&Sha256::digest(&agent)[..8]);
        agent.replace_range(LONGEST_NAME - hash.len().., &hash);
    }
    format!("{PREFIX}{agent}.{}", unit.as_str().to_ascii_lowercase())
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Stop { agent: Named { tenant, agent }, consent } => {
                let agent = &*agent;
                tenant::get(session, &tenant).await?;
                let calls = InFlight::of(session, json!({"tenant": tenant, "agent": agent})).await;
                consent.obtain(&[
                    format!("Agent {agent} of tenant {tenant} will be refused every new call."),
                    calls.facing("They can still commit."),
                ])?;
                let stops = Unit::ALL.iter().map(|&unit| {
                    let request = allowance::request(session, Method::PUT, &tenant)
                        .at(&allowance_name(agent, unit));
                    request
                        .body(json!({"match": {"agent": agent}, "unit": unit, "amount": 0}))
                        .send()
                });
                join_all(stops).await.into_iter().collect::<Result<Vec<_>>>()?;
                let sentence =
                    format!("Stopped {agent}. To undo: cyclesd agent resume {tenant} {agent}");
                session
                    .done(&json!({"tenant_id": tenant, "agent": agent, "stopped": true}), sentence);
            }
            Self::Resume(Named { tenant, agent }) => {
                let agent = &*agent;
                let removals = Unit::ALL.iter().map(|&unit| {
                    allowance::request(session, Method::DELETE, &tenant)
                        .at(&allowance_name(agent, unit))
                        .find()
                });
                let removed = join_all(removals).await.into_iter().collect::<Result<Vec<_>>>()?;
                if removed.iter().all(Option::is_none) {
                    return Err(Exit::NotFound
                        .because(format!("tenant {tenant} has no stopped agent {agent}")));
                }
                let sentence = format!("Agent {agent} can spend again.");
                session.done(
                    &json!({"tenant_id": tenant, "agent": agent, "stopped": false}),
                    sentence,
                );
            }
            Self::Stopped { tenant } => {
                let allowances = allowance::list(session, tenant.as_deref()).await?;
                let stops = allowances.iter().filter(|it| is_stop(&plain(&it["name"])));
                let mut agents: Vec<Value> = stops
                    .map(|it| json!({"tenant_id": it["tenant_id"], "agent": it["match"]["agent"], "stopped_at": it["created_at"]}))
                    .collect();
                let identity =
                    |it: &Value| (plain(&it["tenant_id"]), plain(&it["agent"]).to_lowercase());
                agents.sort_by_cached_key(identity);
                agents.dedup_by_key(|it| identity(it));
                session.list("stopped agents", COLUMNS, agents);
            }
        }
        Ok(())
    }
}
