//! What the server has, by the keys that a file knows it by.

use std::collections::BTreeMap;

use anyhow::Result;
use cyclesd_protocol::admin::*;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::item::{Key, Kind};
use crate::commands::{agent, allowance, budget, policy, tenant, webhook};
use crate::failure::Exit;
use crate::fields::{Fields, given};
use crate::session::{AT_ONCE, Session};

pub type Existing = BTreeMap<Key, Stored>;

#[derive(serde::Serialize)]
#[serde(untagged)]
pub enum Stored {
    Tenant(Tenant),
    Budget(BudgetLedger),
    Allowance(AllowanceRule),
    Policy(Policy),
    Webhook(Box<Subscription>),
}

impl Stored {
    pub fn written(&self, kind: Kind) -> Fields {
        kind.written(match self {
            Self::Allowance(rule) => allowance::with_amounts(rule),
            other => given(other),
        })
    }
}

pub fn tenant_status(existing: &Existing, id: &str) -> Option<TenantStatus> {
    let tenant = existing.get(&Key::new(id, Kind::Tenant, ""))?;
    if let Stored::Tenant(tenant) = tenant { Some(tenant.status) } else { None }
}

/// `is_wanted` picks tenants, and each kind of thing that they own.
pub async fn load(session: &Session, is_wanted: impl Fn(&str, Kind) -> bool) -> Result<Existing> {
    if !session.api.is_admin {
        return Err(Exit::NotAllowed.because("this needs the admin key: set ADMIN_API_KEY"));
    }
    let (mut existing, mut lists) = (Existing::new(), Vec::new());
    for tenant in tenant::matching(session, &TenantFilter::default()).await? {
        let id = tenant.tenant_id.clone();
        if is_wanted(&id, Kind::Tenant) {
            let owned = [Kind::Budget, Kind::Allowance, Kind::Policy].into_iter();
            lists.extend(owned.filter(|&kind| is_wanted(&id, kind)).map(|kind| (id.clone(), kind)));
            existing.insert(Key::new(&id, Kind::Tenant, ""), Stored::Tenant(tenant));
        }
    }
    let lists = stream::iter(&lists).map(|(tenant, kind)| owned(session, tenant, *kind));
    existing.extend(lists.buffer_unordered(AT_ONCE).try_concat().await?);

    // Names are optional and can repeat. The oldest has the name, and the others go by their ids.
    let mut webhooks = webhook::list(session, None).await?;
    webhooks.retain(|it| is_wanted(&it.tenant_id, Kind::Webhook));
    webhooks.sort_by_cached_key(|it| it.subscription_id.clone());
    for webhook in webhooks {
        let mut key =
            Key::new(&webhook.tenant_id, Kind::Webhook, webhook.name.as_deref().unwrap_or(""));
        if key.name.is_empty() || existing.contains_key(&key) {
            key.name = webhook.subscription_id.clone();
        }
        existing.insert(key, Stored::Webhook(webhook.into()));
    }
    Ok(existing)
}

/// Leaves out what is state, not configuration: allowances' ledgers, and the stops on agents.
async fn owned(session: &Session, tenant: &str, kind: Kind) -> Result<Vec<(Key, Stored)>> {
    let named = |name: &str| Key::new(tenant, kind, name);
    Ok(match kind {
        Kind::Budget => (budget::of_tenant(session, tenant).await?.into_iter())
            .filter(|it| it.scope.allowance().is_none())
            .map(|it| (Key::of_budget(tenant, &it.scope, it.unit), Stored::Budget(it)))
            .collect(),
        Kind::Allowance => (session.api.allowances(tenant).all().await?.into_iter())
            .filter(|it| !agent::is_stop(&it.name))
            .map(|it| (named(&it.name), Stored::Allowance(it.rule)))
            .collect(),
        _ => (policy::of_tenant(session, tenant).await?.into_iter())
            .map(|it| (named(&it.name), Stored::Policy(it)))
            .collect(),
    })
}
