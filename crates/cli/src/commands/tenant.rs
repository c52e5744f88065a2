use anyhow::Result;
use cyclesd_protocol::OveragePolicy;
use cyclesd_protocol::admin::{TenantId, TenantStatus};
use serde::Serialize;
use serde_json::{Value, json};

use super::in_flight::InFlight;
use super::{budget, key, webhook};
use crate::input::{OneOf, duration_ms};
use crate::session::Session;
use crate::terminal::Consent;
use crate::view::Column::{self, Field};
use crate::view::counted;

pub const PATH: &str = "/v1/admin/tenants";

const COLUMNS: &[Column] = &[
    Field("TENANT", "/tenant_id"),
    Field("NAME", "/name"),
    Field("STATUS", "/status"),
    Field("CREATED", "/created_at"),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List tenants
    List(Filter),
    /// Show a tenant and its settings
    Show { tenant: TenantId },
    /// Create a tenant
    Create {
        /// 3 to 64 lowercase letters, digits or hyphens
        tenant: TenantId,
        #[command(flatten)]
        settings: Settings,
    },
    /// Change a tenant's name or settings
    Update {
        tenant: TenantId,
        #[command(flatten)]
        settings: Settings,
    },
    /// Refuse a tenant's new spending until it is reactivated
    Suspend {
        tenant: TenantId,
        #[command(flatten)]
        consent: Consent,
    },
    /// Let a suspended tenant spend again
    Reactivate { tenant: TenantId },
    /// Close a tenant for good, with its budgets, keys and webhooks
    Close {
        tenant: TenantId,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(clap::Args, Default, Serialize)]
pub struct Filter {
    #[arg(long, value_parser = OneOf(TenantStatus::ALL))]
    status: Option<TenantStatus>,
    /// Text in the id or the name
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
}

#[derive(clap::Args, Serialize)]
pub struct Settings {
    /// The name that people see
    #[arg(long)]
    name: Option<String>,
    /// What happens when a call costs more than it reserved
    #[arg(long = "overage", value_name = "POLICY", value_parser = OneOf(OveragePolicy::ALL))]
    default_commit_overage_policy: Option<OveragePolicy>,
    /// How long a hold lasts if the agent does not say
    #[arg(long = "default-ttl", value_name = "DURATION", value_parser = duration_ms)]
    default_reservation_ttl_ms: Option<i64>,
    /// The longest hold that an agent can ask for
    #[arg(long = "max-ttl", value_name = "DURATION", value_parser = duration_ms)]
    max_reservation_ttl_ms: Option<i64>,
    /// How often a hold can be extended
    #[arg(long = "max-extensions", value_name = "N")]
    max_reservation_extensions: Option<u32>,
}

pub async fn all(session: &Session) -> Result<Vec<Value>> {
    matching(session, &Filter::default()).await
}

async fn matching(session: &Session, filter: &Filter) -> Result<Vec<Value>> {
    let by_id = json!({"sort_by": "tenant_id", "sort_dir": "asc"});
    session.admin.get(PATH).query(filter).query(by_id).all("tenants").await
}

pub async fn get(session: &Session, tenant: &str) -> Result<Value> {
    session.admin.get(PATH).at(tenant).send().await
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let change = async |tenant: &str, fields: Value, verb: &str| {
            let changed = session.admin.patch(PATH).at(tenant).body(fields).send().await?;
            session.done(&changed, format!("{verb} tenant {tenant}."));
            anyhow::Ok(())
        };
        match self {
            Self::List(filter) => {
                session.list("tenants", COLUMNS, matching(session, &filter).await?)
            }
            Self::Show { tenant } => session.show(&get(session, &tenant).await?),
            Self::Create { tenant, settings } => {
                let named = json!({"tenant_id": tenant, "name": tenant});
                let created = session.admin.post(PATH).body(named).body(settings).send().await?;
                session.done(&created, format!("Tenant {tenant} is ready."));
            }
            Self::Update { tenant, settings } => {
                change(&tenant, json!(settings), "Updated").await?
            }
            Self::Suspend { tenant, consent } => {
                get(session, &tenant).await?;
                let calls = InFlight::of(session, json!({"tenant": tenant})).await;
                consent.obtain(&[
                    format!(
                        "Tenant {tenant} will be refused all new spending until it is reactivated."
                    ),
                    calls.facing("They can still commit."),
                ])?;
                change(&tenant, json!({"status": TenantStatus::Suspended}), "Suspended").await?;
            }
            Self::Reactivate { tenant } => {
                change(&tenant, json!({"status": TenantStatus::Active}), "Reactivated").await?;
            }
            Self::Close { tenant, consent } => {
                consent.obtain(&consequences_of_closing(session, &tenant).await?)?;
                change(&tenant, json!({"status": TenantStatus::Closed}), "Closed").await?;
            }
        }
        Ok(())
    }
}

async fn consequences_of_closing(session: &Session, tenant: &str) -> Result<[String; 3]> {
    get(session, tenant).await?;
    let count = async |path, field, singular| {
        let owned = session.admin.get(path).query(json!({"tenant_id": tenant})).all(field).await?;
        let is_live =
            |it: &&Value| matches!(it["status"].as_str(), Some("ACTIVE" | "FROZEN" | "PAUSED"));
        anyhow::Ok(counted(owned.iter().filter(is_live).count(), singular))
    };
    let (budgets, keys, webhooks) = tokio::try_join!(
        count(budget::PATH, "ledgers", "budget"),
        count(key::PATH, "keys", "key"),
        count(webhook::PATH, "subscriptions", "webhook"),
    )?;
    let calls = InFlight::of(session, json!({"tenant": tenant})).await;
    Ok([
        format!("Tenant {tenant} will be closed. This cannot be undone."),
        format!("It closes {budgets}, revokes {keys} and disables {webhooks}."),
        calls.facing("They will be released, and what they cost will not be recorded."),
    ])
}
