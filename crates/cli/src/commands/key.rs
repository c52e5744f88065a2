use anyhow::Result;
use cyclesd_protocol::admin::{KeyStatus, Permission, TenantId};
use cyclesd_protocol::{ScopeFilterEntry, Timestamp};
use serde::Serialize;
use serde_json::{Value, json};

use super::in_flight::InFlight;
use crate::failure::Exit;
use crate::input::{OneOf, duration_ms, future};
use crate::session::Session;
use crate::terminal::Consent;
use crate::view::Column::{self, Field};
use crate::view::{epoch_ms, plain, time};

pub const PATH: &str = "/v1/admin/api-keys";

const COLUMNS: &[Column] = &[
    Field("KEY", "/key_id"),
    Field("TENANT", "/tenant_id"),
    Field("NAME", "/name"),
    Field("PREFIX", "/key_prefix"),
    Field("STATUS", "/status"),
    Field("SCOPES", "/scope_filter"),
    Field("LAST USED", "/last_used_at"),
    Field("EXPIRES", "/expires_at"),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List keys, without their secrets
    List(Filter),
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
    },
    /// Create a key with the same rights, and let the old one lapse after an overlap
    Rotate {
        key_id: String,
        /// How long the old key goes on working
        #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = duration_ms)]
        overlap: i64,
        #[command(flatten)]
        lifetime: Lifetime,
        #[command(flatten)]
        consent: Consent,
    },
    /// Refuse a key from now on
    Revoke {
        key_id: String,
        /// For the audit log
        #[arg(long)]
        reason: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(clap::Args, Serialize)]
pub struct Filter {
    #[arg(long = "tenant", short, value_name = "TENANT")]
    tenant_id: Option<TenantId>,
    #[arg(long, value_parser = OneOf(KeyStatus::ALL))]
    status: Option<KeyStatus>,
    /// Text in the id or the name
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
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

#[derive(clap::Args, Serialize)]
pub struct Lifetime {
    /// When the new key expires: a duration, a date or a time [default: 90d]
    #[arg(long = "expires", value_name = "WHEN", value_parser = expiry)]
    expires_at: Option<Timestamp>,
}

fn expiry(text: &str) -> Result<Timestamp, &'static str> {
    let is_ahead = |at: &Timestamp| at.0 > jiff::Timestamp::now().as_millisecond();
    Some(future(text)?).filter(is_ahead).ok_or("must be in the future")
}

/// The API has no read of one key, but its search covers ids.
async fn get(session: &Session, key_id: &str) -> Result<Value> {
    // A secret in place of an id must reach neither a URL nor the message.
    if key_id.starts_with("cyc_") {
        return Err(
            Exit::Invalid.because("that is a key's secret: `cyclesd key list` shows its id")
        );
    }
    let found = session.admin.get(PATH).query(json!({"search": key_id})).all("keys").await?;
    let key = found.into_iter().find(|key| key["key_id"] == key_id);
    key.ok_or_else(|| Exit::NotFound.because(format!("no key has the id {key_id}")))
}

fn described(key: &Value) -> String {
    let last_use = match &key["last_used_at"] {
        Value::Null => "never used".into(),
        used => format!("last used {}", time(used)),
    };
    format!("Key {} of tenant {} ({last_use})", key["name"], plain(&key["tenant_id"]))
}

fn reveal(session: &Session, key: &Value) {
    let (id, expiry) = (plain(&key["key_id"]), time(&key["expires_at"]));
    session.reveal(key, "key_secret", format!("Created key {id}, which expires {expiry}."));
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let admin = &session.admin;
        match self {
            Self::List(filter) => {
                session.list("keys", COLUMNS, admin.get(PATH).query(filter).all("keys").await?);
            }
            Self::Show { key_id } => session.show(&get(session, &key_id).await?),
            Self::Create { tenant, settings, lifetime } => {
                let request = admin.post(PATH).body(json!({"tenant_id": tenant, "name": tenant}));
                reveal(session, &request.body(settings).body(lifetime).send().await?);
            }
            Self::Update { key_id, settings } => {
                get(session, &key_id).await?;
                let key = admin.patch(PATH).at(&key_id).body(settings).send().await?;
                session.done(&key, format!("Updated key {key_id}."));
            }
            Self::Rotate { key_id, overlap, lifetime, consent } => {
                let old = get(session, &key_id).await?;
                let overlap_end = jiff::Timestamp::now().as_millisecond().saturating_add(overlap);
                let end = epoch_ms(&old["expires_at"]).unwrap_or(i64::MAX).min(overlap_end);
                let fate = format!("{} will work until {}.", described(&old), time(&end.into()));
                consent.obtain(&[fate])?;
                let request = admin.post("/v1/x-cyclesd/api-keys").at(&key_id).at("rotate");
                reveal(
                    session,
                    &request.body(json!({"overlap_ms": overlap})).body(lifetime).send().await?,
                );
            }
            Self::Revoke { key_id, reason, consent } => {
                let key = get(session, &key_id).await?;
                let subject = json!({"tenant": key["tenant_id"]});
                let calls = InFlight::of(session, subject).await;
                consent.obtain(&[
                    format!(
                        "{} will be refused from now on. This cannot be undone.",
                        described(&key)
                    ),
                    calls.facing("Those made with this key will need another to commit."),
                ])?;
                let request = admin.delete(PATH).at(&key_id).query(json!({"reason": reason}));
                session.done(&request.send().await?, format!("Revoked key {key_id}."));
            }
        }
        Ok(())
    }
}
