use anyhow::Result;
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::*;
use serde_json::{Value, json};

use crate::failure::Exit;
use crate::fields::typed;
use crate::input::{OneOf, term};
use crate::period::{self, Window};
use crate::session::{Limit, Owned, Session};
use crate::view::{Column, duration, time};

const COLUMNS: &[Column<Owned<ReservationDetail>>] = &[
    ("RESERVATION", |it| json!(it.item.reservation_id)),
    ("STATUS", |it| json!(it.item.status)),
    ("SCOPE", |it| json!(it.item.scope_path)),
    ("ACTION", |it| action_name(&it.item)),
    ("RESERVED", |it| json!(it.item.reserved)),
    ("COMMITTED", |it| json!(it.item.committed)),
    ("CREATED", |it| json!(time(Timestamp(it.item.created_at_ms)))),
    ("AGE", |it| {
        let seconds = (period::now().0 - it.item.created_at_ms).max(0) / 1_000;
        json!(is_held(&it.item).then(|| duration(seconds * 1_000)))
    }),
    ("EXPIRES", |it| json!(is_held(&it.item).then(|| time(Timestamp(it.item.expires_at_ms))))),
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
        levels: Box<Levels>,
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
        reason: Option<Text<256>>,
    },
}

// Filters on the subject's levels below the tenant.
#[derive(clap::Args, Clone)]
pub struct Levels {
    #[arg(long)]
    workspace: Option<AnyText>,
    #[arg(long)]
    app: Option<AnyText>,
    #[arg(long)]
    workflow: Option<AnyText>,
    #[arg(long)]
    agent: Option<AnyText>,
    #[arg(long)]
    toolset: Option<AnyText>,
}

impl Levels {
    pub fn of(self, tenant: Option<AnyText>) -> SubjectQuery {
        let Self { workspace, app, workflow, agent, toolset } = self;
        SubjectQuery { tenant, workspace, app, workflow, agent, toolset }
    }
}

fn is_held(reservation: &ReservationDetail) -> bool {
    reservation.status == ReservationStatus::Active
}

/// An action that cannot be read is shown whole.
fn action_name(ReservationDetail { action, .. }: &ReservationDetail) -> Value {
    action.parse::<Action>().map_or_else(|_| json!(action), |action| json!(action.name))
}

/// Through the list, since the protocol refuses to read an expired one by itself.
async fn find(session: &Session, id: &str) -> Result<ReservationDetail> {
    let missing = || Exit::NotFound.because(format!("there is no reservation {id}"));
    let reservation_id = Some(id.parse().map_err(|_| missing())?);
    let include = "metadata,committed_metadata,evidence".into();
    let query = ReservationQuery { reservation_id, include, ..Default::default() };
    session
        .api
        .reservations(&SubjectQuery::default(), &query)
        .first(1)
        .await?
        .pop()
        .ok_or_else(missing)
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let api = &session.api;
        match self {
            Self::List { tenant, status, levels, window, limit } => {
                let (from, to) = window.inclusive()?;
                let query = ReservationQuery { status, from, to, ..Default::default() };
                let of_tenant = async |id: &str| {
                    api.reservations(&levels.clone().of(term(id)), &query)
                        .first(limit.fetched())
                        .await
                };
                let mut found = session.across_tenants(tenant, of_tenant).await?;
                found.sort_by_key(|it| std::cmp::Reverse(it.item.created_at_ms));
                session.log("reservations", COLUMNS, found, &limit);
            }
            Self::Show { reservation_id } => session.show(&find(session, &reservation_id).await?),
            Self::Release { reservation_id, reason } => {
                let held = api.reservation(&reservation_id).await?;
                let (scope, sum, action) = (&held.scope_path, held.reserved, action_name(&held));
                // For one that is over, the server's refusal says how it ended.
                if is_held(&held) {
                    let since = time(Timestamp(held.created_at_ms));
                    session.confirm(&[
                        format!("{scope} has held {sum} for {action} since {since}."),
                        "It will count against no limit, and reports will show it as unsettled."
                            .into(),
                    ])?;
                }
                let request =
                    ReleaseRequest { idempotency_key: typed(uuid::Uuid::new_v4())?, reason };
                session.done(
                    &api.release(&reservation_id, &request).await?,
                    format!("Released {sum}."),
                );
            }
        }
        Ok(())
    }
}
