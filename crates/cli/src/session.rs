//! Which server a command talks to, as whom, and how it shows the answer.

use std::fmt::Display;
use std::path::PathBuf;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Url;
use reqwest::header::HeaderValue;
use serde_json::{Value, json};

use crate::client::{AT_ONCE, Api, Credential, is_loopback};
use crate::failure::Exit;
use crate::view::{self, Column, plain};
use crate::{input, terminal};

const ADMIN_HEADER: &str = "X-Admin-API-Key";

/// How much of a log a terminal gets unless it asks for more.
const SCREENFUL: usize = 50;

/// Reads the admin key as the server does.
#[derive(Clone, Copy)]
pub struct AdminKey {
    /// From the environment.
    pub given: fn() -> Result<Option<String>>,
    /// Where a server on this machine would have generated one, and the key if it has.
    pub local: fn() -> Result<(PathBuf, Option<String>)>,
}

// Keys have no flags, because other users of a machine can read a command line.
#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Connection {
    /// Print JSON, with amounts as the API has them
    #[arg(long, global = true)]
    json: bool,

    /// Admin API. The key is ADMIN_API_KEY, else a local server's own, else CYCLES_API_KEY
    #[arg(long, global = true, env = "CYCLES_ADMIN_URL", value_name = "URL")]
    #[arg(default_value = "http://127.0.0.1:7979", value_parser = http_url, hide_env_values = true)]
    admin_url: Url,

    /// Runtime API, for reservations [default: port 7878 of the admin API's host]
    #[arg(long, global = true, env = "CYCLES_BASE_URL", value_name = "URL")]
    #[arg(value_parser = http_url, hide_env_values = true)]
    base_url: Option<Url>,

    /// Use CYCLES_API_KEY even if there is an admin key
    #[arg(long, global = true)]
    as_tenant: bool,
}

fn http_url(text: &str) -> Result<Url, &'static str> {
    let url = text.parse::<Url>().ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("must be a URL such as http://127.0.0.1:7979")
}

fn credential(header: &'static str, secret: &str, source: String) -> Result<Credential> {
    let unsendable = |_| Exit::Invalid.because(format!("the key {source} is not one line of text"));
    let mut secret = HeaderValue::from_str(secret).map_err(unsendable)?;
    secret.set_sensitive(true);
    Ok(Credential { header, secret, source })
}

impl Connection {
    fn credential(&self, admin_key: AdminKey) -> Result<Credential> {
        let mut advice = "set CYCLES_API_KEY".to_owned();
        if !self.as_tenant {
            if let Some(key) = (admin_key.given)()? {
                return credential(ADMIN_HEADER, &key, "from ADMIN_API_KEY or its file".into());
            }
            advice = "set ADMIN_API_KEY, or CYCLES_API_KEY for one tenant".into();
            // This machine's key is not for another machine to see.
            if is_loopback(&self.admin_url) && self.base_url.as_ref().is_none_or(is_loopback) {
                match (admin_key.local)()? {
                    (file, Some(key)) => {
                        return credential(ADMIN_HEADER, &key, format!("from {}", file.display()));
                    }
                    (file, None) => advice += &format!(". There is none in {}", file.display()),
                }
            }
        }
        let missing = || Exit::NotAllowed.because(format!("no key: {advice}"));
        let key = input::variable("CYCLES_API_KEY").ok_or_else(missing)?;
        credential("X-Cycles-API-Key", &key, "from CYCLES_API_KEY".into())
    }
}

pub struct Session {
    pub admin: Api,
    pub runtime: Api,
    pub is_admin: bool,
    pub json: bool,
}

#[derive(clap::Args)]
pub struct Limit {
    /// Show only the newest N [default: 50 on a terminal, otherwise all]
    #[arg(long, short = 'n', value_name = "N")]
    pub limit: Option<usize>,

    /// Show all of them, on a terminal too
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

// The part of a log to show.
#[derive(clap::Args)]
pub struct Excerpt {
    /// Accepted for symmetry with the other commands
    #[arg(value_parser = ["list"], hide = true)]
    _list: Option<String>,
    #[command(flatten)]
    pub window: input::Window,
    #[command(flatten)]
    pub limit: Limit,
}

impl Limit {
    fn shown(&self) -> usize {
        self.limit.unwrap_or(if self.all || !terminal::is_watched() {
            usize::MAX
        } else {
            SCREENFUL
        })
    }

    /// One more than is shown, to learn whether there are more.
    pub fn fetched(&self) -> usize {
        self.shown().saturating_add(1)
    }
}

impl Session {
    pub fn open(connection: Connection, admin_key: AdminKey) -> Result<Self> {
        let credential = connection.credential(admin_key)?;
        let Connection { json, admin_url, base_url, .. } = connection;
        let base_url = base_url.unwrap_or_else(|| {
            let mut beside = admin_url.clone();
            let _ = beside.set_port(Some(7878));
            beside
        });
        Ok(Self {
            is_admin: credential.header == ADMIN_HEADER,
            admin: Api::new(admin_url, "CYCLES_ADMIN_URL", credential.clone())?,
            runtime: Api::new(base_url, "CYCLES_BASE_URL", credential)?,
            json,
        })
    }

    /// The admin key must name the tenant that it creates something for, and a tenant's key must not.
    pub fn on_behalf_of(&self, tenant: &str) -> Value {
        json!({"tenant_id": self.is_admin.then_some(tenant)})
    }

    /// Joins lists that the API gives a tenant at a time: the one named, or all that the key sees.
    /// Each item gains its `tenant_id`.
    pub async fn across_tenants(
        &self,
        named: Option<&str>,
        list: impl AsyncFn(&str) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let tenants = match named {
            Some(id) => vec![json!({"tenant_id": id})],
            None if self.is_admin => crate::commands::tenant::all(self).await?,
            None => vec![self.admin.get("/v1/auth/introspect").send().await?],
        };
        let lists = stream::iter(&tenants).map(async |tenant| {
            let mut items = list(&plain(&tenant["tenant_id"])).await?;
            items.iter_mut().for_each(|item| item["tenant_id"] = tenant["tenant_id"].clone());
            Ok(items)
        });
        lists.buffered(AT_ONCE).try_concat().await
    }

    pub fn list(&self, plural: &str, columns: &[Column], items: Vec<Value>) {
        if self.json {
            terminal::say_json(&items.into());
        } else if items.is_empty() {
            terminal::note(format!("No {plural}."));
        } else {
            view::table(columns, &items);
        }
    }

    /// For a list that is newest first, of which [`Limit::fetched`] items were asked for.
    pub fn log(&self, plural: &str, columns: &[Column], mut items: Vec<Value>, limit: &Limit) {
        let is_cut = items.len() > limit.shown();
        items.truncate(limit.shown());
        self.list(plural, columns, items);
        if is_cut && limit.limit.is_none() {
            terminal::note(format!(
                "These are the newest {SCREENFUL}. For more, pass --limit or --all."
            ));
        }
    }

    pub fn show(&self, item: &Value) {
        if self.json { terminal::say_json(item) } else { view::details(item) }
    }

    /// Reports a change.
    pub fn done(&self, answer: &Value, sentence: impl Display) {
        if self.json { terminal::say_json(answer) } else { terminal::say(sentence) }
    }

    /// Leaves the secret alone on standard output, for `KEY=$(cyclesd key create …)`.
    pub fn reveal(&self, answer: &Value, field: &str, sentence: impl Display) {
        if !self.json {
            terminal::note(format!("{sentence} Its secret is shown only this once:"));
        }
        self.done(answer, plain(&answer[field]));
    }
}
