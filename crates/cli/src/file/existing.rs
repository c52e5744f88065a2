//! What the server has, by the keys that a file knows it by.

use std::collections::BTreeMap;

use anyhow::Result;
use cyclesd_protocol::ALLOWANCE_SEGMENT;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::item::{Key, Kind};
use crate::client::AT_ONCE;
use crate::commands::{agent, allowance, budget, policy, tenant, webhook};
use crate::failure::Exit;
use crate::session::Session;
use crate::view::plain;

pub type Existing = BTreeMap<Key, Value>;

/// `is_wanted` picks tenants, and each kind of thing that they own.
pub async fn load(session: &Session, is_wanted: impl Fn(&str, Kind) -> bool) -> Result<Existing> {
    if !session.is_admin {
        return Err(Exit::NotAllowed.because("this needs the admin key: set ADMIN_API_KEY"));
    }
    let (mut existing, mut lists) = (Existing::new(), Vec::new());
    for tenant in tenant::all(session).await? {
        let id = plain(&tenant["tenant_id"]);
        if is_wanted(&id, Kind::Tenant) {
            let owned = [Kind::Budget, Kind::Allowance, Kind::Policy].into_iter();
            lists.extend(owned.filter(|&kind| is_wanted(&id, kind)).map(|kind| (id.clone(), kind)));
            existing.insert(Key::new(&id, Kind::Tenant, ""), tenant);
        }
    }
    let lists = stream::iter(&lists).map(|(tenant, kind)| owned(session, tenant, *kind));
    existing.extend(lists.buffer_unordered(AT_ONCE).try_concat().await?);

    // Names are optional and can repeat. The oldest has the name, and the others go by their ids.
    let mut webhooks = session.admin.get(webhook::PATH).all("subscriptions").await?;
    webhooks.sort_by_cached_key(|it| plain(&it["subscription_id"]));
    for webhook in webhooks {
        let [tenant, name, id] =
            ["tenant_id", "name", "subscription_id"].map(|it| plain(&webhook[it]));
        let by_name = Key::new(&tenant, Kind::Webhook, &name);
        let is_taken = name.is_empty() || existing.contains_key(&by_name);
        if is_wanted(&tenant, Kind::Webhook) {
            existing.insert(if is_taken { Key { name: id, ..by_name } } else { by_name }, webhook);
        }
    }
    Ok(existing)
}

/// Leaves out what is state, not configuration: allowances' ledgers, and the stops on agents.
async fn owned(session: &Session, tenant: &str, kind: Kind) -> Result<Vec<(Key, Value)>> {
    let items = match kind {
        Kind::Budget => {
            budget::by_scope(session, json!({"tenant_id": tenant})).all("ledgers").await?
        }
        Kind::Allowance => allowance::list(session, Some(tenant)).await?,
        _ => policy::of_tenant(session, tenant).await?,
    };
    let keyed = items.into_iter().map(|item| match kind {
        Kind::Budget => (Key::of_budget(tenant, &item), item),
        _ => (Key::new(tenant, kind, &plain(&item["name"])), item),
    });
    let is_state = |key: &Key| match kind {
        Kind::Budget => key.name.contains(ALLOWANCE_SEGMENT),
        Kind::Allowance => agent::is_stop(&key.name),
        _ => false,
    };
    Ok(keyed.filter(|(key, _)| !is_state(key)).collect())
}
