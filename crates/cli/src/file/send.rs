//! The requests that make one change.

use anyhow::Result;
use cyclesd_protocol::admin::{FundingOperation, MASK, PolicyStatus};
use reqwest::Method;
use serde_json::{Value, json};

use super::item::{Key, Kind};
use super::plan::{Action, Change};
use crate::commands::{allowance, budget, policy, tenant, webhook};
use crate::session::Session;
use crate::view::plain;

fn id(rule: &Value) -> String {
    plain(rule.get("policy_id").unwrap_or(&rule["subscription_id"]))
}

impl Change<'_> {
    pub async fn send(&self, session: &Session) -> Result<()> {
        let (admin, Key { tenant, kind, name, .. }) = (&session.admin, self.key);
        let request = match (kind, self.action) {
            (Kind::Allowance, Action::Remove) => {
                allowance::request(session, Method::DELETE, tenant).at(name)
            }
            (Kind::Allowance, _) => {
                allowance::request(session, Method::PUT, tenant).at(name).body(&self.body)
            }
            (Kind::Tenant, Action::Create) => admin.post(tenant::PATH).body(&self.body),
            (Kind::Tenant, _) => admin.patch(tenant::PATH).at(tenant).body(&self.body),
            (Kind::Budget, Action::Create) => admin.post(budget::PATH).body(&self.body),
            (Kind::Budget, _) => return self.change_budget(session).await,
            (_, Action::Create) => return self.create_rule(session).await,
            (Kind::Webhook, Action::Remove) => admin.delete(webhook::PATH).at(&id(self.current)),
            // The API deletes no policy.
            (_, Action::Remove) => {
                let disabled = json!({"status": PolicyStatus::Disabled});
                admin.patch(policy::PATH).at(&id(self.current)).body(disabled)
            }
            (_, Action::Update) => admin.patch(self.path()).at(&id(self.current)).body(&self.body),
        };
        request.send().await.map(drop)
    }

    fn path(&self) -> &'static str {
        if self.key.kind == Kind::Policy { policy::PATH } else { webhook::PATH }
    }

    /// A policy or a webhook, which is always created active.
    async fn create_rule(&self, session: &Session) -> Result<()> {
        let mut body = self.body.clone();
        let status = body["status"].take();
        let request = session.admin.post(self.path()).query(json!({"tenant_id": self.key.owner()}));
        let created = request.body(body).send().await?;
        if !status.is_null() && status != "ACTIVE" {
            let id = id(created.get("subscription").unwrap_or(&created));
            session.admin.patch(self.path()).at(&id).body(json!({"status": status})).send().await?;
        }
        Ok(())
    }

    async fn change_budget(&self, session: &Session) -> Result<()> {
        let (mut terms, address) = (self.body.clone(), budget::address(self.current));
        let allocated = terms["allocated"].take();
        if !allocated.is_null() {
            // RESET sets the allocation alone: spend, holds and debt stay.
            let funding = json!({"operation": FundingOperation::Reset, "amount": allocated, "reason": "cyclesd apply"});
            let request = session.admin.post(budget::PATH).at("fund").query(&address);
            request.query(json!({"tenant_id": self.key.tenant})).body(funding).send().await?;
        }
        if self.differences.iter().any(|difference| difference.field != "allocated") {
            session.admin.patch(budget::PATH).query(address).body(terms).send().await?;
        }
        Ok(())
    }

    /// Asks whether the server would take a webhook, since only it knows which URLs it may call.
    pub async fn rehearse(&self, session: &Session) -> Result<()> {
        if self.key.kind != Kind::Webhook || self.action == Action::Remove {
            return Ok(());
        }
        let field = |&name: &&'static str| {
            (name, self.body.get(name).unwrap_or(&self.current[name]).clone())
        };
        let mut whole: Value =
            Kind::Webhook.fields().iter().chain(&["signing_secret"]).map(field).collect();
        whole["status"].take();
        // It is checked as a new webhook, which has no stored value for a mask to stand for.
        let headers = whole["headers"].as_object_mut().into_iter().flat_map(|it| it.values_mut());
        headers.filter(|value| **value == MASK).for_each(|value| *value = "kept".into());
        let request = session.admin.post("/v1/x-cyclesd/webhooks/check");
        request.query(json!({"tenant_id": self.key.owner()})).body(whole).send().await.map(drop)
    }
}
