//! The requests that make one change.

use anyhow::Result;
use cyclesd_client::Client;
use cyclesd_protocol::admin::*;

use super::existing::Stored;
use super::item::{Key, Kind};
use super::plan::{Action, Change};
use crate::commands::{policy, webhook};
use crate::fields::{given, merged, typed};

impl Change<'_> {
    pub async fn send(&self, api: &Client) -> Result<()> {
        let (Key { tenant, name, .. }, mut body) = (self.key, self.body.clone());
        match (self.current, self.action) {
            (None, _) => self.create(api).await?,
            (Some(Stored::Tenant(_)), _) => _ = api.update_tenant(tenant, &typed(body)?).await?,
            (Some(Stored::Budget(old)), _) => {
                if let Some(allocated) = body.remove("allocated") {
                    // RESET sets the allocation alone: spend, holds and debt stay.
                    let mut funding = FundRequest::new(FundingOperation::Reset, typed(allocated)?);
                    funding.reason = "cyclesd apply".parse().ok();
                    api.fund(&old.address(), &funding).await?;
                }
                if !body.is_empty() {
                    api.update_budget(&old.address(), &typed(body)?).await?;
                }
            }
            (Some(Stored::Allowance(_)), Action::Remove) => {
                api.delete_allowance(tenant, name).await?
            }
            (Some(Stored::Allowance(_)), _) => self.create(api).await?,
            // The API deletes no policy.
            (Some(Stored::Policy(old)), Action::Remove) => {
                api.update_policy(&old.policy_id, &policy::status(PolicyStatus::Disabled)).await?;
            }
            (Some(Stored::Policy(old)), _) => {
                _ = api.update_policy(&old.policy_id, &typed(body)?).await?
            }
            (Some(Stored::Webhook(old)), Action::Remove) => {
                api.delete_webhook(&old.subscription_id).await?
            }
            (Some(Stored::Webhook(old)), _) => {
                _ = api.update_webhook(&old.subscription_id, &typed(body)?).await?
            }
        }
        Ok(())
    }

    async fn create(&self, api: &Client) -> Result<()> {
        let (Key { tenant, kind, name, .. }, mut body) = (self.key, self.body.clone());
        // A policy or a webhook is always created active.
        let status = body.remove("status");
        match kind {
            Kind::Tenant => _ = api.create_tenant(&typed(body)?).await?,
            Kind::Budget => _ = api.create_budget(&typed(body)?).await?,
            Kind::Allowance => _ = api.put_allowance(tenant, name, &typed(body)?).await?,
            Kind::Policy => {
                let id = api.create_policy(&typed(body)?).await?.policy_id;
                if let Some(status @ PolicyStatus::Disabled) = typed(status)? {
                    api.update_policy(&id, &policy::status(status)).await?;
                }
            }
            Kind::Webhook => {
                let new =
                    api.create_webhook(&webhook::owner(self.key.owner()), &typed(body)?).await?;
                if let Some(status @ WebhookStatus::Paused) = typed(status)? {
                    api.update_webhook(&new.subscription.subscription_id, &webhook::status(status))
                        .await?;
                }
            }
        }
        Ok(())
    }

    /// Asks whether the server would take a webhook, since only it knows which URLs it may call.
    pub async fn rehearse(&self, api: &Client) -> Result<()> {
        if self.key.kind != Kind::Webhook || self.action == Action::Remove {
            return Ok(());
        }
        let (mut old, fields) = (given(self.current), Kind::Webhook.fields());
        old.retain(|name, _| fields.contains(&name.as_str()));
        let mut whole = WebhookRequest { status: None, ..merged(old, &self.body)? };
        // It is checked as a new webhook, which has no stored value for a mask to stand for.
        let headers = whole.headers.iter().flat_map(|headers| headers.iter());
        let headers = headers.map(|(name, it)| (&**name, if **it == *MASK { "kept" } else { it }));
        whole.headers = typed(headers.collect::<serde_json::Value>())?;
        Ok(api.check_webhook(&webhook::owner(self.key.owner()), &whole).await?)
    }
}
