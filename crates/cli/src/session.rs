//! Which server a command talks to, as whom, and how it shows the answer.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use cyclesd_client::{Call, Client, Error};
use cyclesd_protocol::admin::{Edit, TenantFilter, TenantId, members};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Url;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::commands::tenant;
use crate::failure::Exit;
use crate::http::{Endpoint, Http, Key, is_loopback};
use crate::period::Window;
use crate::view::{self, Column};
use crate::{input, terminal};

const ADMIN_HEADER: &str = "X-Admin-API-Key";

/// How many requests a command keeps in flight.
pub const AT_ONCE: usize = 32;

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

    /// Go ahead without asking
    #[arg(long, short, global = true)]
    yes: bool,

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

impl Connection {
    fn key(&self, admin_key: AdminKey) -> Result<Key> {
        let mut advice = "set CYCLES_API_KEY".to_owned();
        if !self.as_tenant {
            if let Some(key) = (admin_key.given)()? {
                return Key::new(ADMIN_HEADER, &key, "ADMIN_API_KEY or its file");
            }
            advice = "set ADMIN_API_KEY, or CYCLES_API_KEY for one tenant".into();
            // This machine's key is not for another machine to see.
            if is_loopback(&self.admin_url) && self.base_url.as_ref().is_none_or(is_loopback) {
                match (admin_key.local)()? {
                    (file, Some(key)) => return Key::new(ADMIN_HEADER, &key, file.display()),
                    (file, None) => advice += &format!(". There is none in {}", file.display()),
                }
            }
        }
        let missing = || Exit::NotAllowed.because(format!("no key: {advice}"));
        let key = input::variable("CYCLES_API_KEY").ok_or_else(missing)?;
        Key::new("X-Cycles-API-Key", &key, "CYCLES_API_KEY")
    }
}

pub struct Session {
    pub api: Client,
    pub json: bool,
    yes: bool,
    pub http: Arc<Http>,
}

/// An item of a list that the API gives a tenant at a time.
#[derive(Serialize)]
pub struct Owned<T> {
    tenant_id: TenantId,
    #[serde(flatten)]
    pub item: T,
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
    pub window: Window,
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

    /// Prints the newest of the items that were fetched, and says if there are more.
    pub fn show<T>(&self, mut items: Vec<T>, print: impl FnOnce(Vec<T>)) {
        let (shown, fetched) = (self.shown(), items.len());
        items.truncate(shown);
        print(items);
        if fetched > shown {
            terminal::note(format!(
                "That is only the newest {shown}. For more, pass --limit or --all."
            ));
        }
    }
}

impl Session {
    pub fn open(connection: Connection, admin_key: AdminKey) -> Result<Self> {
        let key = connection.key(admin_key)?;
        let Connection { json, yes, admin_url, base_url, .. } = connection;
        let base_url = base_url.unwrap_or_else(|| {
            let mut beside = admin_url.clone();
            let _ = beside.set_port(Some(7878));
            beside
        });
        let is_admin = key.header == ADMIN_HEADER;
        let admin = Endpoint::new(admin_url, "CYCLES_ADMIN_URL")?;
        let http =
            Arc::new(Http { admin, runtime: Endpoint::new(base_url, "CYCLES_BASE_URL")?, key });
        Ok(Self { api: Client { transport: http.clone(), is_admin }, json, yes, http })
    }

    /// Says what is about to happen, then asks.
    pub fn confirm(&self, consequences: &[String]) -> Result<()> {
        consequences.iter().for_each(terminal::note);
        if self.yes { Ok(()) } else { terminal::ask() }
    }

    /// The admin key must name the tenant that it creates something for, and a tenant's key must not.
    pub fn on_behalf_of<'a>(&self, tenant: &'a str) -> Option<&'a str> {
        self.api.is_admin.then_some(tenant)
    }

    /// Joins the lists of the tenant that is named, or of all that the key sees.
    pub async fn across_tenants<T>(
        &self,
        named: Option<TenantId>,
        list: impl AsyncFn(&str) -> Result<Vec<T>, Error>,
    ) -> Result<Vec<Owned<T>>, Error> {
        let tenants = match named {
            Some(id) => vec![id],
            None if self.api.is_admin => {
                let all = tenant::matching(self, &TenantFilter::default()).await?;
                all.into_iter().map(|it| it.tenant_id).collect()
            }
            None => Vec::from_iter(self.api.introspect().await?.tenant_id),
        };
        let lists = stream::iter(&tenants).map(async |id| {
            let items = list(id).await?.into_iter();
            Ok(items.map(|item| Owned { tenant_id: id.clone(), item }).collect::<Vec<_>>())
        });
        lists.buffered(AT_ONCE).try_concat().await
    }

    pub fn list<T: Serialize>(&self, plural: &str, columns: &[Column<T>], items: Vec<T>) {
        if self.json {
            terminal::say_json(&items);
        } else if items.is_empty() {
            terminal::note(format!("No {plural}."));
        } else {
            view::table(columns, &items);
        }
    }

    /// For a list that is newest first, of which [`Limit::fetched`] items were asked for.
    pub fn log<T: Serialize>(
        &self,
        plural: &str,
        columns: &[Column<T>],
        items: Vec<T>,
        limit: &Limit,
    ) {
        limit.show(items, |items| self.list(plural, columns, items));
    }

    pub fn show(&self, item: &impl Serialize) {
        if self.json { terminal::say_json(item) } else { view::details(item) }
    }

    /// Reports a change.
    pub fn done(&self, answer: &impl Serialize, sentence: impl Display) {
        if self.json { terminal::say_json(answer) } else { terminal::say(sentence) }
    }

    /// Makes `call`, which sends `edit`, unless that is empty. Reports whether `old` has changed.
    pub async fn update<T: Serialize + DeserializeOwned + 'static>(
        &self,
        name: impl Display,
        old: T,
        edit: &Edit<impl Serialize>,
        call: Call<T>,
    ) -> Result<T> {
        let before = members(&old);
        let new = if edit.is_empty() { old } else { call.await? };
        // Only the server knows whether a cleared field had its default already.
        let after = members(&new);
        if edit.fields().all(|it| edit.clear.contains(&it) && before.get(&it) == after.get(&it)) {
            self.done(&new, format!("Nothing was changed: {name} has those settings already."));
        } else {
            self.done(&new, format!("Updated {name}."));
        }
        Ok(new)
    }

    /// Reports that a command found nothing to do.
    pub fn already(&self, item: &impl Serialize, name: impl Display, state: impl Display) {
        let state = state.to_string().to_lowercase();
        self.done(item, format!("{name} is already {state}. Nothing was changed."));
    }

    /// Leaves the secret alone on standard output, for `KEY=$(cyclesd key create …)`.
    pub fn reveal(&self, answer: &impl Serialize, secret: &str, sentence: impl Display) {
        if !self.json {
            terminal::note(format!("{sentence} Its secret is shown only this once:"));
        }
        self.done(answer, secret);
    }
}
