//! `cyclesd export`.

use anyhow::Result;
use cyclesd_protocol::admin::{TenantId, TenantStatus, WebhookStatus};
use serde_json::{Value, json};

use super::existing::{self, Stored};
use super::item::{Key, Kind};
use super::{source, wire};
use crate::commands::webhook::discreet;
use crate::failure::Exit;
use crate::session::Session;
use crate::terminal;

#[derive(clap::Args)]
pub struct Options {
    /// Only this tenant. Repeat for several
    #[arg(long = "tenant", short, value_name = "TENANT")]
    tenants: Vec<TenantId>,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<()> {
        if session.json {
            return Err(Exit::Invalid.because("export prints TOML, so it takes no --json"));
        }
        let is_wanted =
            |id: &str, _| self.tenants.is_empty() || self.tenants.iter().any(|it| **it == *id);
        let existing = existing::load(session, is_wanted).await?;
        let status = |id: &str| existing::tenant_status(&existing, id);
        if let Some(missing) = self.tenants.iter().find(|id| status(id).is_none()) {
            return Err(Exit::NotFound.because(format!("there is no tenant {missing}")));
        }
        terminal::say("# For `cyclesd apply`. It holds no keys, no secrets and no spend.");
        for (key, item) in &existing {
            if status(&key.tenant) != Some(TenantStatus::Closed) {
                terminal::say("");
                terminal::say(header(key));
                for (name, value) in entry(key, item) {
                    terminal::say(source::assignment(name, &value));
                }
            }
        }
        Ok(())
    }
}

fn header(key: &Key) -> String {
    let (tenant, section, name) = (&key.tenant, key.kind.plural(), source::key(&key.name));
    match key.kind {
        Kind::Tenant => format!("[tenants.{tenant}]"),
        Kind::Budget => format!("[[tenants.{tenant}.{section}]]"),
        _ if key.owner().is_none() => format!("[{section}.{name}]"),
        _ => format!("[tenants.{tenant}.{section}.{name}]"),
    }
}

fn entry(key: &Key, item: &Stored) -> Vec<(&'static str, Value)> {
    let below_tenant = |field, scope: &str| {
        Some(wire::relative(&key.tenant, scope))
            .filter(|it| !it.is_empty())
            .map(|it| (field, json!(it)))
    };
    let mut written = item.written(key.kind);
    let in_file = |field| match (field, item) {
        ("scope", Stored::Budget(it)) => below_tenant(field, &it.scope),
        ("scope_pattern", Stored::Policy(it)) => below_tenant(field, &it.scope_pattern.to_string()),
        ("url", Stored::Webhook(it)) if discreet(&it.url) != it.url => {
            Some(("url_env", variable(key, "url")))
        }
        ("headers", Stored::Webhook(it)) if !it.headers.is_empty() => Some((
            "headers_env",
            it.headers.keys().map(|name| (name, variable(key, name))).collect(),
        )),
        // Only a pause is anyone's choice: a webhook is disabled by its failures.
        ("status", Stored::Webhook(it)) if it.status != WebhookStatus::Paused => None,
        _ => Some((field, written.remove(field)?)),
    };
    ["scope"].into_iter().chain(key.kind.fields()).filter_map(in_file).collect()
}

/// Such as `WEBHOOK_ACME_ALERTS_URL`.
fn variable(key: &Key, secret: &str) -> Value {
    let words: Vec<_> =
        ["webhook"].into_iter().chain(key.owner()).chain([&*key.name, secret]).collect();
    json!(words.join("_").to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}
