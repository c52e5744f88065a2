//! `cyclesd export`.

use anyhow::Result;
use cyclesd_protocol::admin::TenantId;
use serde_json::{Value, json};

use super::item::{Key, Kind};
use super::{existing, source, wire};
use crate::commands::webhook::discreet;
use crate::failure::Exit;
use crate::session::Session;
use crate::terminal;
use crate::view::plain;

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
        let tenant = |id: &str| existing.get(&Key::new(id, Kind::Tenant, ""));
        if let Some(missing) = self.tenants.iter().find(|id| tenant(id).is_none()) {
            return Err(Exit::NotFound.because(format!("there is no tenant {missing}")));
        }
        terminal::say("# For `cyclesd apply`. It holds no keys, no secrets and no spend.");
        for (key, item) in &existing {
            if tenant(&key.tenant).is_none_or(|tenant| tenant["status"] != "CLOSED") {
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

fn entry(key: &Key, item: &Value) -> Vec<(&'static str, Value)> {
    let below_tenant = |scope: &Value| wire::relative(&key.tenant, &plain(scope)).to_owned();
    let scope = (key.kind == Kind::Budget).then(|| ("scope", item["scope"].clone()));
    let fields =
        key.kind.fields().iter().filter_map(|&field| Some((field, key.kind.written(item, field)?)));
    let in_file = |(field, value): (&'static str, Value)| match field {
        "scope" | "scope_pattern" => {
            Some(below_tenant(&value)).filter(|it| !it.is_empty()).map(|it| (field, it.into()))
        }
        "url" if discreet(&plain(&value)) != value => Some(("url_env", variable(key, "url"))),
        "headers" => {
            let names = value.as_object()?.keys();
            Some(("headers_env", names.map(|name| (name, variable(key, name))).collect()))
        }
        // Only a pause is anyone's choice: a webhook is disabled by its failures.
        "status" if key.kind == Kind::Webhook && value != "PAUSED" => None,
        _ => Some((field, value)),
    };
    scope.into_iter().chain(fields).filter_map(in_file).collect()
}

/// Such as `WEBHOOK_ACME_ALERTS_URL`.
fn variable(key: &Key, secret: &str) -> Value {
    let words: Vec<_> =
        ["webhook"].into_iter().chain(key.owner()).chain([&*key.name, secret]).collect();
    json!(words.join("_").to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}
