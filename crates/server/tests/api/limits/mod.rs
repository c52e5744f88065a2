//! Enforced policies, allowances and usage.

mod allowances;
mod clock;
mod corrections;
mod journal;
mod large_edits;
mod policies;
mod real_cost;
mod renewal;
mod usage;

use crate::harness::*;

/// The scope that the allowance `daily` gives the agent `bot`.
const DAILY_BOT: &str = "tenant:acme/allowance:daily/agent:bot";

fn get(caller: &Client, path: &str) -> Request {
    caller.get(&format!("/v1/x-cyclesd/{path}")).on(Plane::Admin)
}

/// The named fields of each row of a report in the usual unit.
async fn report(caller: &Client, query: &str, fields: &[&str]) -> Value {
    pick(
        get(caller, &format!("usage?unit={UNIT}&{query}")).await.ok()["rows"].as_array().unwrap(),
        fields,
    )
}

fn pick(rows: &[Value], fields: &[&str]) -> Value {
    rows.iter()
        .map(|row| fields.iter().map(|&field| row[field].clone()).collect::<Value>())
        .collect()
}

const COSTS: &[&str] = &["charged", "uncharged", "unsettled"];

impl App {
    /// Everything that was ever charged, uncharged and unsettled.
    async fn costs(&self) -> Value {
        report(&self.admin, "", COSTS).await.get(0).cloned().unwrap_or(json!([0, 0, 0]))
    }

    async fn line_items(&self) -> Value {
        let items = get(&self.admin, "charges?tenant=acme").rows("charges").await;
        pick(&items, &["kind", "charged", "uncharged", "unsettled"])
    }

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
