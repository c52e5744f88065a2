//! The benchmark's own tenants, keys and budgets, made through the standard admin API.

use anyhow::Context;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::connection::{Connection, path_segment};
use crate::endpoint::Endpoint;
use crate::response::Response;

pub const UNIT: &str = "USD_MICROCENTS";
pub const WORKSPACE: &str = "bench";
pub const AGENT: &str = "worker";
/// The protocol's maximum, so that a hold whose commit failed is still there for the final check.
pub const HOLD_TTL_MS: u64 = 86_400_000;
/// More than any run spends, and below 2^53, above which the Java admin server rounds.
const ALLOCATED: i64 = 1_000_000_000_000_000;

pub struct Tenant {
    pub id: String,
    /// The header line that carries the tenant's API key.
    pub auth: String,
}

/// The paths of a tenant's three budgets, all of which every pair touches.
pub fn scope_paths(tenant_id: &str) -> [String; 3] {
    let tenant = format!("tenant:{tenant_id}");
    let workspace = format!("{tenant}/workspace:{WORKSPACE}");
    let agent = format!("{workspace}/agent:{AGENT}");
    [tenant, workspace, agent]
}

/// Remembers each key as it is made, so that a run that fails midway can still revoke them.
pub struct Provisioner {
    connection: Connection,
    auth: String,
    key_ids: Vec<String>,
}

#[derive(Deserialize)]
struct CreatedKey {
    key_id: String,
    key_secret: String,
}

impl Provisioner {
    pub fn new(admin_url: &Endpoint, admin_key: &str) -> Self {
        let auth = format!("X-Admin-API-Key: {admin_key}");
        Self { connection: Connection::new(admin_url), auth, key_ids: Vec::new() }
    }

    pub async fn create_tenants(&mut self, count: u32) -> anyhow::Result<Vec<Tenant>> {
        let run: u64 = rand::random();
        let mut tenants = Vec::new();
        for index in 0..count {
            tenants.push(self.create_tenant(format!("bench-{run:016x}-{index}")).await?);
        }
        Ok(tenants)
    }

    async fn create_tenant(&mut self, id: String) -> anyhow::Result<Tenant> {
        let tenant =
            json!({"tenant_id": id, "name": "Benchmark", "max_reservation_ttl_ms": HOLD_TTL_MS});
        self.create("/v1/admin/tenants", tenant).await?;

        for scope in scope_paths(&id) {
            let allocated = json!({"unit": UNIT, "amount": ALLOCATED});
            let budget =
                json!({"tenant_id": id, "scope": scope, "unit": UNIT, "allocated": allocated});
            self.create("/v1/admin/budgets", budget).await?;
        }

        let permissions = ["reservations:create", "reservations:commit", "balances:read"];
        let key = json!({"tenant_id": id, "name": "Benchmark", "permissions": permissions});
        let key: CreatedKey = self.create("/v1/admin/api-keys", key).await?.json()?;
        self.key_ids.push(key.key_id);
        Ok(Tenant { id, auth: format!("X-Cycles-API-Key: {}", key.key_secret) })
    }

    /// Never retries: these calls have no idempotency key, and a repeat could orphan an API key.
    async fn create(&mut self, path: &str, body: Value) -> anyhow::Result<&Response> {
        let call = format!("POST {}{path}", self.connection.endpoint());
        self.connection.prepare("POST", path, &self.auth, &body.to_string());
        let response = self.connection.send().await.context(call.clone())?;
        response.ensure_success().context(call)?;
        Ok(response)
    }

    /// Carries on past a refusal, but not past a server that does not answer.
    pub async fn revoke_keys(mut self) -> anyhow::Result<()> {
        let mut outcome = Ok(());
        for key_id in &self.key_ids {
            let path = format!("/v1/admin/api-keys/{}", path_segment(key_id));
            let call = format!("DELETE {}{path}", self.connection.endpoint());
            self.connection.prepare("DELETE", path, &self.auth, "");
            let response = self.connection.send_with_retries(drop).await.context(call.clone())?;
            outcome = outcome.and(response.ensure_success().context(call));
        }
        outcome
    }
}
