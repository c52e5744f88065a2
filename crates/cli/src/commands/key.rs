use anyhow::Result;
use cyclesd_protocol::admin::*;
use cyclesd_protocol::{Int, ScopeFilterEntry, Text, Timestamp};
use serde::Serialize;
use serde_json::json;

use super::in_flight;
use crate::failure::Exit;
use crate::fields::{Clearable, cleared, edit, merged};
use crate::input::{OneOf, duration_ms, term};
use crate::period;
use crate::session::Session;
use crate::view::{Column, time};

const COLUMNS: &[Column<ApiKey>] = &[
    ("KEY", |it| json!(it.key_id)),
    ("TENANT", |it| json!(it.tenant_id)),
    ("NAME", |it| json!(it.name)),
    ("PREFIX", |it| json!(it.key_prefix)),
    ("STATUS", |it| json!(it.status)),
    ("REPLACED BY", |it| json!(it.replaced_by())),
    ("SCOPES", |it| json!(it.scope_filter)),
    ("LAST USED", |it| json!(it.last_used_at.map(time))),
    ("EXPIRES", |it| json!(time(it.expires_at))),
];

const CLEARABLE: Clearable<2> = [("description", "description"), ("scope", "scope_filter")];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List keys, without their secrets
    List {
        #[arg(long, short)]
        tenant: Option<TenantId>,
        #[arg(long, value_parser = OneOf(KeyStatus::ALL))]
        status: Option<KeyStatus>,
        /// Text in the id, the name or the prefix
        #[arg(long, value_name = "TEXT")]
        search: Option<Search>,
    },
    /// Show a key's permissions and dates
    Show { key_id: String },
    /// Create a key, and print its secret alone on standard output
    Create {
        tenant: TenantId,
        #[command(flatten)]
        settings: Settings,
        #[command(flatten)]
        lifetime: Lifetime,
    },
    /// Change a key's name, permissions or scopes
    Update {
        key_id: String,
        #[command(flatten)]
        settings: Settings,
        /// Take these settings away. Without a scope, the key serves its whole tenant
        #[arg(long, value_name = "SETTING", value_delimiter = ',', value_parser = CLEARABLE.map(|it| it.0))]
        clear: Vec<String>,
    },
    /// Create a key with the same rights, and let the old one lapse after an overlap
    Rotate {
        key_id: String,
        /// How long the old key goes on working
        #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = duration_ms)]
        overlap: i64,
        #[command(flatten)]
        lifetime: Lifetime,
    },
    /// Refuse a key from now on
    Revoke {
        key_id: String,
        /// For the audit log
        #[arg(long)]
        reason: Option<Text<512>>,
    },
}

#[derive(clap::Args, Serialize)]
pub struct Settings {
    /// Who or what uses it
    #[arg(long)]
    name: Option<String>,
    #[arg(long)]
    description: Option<String>,
    /// Repeat, or separate with commas. A new key without any can spend and read its balances
    #[arg(long = "permission", value_name = "PERMISSION", value_delimiter = ',')]
    #[arg(value_parser = OneOf(Permission::ALL), hide_possible_values = true)]
    permissions: Option<Vec<Permission>>,
    /// Confine it to subjects with this level, such as agent:bot. Repeat, or separate with commas
    #[arg(long = "scope", value_name = "LEVEL:NAME", value_delimiter = ',')]
    scope_filter: Option<Vec<ScopeFilterEntry>>,
}

#[derive(clap::Args)]
pub struct Lifetime {
    /// When the new key expires: a duration, a date or a time [default: 90d]
    #[arg(long = "expires", value_name = "WHEN", value_parser = period::end)]
    expires_at: Option<Timestamp>,
}

/// The API has no read of one key, but its search covers ids.
async fn get(session: &Session, key_id: &str) -> Result<ApiKey> {
    // A secret in place of an id must reach neither a URL nor the message.
    if key_id.starts_with("cyc_") {
        return Err(Exit::Invalid
            .because("that is a key's secret or prefix: `cyclesd key list` shows its id"));
    }
    let filter = KeyFilter { search: term(key_id), ..KeyFilter::default() };
    let found = session.api.keys(&filter, &Sort::default()).all().await?;
    let key = found.into_iter().find(|key| key.key_id == key_id);
    key.ok_or_else(|| Exit::NotFound.because(format!("no key has the id {key_id}")))
}

fn described(key: &ApiKey) -> String {
    let last_use =
        key.last_used_at.map_or("never used".into(), |at| format!("last used {}", time(at)));
    format!("Key {} of tenant {} ({last_use})", json!(key.name), key.tenant_id)
}

fn reveal(session: &Session, key: &KeyCreateResponse) {
    let sentence = format!("Created key {}, which expires {}.", key.key_id, time(key.expires_at));
    session.reveal(key, &key.key_secret, sentence);
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let api = &session.api;
        match self {
            Self::List { tenant, status, search } => {
                let filter = KeyFilter { tenant_id: tenant.and_then(term), status, search };
                session.list("keys", COLUMNS, api.keys(&filter, &Sort::default()).all().await?);
            }
            Self::Show { key_id } => session.show(&get(session, &key_id).await?),
            Self::Create { tenant, settings, lifetime: Lifetime { expires_at } } => {
                let request = merged(json!({"tenant_id": tenant, "name": tenant}), settings)?;
                reveal(
                    session,
                    &api.create_key(&KeyCreateRequest { expires_at, ..request }).await?,
                );
            }
            Self::Update { key_id, settings, clear } => {
                let old = get(session, &key_id).await?;
                let edit = edit(&old, &cleared(&CLEARABLE, &clear), settings)?;
                let call = api.edit_key(&key_id, &edit);
                session.update(format!("key {key_id}"), old, &edit, call).await?;
            }
            Self::Rotate { key_id, overlap, lifetime: Lifetime { expires_at } } => {
                let too_long = || Exit::Invalid.because("--overlap: must be at most 365d");
                let request = KeyRotateRequest {
                    overlap_ms: Int::new(overlap).ok_or_else(too_long)?,
                    expires_at,
                };
                let old = get(session, &key_id).await?;
                let end = Timestamp(period::now().0 + overlap);
                let end = time(end.min(old.expires_at));
                session.confirm(&[format!("{} will work until {end}.", described(&old))])?;
                reveal(session, &api.rotate_key(&key_id, &request).await?);
            }
            Self::Revoke { key_id, reason } => {
                let key = get(session, &key_id).await?;
                let (name, fate) =
                    (described(&key), "Those made with this key will need another to commit.");
                session.confirm(&[
                    format!("{name} will be refused from now on. This cannot be undone."),
                    in_flight::of(session, &key.tenant_id, None, fate).await,
                ])?;
                let revoked = api.revoke_key(&key_id, &KeyRevokeQuery { reason }).await?;
                session.done(&revoked, format!("Revoked key {key_id}."));
            }
        }
        Ok(())
    }
}
