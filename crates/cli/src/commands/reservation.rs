use anyhow::Result;
use cyclesd_protocol::ReservationStatus;
use cyclesd_protocol::admin::TenantId;
use serde::Serialize;
use serde_json::json;

use crate::input::{OneOf, Window};
use crate::session::{Limit, Session};
use crate::terminal::Consent;
use crate::view::Column::{self, Field};
use crate::view::{exact, plain, time};

pub const PATH: &str = "/v1/reservations";

const COLUMNS: &[Column] = &[
    Field("RESERVATION", "/reservation_id"),
    Field("STATUS", "/status"),
    Field("SCOPE", "/scope_path"),
    Field("ACTION", "/action/name"),
    Field("RESERVED", "/reserved"),
    Field("COMMITTED", "/committed"),
    Field("CREATED", "/created_at_ms"),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List reservations, newest first
    List {
        #[arg(long, short)]
        tenant: Option<TenantId>,
        #[arg(long, value_parser = OneOf(ReservationStatus::ALL))]
        status: Option<ReservationStatus>,
        #[command(flatten)]
        levels: Levels,
        #[command(flatten)]
        window: Window,
        #[command(flatten)]
        limit: Limit,
    },
    /// Show a reservation
    Show { reservation_id: String },
    /// Give back the hold of a call that will never commit
    Release {
        reservation_id: String,
        /// For the audit log
        #[arg(long)]
        reason: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
}

// Filters on the subject's levels below the tenant.
#[derive(clap::Args, Serialize)]
pub struct Levels {
    #[arg(long)]
    workspace: Option<String>,
    #[arg(long)]
    app: Option<String>,
    #[arg(long)]
    workflow: Option<String>,
    #[arg(long)]
    agent: Option<String>,
    #[arg(long)]
    toolset: Option<String>,
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let runtime = &session.runtime;
        match self {
            Self::List { tenant, status, levels, window, limit } => {
                let of_tenant = async |tenant: &str| {
                    let request =
                        runtime.get(PATH).query(json!({"tenant": tenant, "status": status}));
                    request
                        .query(&levels)
                        .query(&window)
                        .first(limit.fetched(), "reservations")
                        .await
                };
                let mut found = session.across_tenants(tenant.as_deref(), of_tenant).await?;
                found.sort_by_key(|it| std::cmp::Reverse(it["created_at_ms"].as_i64()));
                session.log("reservations", COLUMNS, found, &limit);
            }
            Self::Show { reservation_id } => {
                session.show(&runtime.get(PATH).at(&reservation_id).send().await?);
            }
            Self::Release { reservation_id, reason, consent } => {
                let held = runtime.get(PATH).at(&reservation_id).send().await?;
                let sum = exact(&held["reserved"]);
                // For one that is over, the server's refusal says how it ended.
                if held["status"] == ReservationStatus::Active.as_str() {
                    let (scope, since) = (plain(&held["scope_path"]), time(&held["created_at_ms"]));
                    consent.obtain(&[
                        format!(
                            "{scope} has held {sum} for {} since {since}.",
                            held["action"]["name"]
                        ),
                        "If that call is still running, its cost will not be recorded.".into(),
                    ])?;
                }
                let body = json!({"idempotency_key": uuid::Uuid::new_v4(), "reason": reason});
                let request = runtime.post(PATH).at(&reservation_id).at("release").body(body);
                session.done(&request.send().await?, format!("Released {sum}."));
            }
        }
        Ok(())
    }
}
