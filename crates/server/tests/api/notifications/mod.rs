//! Events, webhooks and evidence.

mod receiver;

mod anomalies;
mod catalog;
mod delivery;
mod event_log;
mod evidence;
mod failures;
mod replay;
mod signing_keys;
mod subscriptions;
mod thresholds;
mod url_guard;

use cyclesd_server::Settings;

use self::receiver::Receiver;
use crate::harness::*;

const MINUTE: i64 = 60_000;
const SYSTEM: &str = "__system__";
const WEBHOOKS: &str = "/v1/admin/webhooks";
const SECURITY: &str = "/v1/admin/config/webhook-security";

fn allow_loopback(settings: &mut Settings) {
    settings.engine.webhooks.allow_private_networks = true;
}

/// A server that sends to loopback, and a key holder of the tenant `acme`, whose budget is 1,000.
async fn start() -> (App, Client) {
    start_with(|_| {}).await
}

async fn start_with(configure: impl FnOnce(&mut Settings)) -> (App, Client) {
    let app = App::start_with(|settings| {
        allow_loopback(settings);
        configure(settings);
    });
    let app = app.await;
    secure(&app, json!({ "blocked_cidr_ranges": [], "allow_http": true })).await.ok();
    let acme = app.admin.provision("acme", 1_000).await;
    (app, acme)
}

fn secure(app: &App, security: Value) -> Request {
    app.admin.request("PUT", SECURITY).json(security)
}

/// A subscription, and the receiver at its URL.
struct Hook {
    id: String,
    path: String,
    secret: String,
    receiver: Receiver,
    admin: Client,
}

/// For `budget.funded`, unless `fields` says otherwise.
async fn subscribe(app: &App, owner: &str, fields: Value) -> Hook {
    let receiver = Receiver::start().await;
    let body = json!({ "url": receiver.url, "event_types": ["budget.funded"] });
    let request = app.admin.post(WEBHOOKS, body).query("tenant_id", owner);
    let created = with_fields(request, fields).await.created();
    let id = text(&created["subscription"]["subscription_id"]);
    let (path, secret) = (format!("{WEBHOOKS}/{id}"), text(&created["signing_secret"]));
    Hook { id, path, secret, receiver, admin: app.admin.clone() }
}

impl Hook {
    async fn read(&self) -> Value {
        self.admin.get(&self.path).await.ok()
    }

    fn edit(&self, fields: Value) -> Request {
        self.admin.patch(&self.path, fields)
    }

    fn post(&self, action: &str, body: Value) -> Request {
        self.admin.post(&format!("{}/{action}", self.path), body)
    }

    /// Oldest first.
    async fn deliveries(&self) -> Vec<Value> {
        let pages = self.admin.get(&format!("{}/deliveries", self.path)).pages("deliveries");
        pages.await.into_iter().flatten().rev().collect()
    }
}

/// Oldest first.
async fn events(app: &App, query: &str) -> Vec<Value> {
    let request = app.admin.get(&format!("/v1/admin/events?sort_dir=asc&limit=100&{query}"));
    request.rows("events").await
}

async fn events_of(app: &App, event_type: &str) -> Vec<Value> {
    events(app, &format!("event_type={event_type}")).await
}

/// Causes one `budget.funded`, and waits for every attempt at sending it.
async fn fund(app: &App) {
    app.admin.fund(ACME, "CREDIT", 1).await.ok();
    settle(app).await;
}

async fn settle(app: &App) {
    eventually(app.server.deliveries_settled()).await;
}

async fn deliver_at(app: &App, ms: i64) {
    app.sweep_at(ms).await;
    settle(app).await;
}

#[track_caller]
fn text(value: &Value) -> String {
    value.as_str().expect("text").into()
}

/// What each row has at a JSON pointer, as an array.
fn each(rows: &[Value], pointer: &str) -> Value {
    rows.iter().map(|row| row.pointer(pointer).cloned().unwrap_or_default()).collect()
}
