use anyhow::Result;
use cyclesd_client::Error;
use cyclesd_protocol::OveragePolicy;
use cyclesd_protocol::admin::*;
use serde::Serialize;
use serde_json::json;

use super::{budget, in_flight, webhook};
use crate::failure::Exit;
use crate::fields::{edit, given, merged};
use crate::input::{OneOf, duration_ms, term};
use crate::session::Session;
use crate::view::{Column, counted, time};

const COLUMNS: &[Column<Tenant>] = &[
    ("TENANT", |it| json!(it.tenant_id)),
    ("NAME", |it| json!(it.name)),
    ("STATUS", |it| json!(it.status)),
    ("CREATED", |it| json!(time(it.created_at))),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List tenants
    List {
        #[arg(long, value_parser = OneOf(TenantStatus::ALL))]
        status: Option<TenantStatus>,
        /// Text in the id or the name
        #[arg(long, value_name = "TEXT")]
        search: Option<Search>,
    },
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
    Suspend { tenant: TenantId },
    /// Let a suspended tenant spend again
    Reactivate { tenant: TenantId },
    /// Close a tenant for good, with its budgets, keys and webhooks
    Close { tenant: TenantId },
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

pub async fn matching(session: &Session, filter: &TenantFilter) -> Result<Vec<Tenant>, Error> {
    session.api.tenants(filter, &Sort::ascending(TenantSort::TenantId)).all().await
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let api = &session.api;
        match self {
            Self::List { status, search } => {
                let filter = TenantFilter { status, search, parent_tenant_id: None };
                session.list("tenants", COLUMNS, matching(session, &filter).await?)
            }
            Self::Show { tenant } => session.show(&api.tenant(&tenant).await?),
            Self::Create { tenant, settings } => create(session, &tenant, settings).await?,
            Self::Update { tenant, settings } => {
                let old = api.tenant(&tenant).await?;
                let edit = edit(&old, &[], settings)?;
                let call = api.edit_tenant(&tenant, &edit);
                session.update(format!("tenant {tenant}"), old, &edit, call).await?;
            }
            Self::Suspend { tenant } => turn(session, &tenant, TenantStatus::Suspended).await?,
            Self::Reactivate { tenant } => turn(session, &tenant, TenantStatus::Active).await?,
            Self::Close { tenant } => turn(session, &tenant, TenantStatus::Closed).await?,
        }
        Ok(())
    }
}

/// The API takes a second creation for a retry, whatever its settings.
async fn create(session: &Session, id: &str, settings: Settings) -> Result<()> {
    let request = merged(json!({"tenant_id": id, "name": id}), &settings)?;
    let (tenant, is_new) = session.api.create_tenant(&request).created().await?;
    let differs = !Edit::<TenantUpdateRequest>::between(&tenant, &given(settings))?.is_empty();
    let refusal = |why| Err(Exit::Conflict.because(format!("tenant {id} already exists, {why}")));
    match tenant.status {
        _ if is_new => session.done(&tenant, format!("Created tenant {id}.")),
        TenantStatus::Closed => return refusal("and is closed for good"),
        _ if differs => return refusal("with other settings: use `cyclesd tenant update`"),
        status => session.already(&tenant, format!("Tenant {id} exists, and"), status),
    }
    Ok(())
}

async fn turn(session: &Session, id: &str, status: TenantStatus) -> Result<()> {
    let tenant = session.api.tenant(id).await?;
    let verb = match status {
        _ if tenant.status == status => {
            session.already(&tenant, format!("Tenant {id}"), status);
            return Ok(());
        }
        TenantStatus::Active => "Reactivated",
        TenantStatus::Suspended => {
            session.confirm(&[
                format!("Tenant {id} will be refused all new spending until it is reactivated."),
                in_flight::of(session, id, None, "They can still commit.").await,
            ])?;
            "Suspended"
        }
        TenantStatus::Closed => {
            session.confirm(&consequences_of_closing(session, id).await?)?;
            "Closed"
        }
    };
    let request = TenantUpdateRequest { status: Some(status), ..Default::default() }.into();
    session.done(&session.api.edit_tenant(id, &request).await?, format!("{verb} tenant {id}."));
    Ok(())
}

async fn consequences_of_closing(session: &Session, tenant: &str) -> Result<[String; 3]> {
    let (api, sort) = (&session.api, Sort::default());
    let keys = KeyFilter { tenant_id: term(tenant), status: Some(KeyStatus::Active), search: None };
    let keys = counted(api.keys(&keys, &sort).all().await?.len(), "key");
    let budgets = budget::of_tenant(session, tenant).await?.into_iter();
    let budgets = counted(budgets.filter(|it| it.status != BudgetStatus::Closed).count(), "budget");
    let webhooks = webhook::list(session, Some(tenant)).await?.into_iter();
    let webhooks = webhooks.filter(|it| it.status != WebhookStatus::Disabled).count();
    let fate = "They will be released, and reports will show them as unsettled.";
    Ok([
        format!("Tenant {tenant} will be closed. This cannot be undone."),
        format!(
            "It closes {budgets}, revokes {keys} and disables {}.",
            counted(webhooks, "webhook")
        ),
        in_flight::of(session, tenant, None, fate).await,
    ])
}
