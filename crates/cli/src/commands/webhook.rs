use anyhow::{Result, ensure};
use cyclesd_protocol::admin::{DeliveryStatus, EventType, TenantId, WebhookStatus};
use reqwest::Url;
use serde::Serialize;
use serde_json::{Value, json};

use crate::failure::Exit;
use crate::input::{self, OneOf, Window};
use crate::session::{Limit, Session};
use crate::terminal::Consent;
use crate::view::Column::{self, Derived, Field};
use crate::view::{counted, plain};

pub const PATH: &str = "/v1/admin/webhooks";

/// The most events that the API replays at once.
const MOST_REPLAYED: u32 = 1_000;

/// A path segment this long is more likely a token than a word.
const TOKEN_LENGTH: usize = 20;

const COLUMNS: &[Column] = &[
    Field("WEBHOOK", "/subscription_id"),
    Field("TENANT", "/tenant_id"),
    Field("NAME", "/name"),
    Derived("URL", |it| discreet(&plain(&it["url"])).into()),
    Field("STATUS", "/status"),
    Field("FAILURES", "/consecutive_failures"),
    Field("LAST SUCCESS", "/last_success_at"),
];

const DELIVERY_COLUMNS: &[Column] = &[
    Field("QUEUED", "/attempted_at"),
    Field("EVENT", "/event_type"),
    Field("STATUS", "/status"),
    Field("ATTEMPTS", "/attempts"),
    Field("HTTP", "/response_status"),
    Field("NEXT TRY", "/next_retry_at"),
    Field("ERROR", "/error_message"),
];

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
    },
    /// Send nothing until it is resumed
    Pause { webhook_id: String },
    /// Send again, after a pause or after too many failures
    Resume { webhook_id: String },
    /// Delete a webhook
    Delete {
        webhook_id: String,
        #[command(flatten)]
        consent: Consent,
    },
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
    /// Send past events again, up to 1,000
    #[command(mut_arg("from", |it| it.required(true)))]
    Replay {
        webhook_id: String,
        #[command(flatten)]
        window: Window,
    },
}

#[derive(clap::Args, Serialize)]
pub struct Settings {
    /// What lists and `apply` know it by
    #[arg(long)]
    name: Option<String>,
    /// Such as budget.exhausted. Repeat, or separate with commas
    #[arg(long = "event", value_name = "TYPE", value_delimiter = ',')]
    #[arg(value_parser = OneOf(EventType::ALL), hide_possible_values = true)]
    event_types: Option<Vec<EventType>>,
    /// Only events at this scope, which may end in *
    #[arg(long = "scope", value_name = "SCOPE", value_parser = input::scope)]
    scope_filter: Option<input::Scope>,
    /// Sign with the secret in this environment variable
    #[arg(long, value_name = "VARIABLE")]
    #[serde(skip)]
    secret_env: Option<String>,
    /// Send a header whose value is in an environment variable. Repeat for each
    #[arg(long, value_name = "HEADER=VARIABLE", value_parser = input::pair)]
    #[serde(skip)]
    header_env: Vec<(String, String)>,
}

impl Settings {
    fn secrets(&self) -> Result<Value> {
        let read = |variable: &String| {
            let unset = || Exit::Invalid.because(format!("the variable {variable} is not set"));
            input::variable(variable).ok_or_else(unset)
        };
        let headers =
            self.header_env.iter().map(|(name, variable)| Ok((name.clone(), read(variable)?)));
        Ok(json!({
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

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (admin, path) = (&session.admin, if session.is_admin { PATH } else { "/v1/webhooks" });
        let change = async |id: &str, fields: &[Value], verb: &str| {
            let request =
                fields.iter().fold(admin.patch(path).at(id), |it, fields| it.body(fields));
            session.done(&request.send().await?, format!("{verb} webhook {id}."));
            anyhow::Ok(())
        };
        match self {
            Self::List { tenant } => {
                let request = admin.get(path).query(json!({"tenant_id": tenant}));
                session.list("webhooks", COLUMNS, request.all("subscriptions").await?);
            }
            Self::Show { webhook_id } => {
                session.show(&admin.get(path).at(&webhook_id).send().await?)
            }
            Self::Create { url, tenant, settings } => {
                let request = admin.post(path).query(json!({"tenant_id": tenant}));
                let request = request.body(json!({"url": url})).body(settings.secrets()?);
                let mut created = request.body(&settings).send().await?;
                let sentence = format!(
                    "Created webhook {}.",
                    plain(&created["subscription"]["subscription_id"])
                );
                if settings.secret_env.is_some() {
                    created["signing_secret"].take();
                    session.done(&created, sentence);
                } else {
                    session.reveal(&created, "signing_secret", sentence);
                }
            }
            Self::Update { webhook_id, url, settings } => {
                let fields = [json!({"url": url}), settings.secrets()?, json!(settings)];
                change(&webhook_id, &fields, "Updated").await?;
            }
            Self::Pause { webhook_id } => {
                change(&webhook_id, &[json!({"status": WebhookStatus::Paused})], "Paused").await?;
            }
            Self::Resume { webhook_id } => {
                change(&webhook_id, &[json!({"status": WebhookStatus::Active})], "Resumed").await?;
            }
            Self::Delete { webhook_id, consent } => {
                let webhook = admin.get(path).at(&webhook_id).send().await?;
                let url = discreet(&plain(&webhook["url"]));
                consent.obtain(&[format!(
                    "{url} will get no more events, not even those that are queued."
                )])?;
                admin.delete(path).at(&webhook_id).send().await?;
                session.done(&webhook, format!("Deleted webhook {webhook_id}."));
            }
            Self::Test { webhook_id } => {
                let outcome = admin.post(path).at(&webhook_id).at("test").send().await?;
                let sentence = match &outcome["response_status"] {
                    Value::Null => "The receiver did not answer.".into(),
                    status => format!(
                        "The receiver answered {status} in {} ms.",
                        outcome["response_time_ms"]
                    ),
                };
                session.done(&outcome, sentence);
                ensure!(
                    outcome["success"] == true,
                    "the test failed: {}",
                    outcome["error_message"]
                );
            }
            Self::Deliveries { webhook_id, status, limit } => {
                let request = admin
                    .get(path)
                    .at(&webhook_id)
                    .at("deliveries")
                    .query(json!({"status": status}));
                let deliveries = request.first(limit.fetched(), "deliveries").await?;
                session.log("deliveries", DELIVERY_COLUMNS, deliveries, &limit);
            }
            Self::Replay { webhook_id, window } => {
                let request = admin.post(PATH).at(&webhook_id).at("replay").body(window);
                let replay = request.body(json!({"max_events": MOST_REPLAYED})).send().await?;
                let queued = replay["events_queued"].as_u64().unwrap_or_default() as usize;
                session.done(&replay, format!("Queued {}.", counted(queued, "event")));
            }
        }
        Ok(())
    }
}
