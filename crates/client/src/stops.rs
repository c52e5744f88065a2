//! A stop is an allowance of nothing that matches the agent, wherever it stands in a subject. An
//! allowance limits one unit, so a stop is one for each.

use cyclesd_protocol::admin::STOP_PREFIX;
use cyclesd_protocol::{Unit, parse_json};
use futures_util::future::join_all;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{Client, Result};

/// An allowance's name has no room for the longest agents'. Past this length, they end in a hash.
const LONGEST_NAME: usize = 100;

fn allowance_name(agent: &str, unit: Unit) -> String {
    let mut agent = agent.to_ascii_lowercase();
    if agent.len() > LONGEST_NAME {
        let hash = hex::encode(&Sha256::digest(&agent)[..8]);
        agent.replace_range(LONGEST_NAME - hash.len().., &hash);
    }
    format!("{STOP_PREFIX}{agent}.{}", unit.as_str().to_ascii_lowercase())
}

impl Client {
    pub async fn stop_agent(&self, tenant: &str, agent: &str) -> Result<()> {
        let stops = Unit::ALL.iter().map(async |&unit| {
            let rule = json!({"match": {"agent": agent}, "unit": unit, "amount": 0});
            let rule = parse_json(rule.to_string().as_bytes())?;
            self.put_allowance(tenant, &allowance_name(agent, unit), &rule).await.map(drop)
        });
        join_all(stops).await.into_iter().collect()
    }

    /// Returns whether it was stopped.
    pub async fn resume_agent(&self, tenant: &str, agent: &str) -> Result<bool> {
        let remove = |&unit| self.delete_allowance(tenant, &allowance_name(agent, unit)).find();
        let removals: Vec<_> = Unit::ALL.iter().map(remove).collect();
        let removed: Result<Vec<_>> = join_all(removals).await.into_iter().collect();
        Ok(removed?.iter().any(Option::is_some))
    }
}
