//! The requests that make one change.

use anyhow::{Context, Result};
use cyclesd_client::Client;
use cyclesd_protocol::ApiError;
use cyclesd_protocol::admin::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::existing::Stored;
use super::item::{Key, Kind};
use super::plan::Action::{Create, Remove, Update};
use super::plan::Change;
use crate::commands::{policy, webhook};
use crate::failure::Exit;
use crate::fields::{Fields, given, merged, typed};

/// The context of an error that came after the first of a change's two requests.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Partly(&'static str);

const STILL_ACTIVE: Partly = Partly("it was created, but is still active");

impl Change<'_> {
    /// Only the changed fields, to be refused if one is no longer what the diff showed.
    fn edit<R: Serialize + DeserializeOwned>(&self) -> Result<Edit<R>, ApiError> {
        Edit::between(&self.current, &self.body)
    }

    pub async fn send(&self, api: &Client) -> Result<()> {
        let (Key { tenant, kind, name, .. }, mut body) = (self.key, self.body.clone());
        let id = match self.current {
            Some(Stored::Budget(old)) => return change_budget(api, old, body).await,
            Some(Stored::Policy(old)) => &*old.policy_id,
            Some(Stored::Webhook(old)) => &old.subscription_id,
            _ => name,
        };
        // A policy or a webhook is always created active.
        let status = if self.action == Create { body.remove("status") } else { None };
        let disabled = policy::status(PolicyStatus::Disabled);
        match (kind, self.action) {
            (Kind::Tenant, Create) => {
                if !api.create_tenant(&typed(body)?).created().await?.1 {
                    return Err(Exit::Conflict.because("someone else has just created it"));
                }
            }
            (Kind::Tenant, _) => _ = api.edit_tenant(tenant, &self.edit()?).await?,
            (Kind::Budget, _) => _ = api.create_budget(&typed(body)?).await?,
            (Kind::Allowance, Create) => {
                _ = api.create_allowance(tenant, id, &typed(body)?).await?
            }
            (Kind::Allowance, Update) => _ = api.edit_allowance(tenant, id, &self.edit()?).await?,
            (Kind::Allowance, Remove) => api.delete_allowance(tenant, id).await?,
            (Kind::Policy, Create) => {
                let id = api.create_policy(&typed(body)?).await?.policy_id;
                if disabled.set.status == typed(status)? {
                    api.edit_policy(&id, &disabled).await.context(STILL_ACTIVE)?;
                }
            }
            (Kind::Policy, Update) => _ = api.edit_policy(id, &self.edit()?).await?,
            // The API deletes no policy.
            (Kind::Policy, Remove) => _ = api.edit_policy(id, &disabled).await?,
            (Kind::Webhook, Create) => {
                let owner = webhook::owner(self.key.owner());
                let new = api.create_webhook(&owner, &typed(body)?).await?.subscription;
                if let Some(status @ WebhookStatus::Paused) = typed(status)? {
                    let pause = api.edit_webhook(&new.subscription_id, &webhook::status(status));
                    pause.await.context(STILL_ACTIVE)?;
                }
            }
            (Kind::Webhook, Update) => _ = api.edit_webhook(id, &self.edit()?).await?,
            (Kind::Webhook, Remove) => api.delete_webhook(id).await?,
        }
        Ok(())
    }

    /// Asks whether the server would take a webhook, since only it knows which URLs it may call.
    pub async fn rehearse(&self, api: &Client) -> Result<()> {
        if self.key.kind != Kind::Webhook || self.action == Remove {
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

async fn change_budget(api: &Client, old: &BudgetLedger, mut terms: Fields) -> Result<()> {
    let (address, allocated) = (old.address(), terms.remove("allocated"));
    if !terms.is_empty() {
        api.edit_budget(&address, &Edit::between(old, &terms)?).await?;
    }
    let Some(allocated) = allocated else { return Ok(()) };
    // RESET sets the allocation alone: spend, holds and debt stay.
    let reset = FundRequest {
        reason: "cyclesd apply".parse().ok(),
        expected: Some(ExpectedFunds { allocated: Some(old.allocated) }),
        ..FundRequest::new(FundingOperation::Reset, typed(allocated)?)
    };
    match api.fund(&address, &reset).await {
        Ok(_) => Ok(()),
        Err(error) if terms.is_empty() => Err(error.into()),
        Err(error) => Err(error).context(Partly("its other settings were changed")),
    }
}
