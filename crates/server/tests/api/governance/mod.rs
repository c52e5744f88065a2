//! The governance plane: tenants, budgets, keys, lists, audit and the operator's surface.

mod audit;
mod budgets;
mod bulk;
mod callers;
mod closure;
mod edits;
mod failed_sign_ins;
mod finding;
mod keys;
mod lists;
mod metrics;
mod operations;
mod overview;
mod paging;
mod policies;
mod previews;
mod route_table;
mod tenants;
mod useless;

use crate::harness::*;

const TENANTS: &str = "/v1/admin/tenants";
const KEYS: &str = "/v1/admin/api-keys";
const BUDGETS: &str = "/v1/admin/budgets";
const POLICIES: &str = "/v1/admin/policies";
const WEBHOOKS: &str = "/v1/admin/webhooks";
const ALLOWANCES: &str = "/v1/x-cyclesd/tenants/acme/allowances";
const AUDIT: &str = "/v1/admin/audit/logs";
const EVENTS: &str = "/v1/admin/events";

/// Every row of one of the lists above. `query` is sent as written.
async fn rows(caller: &Client, list: &str, query: &str) -> Value {
    caller.get(&format!("{list}?{query}")).rows(field_of(list)).await.into()
}

fn field_of(list: &str) -> &str {
    match list {
        KEYS => "keys",
        BUDGETS => "ledgers",
        _ => list.rsplit('/').next().unwrap(),
    }
}

/// The audit entries or the events that the answered request wrote, oldest first.
async fn written_by(app: &App, list: &str, answer: &Response) -> Value {
    let request_id = answer.header("X-Request-Id").unwrap();
    rows(&app.admin, list, &format!("request_id={request_id}&sort_dir=asc")).await
}

async fn event_types(app: &App, answer: &Response) -> Vec<String> {
    column(&written_by(app, EVENTS, answer).await, "event_type")
}

/// The one audit entry of the answered request.
async fn entry_of(app: &App, answer: &Response) -> Value {
    let entries = written_by(app, AUDIT, answer).await;
    assert_eq!(count(&entries), 1, "{entries} for {answer}");
    entries[0].clone()
}

fn count(rows: &Value) -> usize {
    rows.as_array().expect("rows").len()
}

fn text(value: &Value) -> &str {
    value.as_str().expect("text")
}

fn set_status(app: &App, tenant: &str, status: &str) -> Request {
    app.admin.patch(&format!("{TENANTS}/{tenant}"), json!({ "status": status }))
}

fn metadata_of(caller: &Client, scope: &str) -> Request {
    caller
        .get("/v1/x-cyclesd/budgets/metadata")
        .on(Plane::Admin)
        .query("scope", scope)
        .query("unit", UNIT)
}

fn patch_budget(caller: &Client, scope: &str, body: Value) -> Request {
    caller.patch(BUDGETS, body).query("scope", scope).query("unit", UNIT)
}

fn patch_key(caller: &Client, key: &Value, body: Value) -> Request {
    caller.patch(&format!("{KEYS}/{}", text(&key["key_id"])), body)
}

/// A request about an allowance of `acme`.
fn to_allowance(caller: &Client, method: &str, name: &str, body: Value) -> Request {
    caller.request(method, &format!("{ALLOWANCES}/{name}")).json(body).on(Plane::Admin)
}

/// Asks for the refusal as a value.
fn typed(request: Request) -> Request {
    request.header("x-cyclesd-typed-refusals", "true")
}

fn create_policy(caller: &Client, name: &str, pattern: &str) -> Request {
    caller.post(POLICIES, json!({ "name": name, "scope_pattern": pattern }))
}

fn validate(caller: &Client, secret: &str) -> Request {
    caller.post("/v1/auth/validate", json!({ "key_secret": secret })).on(Plane::Admin)
}

/// The request's idempotency key is the action's name.
fn bulk_action(caller: &Client, list: &str, action: &str, filter: Value) -> Request {
    let body = json!({ "action": action, "filter": filter, "idempotency_key": action });
    let request = caller.post(&format!("{list}/bulk-action"), body);
    if list == BUDGETS { request.set("amount", amount(100)) } else { request }
}

/// Puts a new budget of `acme`, of 100, into a debt of `debt`, which is also its overdraft limit.
async fn indebt(app: &App, acme: &Client, scope: &str, debt: i64) {
    app.budget_with_overdraft(scope, 100, debt).await;
    acme.event(scope, 100 + debt).set("overage_policy", "ALLOW_WITH_OVERDRAFT").await.created();
}

/// A server whose webhooks may go to the loopback address, and the URL of a port there that never
/// answers.
async fn with_silent_receiver() -> (App, String, std::net::TcpListener) {
    let app = App::start_with(|settings| {
        settings.api_docs = true;
        settings.engine.webhooks.allow_private_networks = true;
        settings.engine.webhooks.response_timeout = std::time::Duration::from_millis(20);
    })
    .await;
    allow_loopback(&app.admin).await.ok();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    (app, format!("http://{}/hook", listener.local_addr().unwrap()), listener)
}

fn allow_loopback(caller: &Client) -> Request {
    let body = json!({ "allow_http": true, "blocked_cidr_ranges": [] });
    caller.request("PUT", "/v1/admin/config/webhook-security").json(body)
}

/// Gives `acme`, which has one budget, `more` at `agent:1` and on. Their utilizations, such as 7/13,
/// tie often and have no short decimal form.
async fn add_budgets(app: &App, more: usize) {
    app.sql(&format!(
        "INSERT INTO budgets (tenant_id, scope, unit, ledger_id, status, allocated, spent, reserved,
             debt, overdraft_limit, is_over_limit, rollover_policy, created_at, updated_at)
         WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {more})
         SELECT tenant_id, scope || '/agent:' || n, unit, ledger_id, status, 13 + n % 5, n % 11, 0,
             0, 0, 0, rollover_policy, created_at, updated_at FROM budgets, numbers"
    ))
    .await;
}
