use anyhow::{Result, ensure};
use cyclesd_client::Error;
use cyclesd_protocol::admin::*;
use cyclesd_protocol::{Int, Text};
use reqwest::Url;
use serde_json::{Value, json};

use crate::failure::Exit;
use crate::fields::{Clearable, cleared, edit, typed};
use crate::input::{self, OneOf, term};
use crate::period::Window;
use crate::session::{Limit, Session};
use crate::terminal;
use crate::view::{Column, counted, time};

/// The most events that the API replays at once.
const MOST_REPLAYED: i64 = 1_000;

/// A path segment this long is more likely a token than a word.
const TOKEN_LENGTH: usize = 20;

const COLUMNS: &[Column<Subscription>] = &[
    ("WEBHOOK", |it| json!(it.subscription_id)),
    ("TENANT", |it| json!(it.tenant_id)),
    ("NAME", |it| json!(it.name)),
    ("URL", |it| json!(discreet(&it.url))),
    ("STATUS", |it| json!(it.status)),
    ("FAILURES", |it| json!(it.consecutive_failures)),
    ("LAST SUCCESS", |it| json!(it.last_success_at.map(time))),
];

const DELIVERY_COLUMNS: &[Column<Delivery>] = &[
    ("DELIVERY", |it| json!(it.delivery_id)),
    ("QUEUED", |it| json!(time(it.attempted_at))),
    ("EVENT", |it| json!(it.event_type)),
    ("STATUS", |it| json!(it.status)),
    ("ATTEMPTS", |it| json!(it.attempts)),
    ("HTTP", |it| json!(it.response_status)),
    ("NEXT TRY", |it| json!(it.next_retry_at.map(time))),
    ("ERROR", |it| json!(it.error_message)),
];

const CLEARABLE: Clearable<2> = [("scope", "scope_filter"), ("headers", "headers")];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List webhooks
    List {
        #[arg(long, short)]
        tenant: Option<TenantId>,
    },
    /// Show a webhook
    Show { webhook_id: String },
    /// Create a webhook, and print its signing secret alone on standard output
    #[command(mut_arg("event_types", |it| it.required(true)))]
    Create {
        url: String,
        /// Whose events it gets [default: every tenant's, and the system's]
        #[arg(long, short)]
        tenant: Option<TenantId>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Change a webhook
    Update {
        webhook_id: String,
        #[arg(long)]
        url: Option<String>,
        #[command(flatten)]
        settings: Settings,
        /// Take these settings away
        #[arg(long, value_name = "SETTING", value_delimiter = ',', value_parser = CLEARABLE.map(|it| it.0))]
        clear: Vec<String>,
    },
    /// Send nothing until it is resumed
    Pause { webhook_id: String },
    /// Send again, after a pause or after too many failures
    Resume { webhook_id: String },
    /// Delete a webhook
    Delete { webhook_id: String },
    /// Send a test event now. Exits with 1 unless the receiver accepts it
    Test { webhook_id: String },
    /// List what was sent, newest first
    Deliveries {
        webhook_id: String,
        #[arg(long, value_parser = OneOf(DeliveryStatus::ALL))]
        status: Option<DeliveryStatus>,
        #[command(flatten)]
        limit: Limit,
    },
    /// Send one failed delivery's event again
    Redeliver { webhook_id: String, delivery_id: String },
    /// Send past events again, up to 1,000
    #[command(mut_arg("from", |it| it.required_unless_present_any(["day", "month"])))]
    Replay {
        webhook_id: String,
        #[command(flatten)]
        window: Window,
    },
}

#[derive(clap::Args)]
pub struct Settings {
    /// What lists and `apply` know it by
    #[arg(long)]
    name: Option<String>,
    /// Such as budget.exhausted. Repeat, or separate with commas
    #[arg(long = "event", value_name = "TYPE", value_delimiter = ',')]
    #[arg(value_parser = OneOf(EventType::ALL), hide_possible_values = true)]
    event_types: Option<Vec<EventType>>,
    /// Only events at this scope, which may end in *
    #[arg(long = "scope", value_name = "SCOPE", value_parser = input::scope_filter)]
    scope_filter: Option<Text<1024>>,
    /// Sign with the secret in this environment variable
    #[arg(long, value_name = "VARIABLE")]
    secret_env: Option<String>,
    /// Send a header whose value is in an environment variable. Repeat for each
    #[arg(long, value_name = "HEADER=VARIABLE", value_parser = input::pair)]
    header_env: Vec<(String, String)>,
}

impl Settings {
    fn with_secrets(&self, url: Option<String>) -> Result<Value> {
        let read = |variable: &String| {
            let unset = || Exit::Invalid.because(format!("the variable {variable} is not set"));
            input::variable(variable).ok_or_else(unset)
        };
        let headers =
            self.header_env.iter().map(|(name, variable)| Ok((name.clone(), read(variable)?)));
        Ok(json!({
            "url": url, "name": self.name, "event_types": self.event_types,
            "scope_filter": self.scope_filter,
            "signing_secret": self.secret_env.as_ref().map(read).transpose()?,
            "headers": input::object(&headers.collect::<Result<Vec<_>>>()?),
        }))
    }
}

/// Only the origin, if the rest looks like a credential. Many receivers put one in the URL.
pub fn discreet(url: &str) -> String {
    let has_token = |url: &Url| {
        url.query().is_some() || url.path().split('/').any(|segment| segment.len() >= TOKEN_LENGTH)
    };
    url.parse()
        .ok()
        .filter(has_token)
        .map_or(url.into(), |url| url.origin().ascii_serialization() + "/…")
}

pub fn status(status: WebhookStatus) -> Edit<WebhookRequest> {
    WebhookRequest { status: Some(status), ..Default::default() }.into()
}

/// `None` is the whole server, or the key's own tenant.
pub fn owner(tenant: Option<&str>) -> OwnerQuery {
    OwnerQuery { tenant_id: tenant.and_then(term), tenant: None }
}

pub async fn list(session: &Session, tenant: Option<&str>) -> Result<Vec<Subscription>, Error> {
    let filter = WebhookFilter { tenant_id: tenant.and_then(term), ..Default::default() };
    session.api.webhooks(&filter, &Sort::default()).all().await
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let api = &session.api;
        let turn = async |id: &str, to, verb: &str| {
            match api.webhook(id).await? {
                old if old.status == to => session.already(&old, format!("Webhook {id}"), to),
                _ => session.done(
                    &api.edit_webhook(id, &status(to)).await?,
                    format!("{verb} webhook {id}."),
                ),
            }
            anyhow::Ok(())
        };
        match self {
            Self::List { tenant } => {
                session.list("webhooks", COLUMNS, list(session, tenant.as_deref()).await?)
            }
            Self::Show { webhook_id } => session.show(&api.webhook(&webhook_id).await?),
            Self::Create { url, tenant, settings } => {
                let request = typed(settings.with_secrets(Some(url))?)?;
                let created = api.create_webhook(&owner(tenant.as_deref()), &request).await?;
                let sentence = format!("Created webhook {}.", created.subscription.subscription_id);
                if settings.secret_env.is_some() {
                    let answer =
                        json!({"subscription": created.subscription, "signing_secret": null});
                    session.done(&answer, sentence);
                } else {
                    session.reveal(&created, &created.signing_secret, sentence);
                }
            }
            Self::Update { webhook_id: id, url, settings, clear } => {
                let (old, flags) = (api.webhook(&id).await?, settings.with_secrets(url)?);
                let edit = edit(&old, &cleared(&CLEARABLE, &clear), flags)?;
                let call = api.edit_webhook(&id, &edit);
                session.update(format!("webhook {id}"), old, &edit, call).await?;
            }
            Self::Pause { webhook_id } => {
                turn(&webhook_id, WebhookStatus::Paused, "Paused").await?
            }
            Self::Resume { webhook_id } => {
                turn(&webhook_id, WebhookStatus::Active, "Resumed").await?
            }
            Self::Delete { webhook_id } => {
                let webhook = api.webhook(&webhook_id).await?;
                let fate = "will get no more events, not even those that are queued.";
                session.confirm(&[format!("{} {fate}", discreet(&webhook.url))])?;
                api.delete_webhook(&webhook_id).await?;
                session.done(&webhook, format!("Deleted webhook {webhook_id}."));
            }
            Self::Test { webhook_id } => {
                let outcome = api.test_webhook(&webhook_id).await?;
                let sentence = match (outcome.response_status, outcome.response_time_ms) {
                    (Some(status), ms) => format!("The receiver answered {status} in {ms} ms."),
                    (None, _) => "The receiver did not answer.".into(),
                };
                session.done(&outcome, sentence);
                ensure!(outcome.success, "the test failed: {}", json!(outcome.error_message));
            }
            Self::Deliveries { webhook_id, status, limit } => {
                let filter = DeliveryFilter { status, from: None, to: None };
                let found = api.deliveries(&webhook_id, &filter).first(limit.fetched()).await?;
                session.log("deliveries", DELIVERY_COLUMNS, found, &limit);
            }
            Self::Redeliver { webhook_id, delivery_id } => {
                session.done(&api.redeliver(&webhook_id, &delivery_id).await?, "Queued it again.");
            }
            Self::Replay { webhook_id, window } => {
                let (from, to) = window.inclusive()?;
                let max_events = Int::new(MOST_REPLAYED);
                let request = ReplayRequest { from, to, event_types: None, max_events };
                let replay = api.replay_events(&webhook_id, &request).await?;
                session
                    .done(&replay, format!("Queued {}.", counted(replay.events_queued, "event")));
                if replay.events_queued as i64 == MOST_REPLAYED {
                    terminal::note(
                        "That is the most at a time: replay any others in shorter ranges.",
                    );
                }
            }
        }
        Ok(())
    }
}
