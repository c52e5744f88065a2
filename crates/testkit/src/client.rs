//! A caller, and the requests it can make.
//!
//! Each operation returns the smallest valid [`Request`], with a fresh idempotency key. A test
//! changes what it is about and awaits the result.

use std::time::Duration;

use serde_json::{Value, json};
use uuid::Uuid;

use crate::{Plane, Request};

/// The unit of every amount that a test does not spell out.
pub const UNIT: &str = "USD_MICROCENTS";

/// Turns a hung server into a failed test.
const PATIENCE: Duration = Duration::from_secs(60);

pub fn amount(amount: i64) -> Value {
    json!({ "unit": UNIT, "amount": amount })
}

/// The subject that a path such as `tenant:acme/agent:bot` spells.
pub fn subject(scope: &str) -> Value {
    scope.split('/').map(|segment| segment.split_once(':').expect("kind:value")).collect()
}

/// The figures of one budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ledger {
    pub allocated: i64,
    pub remaining: i64,
    pub reserved: i64,
    pub spent: i64,
    pub debt: i64,
    pub is_over_limit: bool,
}

impl Ledger {
    /// Reads an admin `BudgetLedger` or a runtime `Balance`, and checks that it adds up.
    #[track_caller]
    pub fn from_json(json: &Value) -> Self {
        let [allocated, remaining, reserved, spent, debt] =
            ["allocated", "remaining", "reserved", "spent", "debt"].map(|field| {
                json[field]["amount"].as_i64().unwrap_or_else(|| panic!("no {field} in {json}"))
            });
        let accounted: i128 = [remaining, reserved, spent, debt].map(i128::from).iter().sum();
        assert_eq!(accounted, i128::from(allocated), "the ledger does not add up: {json}");
        let is_over_limit = json["is_over_limit"] == true;
        Self { allocated, remaining, reserved, spent, debt, is_over_limit }
    }
}

/// One server's two ports, and the credentials to present there. Clones share connections.
#[derive(Clone, Debug)]
pub struct Client {
    pub(crate) http: reqwest::Client,
    runtime_url: String,
    admin_url: String,
    credential: Option<(&'static str, String)>,
}

impl Client {
    /// A caller without credentials. The URLs look like `http://127.0.0.1:7878`.
    pub fn new(runtime_url: impl Into<String>, admin_url: impl Into<String>) -> Self {
        let http = reqwest::Client::builder().no_proxy().timeout(PATIENCE).build();
        Self {
            http: http.expect("an HTTP client"),
            runtime_url: runtime_url.into(),
            admin_url: admin_url.into(),
            credential: None,
        }
    }

    pub fn with_admin_key(&self, key: &str) -> Self {
        Self { credential: Some(("X-Admin-API-Key", key.into())), ..self.clone() }
    }

    pub fn with_api_key(&self, key: &str) -> Self {
        Self { credential: Some(("X-Cycles-API-Key", key.into())), ..self.clone() }
    }

    /// The same caller at the server that `other` talks to: a replica, or a restarted process.
    pub fn at(&self, other: &Client) -> Self {
        Self { credential: self.credential.clone(), ..other.clone() }
    }

    /// The admin key or API key that this caller presents.
    pub fn secret(&self) -> &str {
        &self.credential.as_ref().expect("a caller with a key").1
    }

    /// Whether it presents its key as the admin key.
    pub fn is_admin(&self) -> bool {
        self.credential.as_ref().is_some_and(|(header, _)| *header == "X-Admin-API-Key")
    }

    pub fn url(&self, plane: Plane) -> &str {
        match plane {
            Plane::Runtime => &self.runtime_url,
            Plane::Admin => &self.admin_url,
        }
    }

    /// Paths under `/v1/admin` go to the admin port and the rest to the runtime port, unless
    /// [`Request::on`] says otherwise. The path may carry a query.
    pub fn request(&self, method: &str, path: &str) -> Request {
        let request = Request::new(self.clone(), method, path);
        match &self.credential {
            Some((header, key)) => request.header(header, key),
            None => request,
        }
    }

    pub fn get(&self, path: &str) -> Request {
        self.request("GET", path)
    }

    pub fn post(&self, path: &str, body: Value) -> Request {
        self.request("POST", path).json(body)
    }

    pub fn patch(&self, path: &str, body: Value) -> Request {
        self.request("PATCH", path).json(body)
    }

    pub fn delete(&self, path: &str) -> Request {
        self.request("DELETE", path)
    }

    fn post_idempotent(&self, path: &str, body: Value) -> Request {
        self.post(path, body).set("idempotency_key", Uuid::new_v4().to_string())
    }
}

/// The runtime API.
impl Client {
    pub fn decide(&self, scope: &str, estimate: i64) -> Request {
        self.spend("/v1/decide", scope).set("estimate", amount(estimate))
    }

    pub fn reserve(&self, scope: &str, estimate: i64) -> Request {
        self.spend("/v1/reservations", scope).set("estimate", amount(estimate))
    }

    pub fn dry_run(&self, scope: &str, estimate: i64) -> Request {
        self.reserve(scope, estimate).set("dry_run", true)
    }

    pub fn event(&self, scope: &str, actual: i64) -> Request {
        self.spend("/v1/events", scope).set("actual", amount(actual))
    }

    pub fn commit(&self, id: &str, actual: i64) -> Request {
        let body = json!({ "actual": amount(actual) });
        self.post_idempotent(&format!("/v1/reservations/{id}/commit"), body)
    }

    pub fn release(&self, id: &str) -> Request {
        self.post_idempotent(&format!("/v1/reservations/{id}/release"), json!({}))
    }

    pub fn extend(&self, id: &str, by_ms: i64) -> Request {
        let body = json!({ "extend_by_ms": by_ms });
        self.post_idempotent(&format!("/v1/reservations/{id}/extend"), body)
    }

    pub fn reservation(&self, id: &str) -> Request {
        self.get(&format!("/v1/reservations/{id}"))
    }

    /// `query` is sent as written: `status=ACTIVE&limit=10`.
    pub fn reservations(&self, query: &str) -> Request {
        self.get(&format!("/v1/reservations?{query}"))
    }

    /// `query` is sent as written: `tenant=acme&agent=bot`.
    pub fn balances(&self, query: &str) -> Request {
        self.get(&format!("/v1/balances?{query}"))
    }

    fn spend(&self, path: &str, scope: &str) -> Request {
        let action = json!({ "kind": "llm.completion", "name": "test-model" });
        self.post_idempotent(path, json!({ "subject": subject(scope), "action": action }))
    }
}

/// The admin API.
impl Client {
    pub fn create_tenant(&self, tenant: &str) -> Request {
        self.post("/v1/admin/tenants", json!({ "tenant_id": tenant, "name": tenant }))
    }

    pub fn create_key(&self, tenant: &str) -> Request {
        self.post("/v1/admin/api-keys", json!({ "tenant_id": tenant, "name": "test key" }))
    }

    pub fn revoke_key(&self, key_id: &str) -> Request {
        self.delete(&format!("/v1/admin/api-keys/{key_id}"))
    }

    pub fn create_budget(&self, scope: &str, allocated: i64) -> Request {
        let body = json!({ "scope": scope, "unit": UNIT, "allocated": amount(allocated) });
        let request = self.post("/v1/admin/budgets", body);
        match self.on_behalf_of(scope) {
            Some(tenant) => request.set("tenant_id", tenant),
            None => request,
        }
    }

    pub fn lookup_budget(&self, scope: &str) -> Request {
        self.on_budget("GET", "lookup", scope)
    }

    pub fn fund(&self, scope: &str, operation: &str, by: i64) -> Request {
        let body = json!({ "operation": operation, "amount": amount(by) });
        let request = self.on_budget("POST", "fund", scope).json(body);
        match self.on_behalf_of(scope) {
            Some(tenant) => request.query("tenant_id", tenant),
            None => request,
        }
    }

    pub fn freeze(&self, scope: &str) -> Request {
        self.on_budget("POST", "freeze", scope)
    }

    pub fn unfreeze(&self, scope: &str) -> Request {
        self.on_budget("POST", "unfreeze", scope)
    }

    /// Creates a tenant, a key with the default permissions and a budget at `tenant:<tenant>`.
    /// Returns the key's holder.
    pub async fn provision(&self, tenant: &str, allocated: i64) -> Client {
        self.create_tenant(tenant).await.created();
        self.create_budget(&format!("tenant:{tenant}"), allocated).await.created();
        self.holder_of(&self.create_key(tenant).await.created())
    }

    /// The caller who holds the key that [`Client::create_key`] answered with.
    pub fn holder_of(&self, key: &Value) -> Client {
        self.with_api_key(key["key_secret"].as_str().expect("a created key"))
    }

    pub async fn ledger(&self, scope: &str) -> Ledger {
        Ledger::from_json(&self.lookup_budget(scope).await.ok())
    }

    fn on_budget(&self, method: &str, operation: &str, scope: &str) -> Request {
        self.request(method, &format!("/v1/admin/budgets/{operation}"))
            .query("scope", scope)
            .query("unit", UNIT)
    }

    /// The admin key must name the tenant it acts for, and a tenant's key must not.
    fn on_behalf_of<'a>(&self, scope: &'a str) -> Option<&'a str> {
        scope.strip_prefix("tenant:")?.split('/').next().filter(|_| self.is_admin())
    }
}
