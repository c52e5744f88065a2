//! Enforced policies, allowances and usage.

mod allowances;
mod clock;
mod large_edits;
mod policies;
mod renewal;
mod usage;

use crate::harness::*;

/// The scope that the allowance `daily` gives the agent `bot`.
const DAILY_BOT: &str = "tenant:acme/allowance:daily/agent:bot";

impl App {
    fn on_allowance(&self, method: &str, name: &str) -> Request {
        let path = format!("/v1/x-cyclesd/tenants/acme/allowances/{name}");
        self.admin.request(method, &path).on(Plane::Admin)
    }

    /// 100 for each agent, unless `fields` say otherwise.
    fn allowance(&self, name: &str, fields: Value) -> Request {
        let rule = json!({"per": ["agent"], "unit": UNIT, "amount": 100});
        with_fields(self.on_allowance("PUT", name).json(rule), fields)
    }

    async fn allowance_scopes(&self) -> Vec<String> {
        let list = self.admin.get("/v1/admin/budgets?sort_by=scope&sort_dir=asc&search=allowance");
        column(&list.await.ok()["ledgers"], "scope")
    }
}
